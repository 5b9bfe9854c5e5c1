"""The language model as a source of patches."""

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.repair import Patch, Repair
from faultlens.core.text import some
from faultlens.repair.llm import replies
from faultlens.repair.llm.conversation import Conversation
from faultlens.repair.llm.errors import DeclinedError, EndedError
from faultlens.repair.llm.files import edited, storable_diff
from faultlens.repair.verify import verify

_CAVEAT = (
    "A language model wrote this. The gates show what the tests make of it, "
    "and not that it does what was meant."
)
_LONGEST_RATIONALE = 2000


def propose_from_model(ctx: Context, case: Case) -> Repair:
    if not ctx.settings.model.name or not case.targets:
        return Repair()
    candidates = []

    def judge(fix: replies.Proposal) -> str:
        assert isinstance(fix, replies.Fix)
        patch = _patch(ctx, case, fix)
        verification = verify(ctx, case, patch.diff.encode(), patch.source)
        gate = verification.stopped_at
        seen = f"the gate {gate.name}: {gate.detail}" if gate else "the gates passed it"
        if verification.outcome == "rejected":
            raise DeclinedError(f"rejected by {seen}", patch.diff)
        candidates.append(patch)
        # The fault is not the patch's, so another round would end in the same way.
        if not verification.passed:
            raise EndedError("undecided", f"its patch could not be judged by {seen}")
        return seen

    conversation = Conversation(ctx, case, "mend", earlier=case.drafting)
    consultation = conversation.hold(replies.Opening, replies.Fixing, judge)
    note = f"The model gave no patch: {consultation.reason.removesuffix('.')}."
    return Repair(
        candidates=candidates, notes=[] if candidates else [note], consultation=consultation
    )


def _patch(ctx: Context, case: Case, fix: replies.Fix) -> Patch:
    executor, redactor = ctx.executor_for(case), ctx.store.redactor
    version = edited(executor.clone, executor.head, fix.edits, fix.regression_test)
    paths = some(list(dict.fromkeys(edit.path for edit in fix.edits)))
    return Patch(
        diff=storable_diff(executor.clone, executor.head, version, redactor),
        source="model",
        summary=f"A change to {paths} by {ctx.settings.model.name}"
        + ", with a regression test" * bool(fix.regression_test),
        caveat=_CAVEAT,
        rationale=redactor.text(fix.rationale)[:_LONGEST_RATIONALE],
    )
