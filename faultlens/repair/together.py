"""The verified patches of a run's cases as one, which may turn the whole build green."""

from collections.abc import Iterator
from itertools import accumulate

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.report.pages import write_report
from faultlens.cases.results import Combined
from faultlens.cases.verification import CombinedPatch, Gate, Verification
from faultlens.core.errors import CannotRunError
from faultlens.core.git.diffs import diff
from faultlens.execution.clone import ScratchClone, Version
from faultlens.repair.patch import edits
from faultlens.repair.patch.carry import ranges, split_lines
from faultlens.repair.patch.edits import Edit, Put, Splice
from faultlens.repair.verify import verify
from faultlens.store.rows.tests import FAILING

# What a combination can get wrong. The other gates have judged each of its parts.
_GATES = ("applies", "oracle_intact", "builds", "fails_before", "passes_after", "full_suite")


def verify_together(ctx: Context, case: Case) -> Case:
    """Once the last case of a run is closed, gives each of them the combined patch, if any."""
    cases = [each for each in ctx.cases.listed(case.run_id) if not each.merged_into]
    if not all(each.closed for each in cases):
        return case
    patched = _patched(cases)
    try:
        combined = _combine(ctx, patched) if len(patched) > 1 else None
    except CannotRunError:
        combined = None
    for each in cases:
        own = combined if each in patched else None
        if each.together != own:
            write_report(ctx, ctx.cases.record(each, Combined(together=own)))
    return ctx.cases.load(case.id)


def _patched(cases: list[Case]) -> list[Case]:
    """Those with a verified patch, whose tests can be run at once."""
    verified = [
        case
        for case in cases
        if case.verdict == "patch_verified" and not case.replay
        if case.verified and case.verified.patch.diff
    ]
    terms = [
        (case.subject.commit, case.subject.suite, case.reproduction and case.reproduction.variables)
        for case in verified
    ]
    return [case for case, own in zip(verified, terms, strict=True) if own == terms[0]]


def _combine(ctx: Context, cases: list[Case]) -> CombinedPatch:
    ctx.progress.doing("Verifying the patches of all cases together")
    whole, ids = _as_one(cases), [case.id for case in cases]
    attempts = [case.verified for case in cases if case.verified]
    is_a_models = any(attempt.patch.source in ("model", "agent") for attempt in attempts)
    executor = (ctx.sealed() if is_a_models else ctx).executor_for(whole)
    clone, head = executor.clone, executor.head
    versions = [clone.with_patch(head, attempt.patch.diff.encode()) for attempt in attempts]
    if not (version := merged(clone, head, versions)):
        gate = Gate(name="applies", status="failed", detail="they change the same lines")
        refusal = Verification(passed=False, outcome="rejected", gates=[gate])
        return CombinedPatch(cases=ids, diff="", verification=refusal)
    text = clone.diff(head, version)
    verification = verify(
        ctx,
        whole,
        text.encode(),
        "model" if is_a_models else "user",
        tests_may_change=any(attempt.verification.test_changes for attempt in attempts),
        gates=_GATES,
    )
    red = executor.run(version, None).having(*FAILING) if verification.passed else []
    combined = CombinedPatch(
        cases=ids, diff=text, verification=verification, suite=executor.label, still_failing=red
    )
    ctx.progress.found(combined.summary)
    return combined


def _as_one(cases: list[Case]) -> Case:
    """A case of all their failures. No one commit was good for them all."""
    first = cases[0]
    assert first.reproduction
    reproduction = first.reproduction.model_copy(
        update={"targets": [target for case in cases for target in case.targets]}
    )
    failures = [failure for case in cases for failure in case.failures]
    return first.model_copy(
        update={"failures": failures, "reproduction": reproduction, "bisection": None}
    )


def merged(clone: ScratchClone, base: Version, versions: list[Version]) -> Version | None:
    """The changes of all these versions. None if two change one place in different ways.

    Unlike git, it takes changes of neighbouring lines for independent: the tests will tell.
    """
    changes = list(dict.fromkeys(e for version in versions for e in _edits(clone, base, version)))
    whole = [edit.path for edit in changes if isinstance(edit, Put)]
    if any(sum(edit.path == path for edit in changes) > 1 for path in whole):
        return None
    return edits.apply(clone, base, changes)


def _edits(clone: ScratchClone, base: Version, version: Version) -> Iterator[Edit]:
    before, after = clone.tree(base.tree), clone.tree(version.tree)
    for change in diff(clone.git, base.tree, version.tree):
        path = change.path
        is_edited = change.status == "modified" and change.content == "text"
        if not is_edited or before.entries[path].mode != after.entries[path].mode:
            yield from (Put(p, after.entries.get(p)) for p in (change.old_path, path) if p)
            continue
        old, new = (split_lines(tree.read(path) or b"") for tree in (before, after))
        offsets = [0, *accumulate(map(len, old))]
        for (start, end), (new_start, new_end) in map(ranges, change.hunks):
            yield Splice(path, offsets[start], offsets[end], b"".join(new[new_start:new_end]))
