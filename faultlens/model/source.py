"""The language model as a source of patches."""

from faultlens.cases.model import Case
from faultlens.cases.repair import Patch, Repair
from faultlens.model import replies
from faultlens.model.conversation import Conversation
from faultlens.model.ending import DeclinedError, EndedError
from faultlens.model.files import edited, storable_diff
from faultlens.verify import verify
from faultlens.wording import some
from faultlens.workbench import Workbench

_CAVEAT = (
    "A language model wrote this. The gates show what the tests make of it, "
    "and not that it does what was meant."
)
_LONGEST_RATIONALE = 2000


def propose_from_model(workbench: Workbench, case: Case) -> Repair:
    if not workbench.settings.model.name or not case.targets:
        return Repair()
    candidates = []

    def judge(fix: replies.Proposal) -> str:
        assert isinstance(fix, replies.Fix)
        patch = _patch(workbench, case, fix)
        verification = verify(workbench, case, patch.diff.encode(), patch.source)
        gate = verification.stopped_at
        seen = f"the gate {gate.name}: {gate.detail}" if gate else "the gates passed it"
        if verification.outcome == "rejected":
            raise DeclinedError(f"rejected by {seen}", patch.diff)
        candidates.append(patch)
        # The fault is not the patch's, so another round would end in the same way.
        if not verification.passed:
            raise EndedError("undecided", f"its patch could not be judged by {seen}")
        return seen

    conversation = Conversation(workbench, case, "mend", earlier=case.drafting)
    consultation = conversation.hold(replies.Opening, replies.Mending, judge)
    note = f"The model gave no patch: {consultation.reason.removesuffix('.')}."
    return Repair(
        candidates=candidates, notes=[] if candidates else [note], consultation=consultation
    )


def _patch(workbench: Workbench, case: Case, fix: replies.Fix) -> Patch:
    bench, redactor = workbench.bench_for(case), workbench.store.redactor
    version = edited(bench.clone, bench.head, fix.edits, fix.regression_test)
    paths = some(list(dict.fromkeys(edit.path for edit in fix.edits)))
    return Patch(
        diff=storable_diff(bench.clone, bench.head, version, redactor),
        source="model",
        summary=f"A change to {paths} by {workbench.settings.model.name}"
        + ", with a regression test" * bool(fix.regression_test),
        caveat=_CAVEAT,
        rationale=redactor.text(fix.rationale)[:_LONGEST_RATIONALE],
    )
