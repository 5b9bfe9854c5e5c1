"""Corrects triage by measurement, so that a case's verdict holds for every test that it lists."""

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.results import Merged
from faultlens.cases.verification import Attempt
from faultlens.core.errors import CannotRunError
from faultlens.core.text import count
from faultlens.localize.triage.opening import new_case
from faultlens.reproduce.targets import as_seen_here, find_targets
from faultlens.reproduce.test_outcomes import TestOutcome, selection, steady


def regroup(ctx: Context, case: Case, *, may_run: bool) -> Case:
    """The case with the tests that belong to it. Others that it opens or takes over are stored."""
    case = _split(ctx, case)
    if may_run and case.verified and case.bisection and case.verdict == "patch_verified":
        try:
            return _absorb(ctx, case, case.verified)
        except CannotRunError:
            return case
    return case


def _split(ctx: Context, case: Case) -> Case:
    """Tests that did not behave like the rest have another cause, and get a case of their own."""
    together = {target.reported_as for target in case.targets}
    others = [failure for failure in case.failures if failure.test not in together]
    if not together or not others:
        return case
    siblings = (
        c
        for c in ctx.cases.at(case.subject)
        if not c.merged_into and (c.run_id == case.run_id or case.subject.unattended or c.attempts)
    )
    split = new_case(ctx, case.subject, case.run_id, others, {c.id for c in siblings})
    ctx.cases.open(split)
    ctx.progress.found(f"Split off, for having another cause: {count(len(others), 'test')}")
    kept = [failure for failure in case.failures if failure.test in together]
    return case.model_copy(update={"failures": kept})


def _absorb(ctx: Context, case: Case, attempt: Attempt) -> Case:
    """Waiting cases whose tests always fail without this patch, and always pass with it."""
    assert case.reproduction and case.bisection
    mended = set(attempt.verification.mended) - {target.test for target in case.targets}
    waiting = [
        c
        for c in ctx.cases.listed(case.run_id)
        if c.id != case.id and not c.reproduction and not c.closed
    ]
    if not mended or not waiting or not case.bisection.good:
        return case

    executor, times = ctx.executor_for(case), ctx.settings.repeats.verify
    ctx.progress.doing("Checking the other failures that this patch fixes")
    before = executor.run(executor.head, None)
    found = {other.id: find_targets(other, executor, before) for other in waiting}
    targets = [
        as_seen_here(target, before, executor, ctx.store.redactor)
        for members in found.values()
        if all(target.test in mended for target in members)
        for target in members
    ]
    tests = selection(targets)
    patched = executor.clone.with_patch(executor.head, attempt.patch.diff.encode())
    good, bad = (
        executor.clone.version(commit or "") for commit in (case.bisection.good, case.bisection.bad)
    )
    checks = {
        executor.head: TestOutcome.FAILED,
        patched: TestOutcome.PASSED,
        good: TestOutcome.PASSED,
        bad: TestOutcome.FAILED,
    }
    for version, wanted in checks.items():
        targets = targets and steady(executor.runs(version, tests), targets, wanted, times)

    proven = {target.test for target in targets}
    taken = [other for other in waiting if all(target.test in proven for target in found[other.id])]
    if not taken:
        return case
    for other in taken:
        ctx.cases.record(other, Merged(merged_into=case.id))
    failures = [failure for other in taken for failure in other.failures]
    joined = [target for target in targets if target.reported_as in {f.test for f in failures}]
    note = (
        f"{count(len(joined), 'more test')} joined this case: {times} of {times} times they "
        "failed here "
        "and at the breaking change, and passed before it and with the patch."
    )
    ctx.progress.found(f"The same patch fixes {count(len(joined), 'more test')}")
    reproduction = case.reproduction.model_copy(
        update={"targets": [*case.targets, *joined], "notes": [*case.reproduction.notes, note]}
    )
    bisection = case.bisection.model_copy(update={"tests": [t.test for t in reproduction.targets]})
    return case.model_copy(
        update={
            "failures": case.failures + failures,
            "reproduction": reproduction,
            "bisection": bisection,
        }
    )
