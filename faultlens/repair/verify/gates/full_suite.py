"""Every test that the changed code has, and that passed before, still runs and passes."""

from collections.abc import Iterator
from itertools import islice

from faultlens.cases.withheld import listed, remedy
from faultlens.core.errors import CannotRunError
from faultlens.core.text import count, quoted, some
from faultlens.execution.clone import Version
from faultlens.execution.executor import TestExecutor
from faultlens.execution.results import RunResult, Scope
from faultlens.repair.verify.comparison import SuiteComparison
from faultlens.repair.verify.context import GateContext, and_without_the_setting
from faultlens.repair.verify.errors import RejectedError
from faultlens.repair.verify.shell import require_same_in_shell
from faultlens.repair.verify.suites import OtherSuite
from faultlens.repair.verify.unrun import Unrun
from faultlens.reproduce.sandbox_check import SandboxCheck
from faultlens.reproduce.test_outcomes import TestOutcome, describe, outcome_of
from faultlens.store.rows.tests import FAILING
from faultlens.store.test_history import flakiness


def full_suite(context: GateContext) -> str:
    executor = context.executor
    before = executor.run(executor.head, None)
    if before.error and not any(target.scope == "file" for target in context.targets):
        raise CannotRunError(f"without the patch, {before.error}")
    first = _covering_tests(context)
    for version in context.versions:
        _require_targets(context, executor.run(version, None))
    unsteady = _compare(context, executor)
    both = and_without_the_setting(context, full_suite)
    under = f"under {quoted(executor.runner.command)}, " if executor.runner.command else ""
    parts = [under + _summary(executor, context.patched, unsteady) + both]
    if first:
        parts.append(f"the {first:,} that run the changed code went first")
    for other in context.others.found:
        try:
            apart = _compare(context, other.executor)
        except (RejectedError, CannotRunError) as why:
            raise type(why)(f"under {other}, {why}") from None
        parts.append(f"under {other}, {_summary(other.executor, context.patched, apart)}")
        unsteady += apart
    if unrun := list(_unrun(context, unsteady)):
        raise CannotRunError("; ".join(unrun))
    require_same_in_shell(context)

    after = executor.run(context.patched, None)
    failing = [test for test, result in before.results.items() if result.failed]
    context.fixed = [test for test in failing if _passes(after, test, before.results[test].scope)]
    if apart_names := some(sorted(set(unsteady))):
        parts.append(f"set apart, as they have varied without the patch too: {apart_names}")
        context.gaps.append(f"Too unsteady to say anything of the patch: {apart_names}.")
    context.gaps += (f"T{why[1:]}." for why in context.others.left_out)
    return "; ".join([*parts, *context.others.left_out])


def _require_targets(context: GateContext, after: RunResult) -> None:
    if after.error:
        raise RejectedError(f"with the patch, {after.error}")
    for target in context.targets_in(context.patched):
        if outcome_of(after, target) != TestOutcome.PASSED:
            raise RejectedError(
                f"{target.test} passes alone, but in the whole suite {describe(after, target)}"
            )


def _compare(context: GateContext, executor: TestExecutor) -> list[str]:
    """Returns the tests that had to be set apart."""
    known = flakiness(context.ctx.store.warehouse, context.case.subject.repo).keys()
    unsteady: list[str] = []
    for version in context.versions:
        comparison = SuiteComparison(executor, version, context.times, known)
        unsteady += comparison.check(set(_renamed(context, comparison)))
    return unsteady


def _renamed(context: GateContext, comparison: SuiteComparison) -> Iterator[str]:
    """Tests whose id changed with their file's name, or with their place in a table."""
    after = comparison.after
    yield from context.successors
    # Without its additions the patch is held to the old ids.
    grown = context.changed if comparison.version != context.versions[-1] else []
    for test, old in comparison.before.results.items():
        if test in after.results or not old.path:
            continue
        place, name = context.moves.files.get(old.path), (old.name or test).rpartition(".")[2]
        there = (new for new in after.results.values() if place and new.path == place)
        if any(new.outcome == "passed" and new.test.endswith(name) for new in there) or (
            old.path in grown
        ):
            yield test


def _summary(executor: TestExecutor, patched: Version, unsteady: list[str]) -> str:
    before, after = executor.run(executor.head, None), executor.run(patched, None)
    kept = [test for test in before.having("passed") if test not in unsteady]
    said = f"all {len(kept):,} tests that passed before still pass"
    if len(kept) == 1:
        said = "the 1 test that passed before still passes"
    if not kept:
        passing = count(len(after.having("passed")), "test")
        said = f"no test passed steadily before, and {passing} passed with the patch"
    if still := [test for test in after.having(*FAILING) if not before.passes([test])]:
        said += f"; failing with it, and not passing before: {some(still)}"
    if skipped := after.having("skipped"):
        said += f"; skipped: {some(skipped)}"
    return said


def _unrun(context: GateContext, unsteady: list[str]) -> Iterator[str]:
    """Why the runs that were made are not enough."""
    others = context.others
    yield from others.unrunnable
    executors = [context.executor, *(other.executor for other in others.found)]
    unrun = Unrun(
        context, [executor.run(context.patched, None) for executor in executors], unsteady
    )
    yield from unrun.of_the_evidence()
    yield from _kept_from_running(context, unrun, context.executor)
    for other in others.found:
        if other.is_required:
            withheld = list(_kept_from_running(context, unrun, other.executor))
            yield from withheld or _broken_here(context, unrun, other)


def _kept_from_running(context: GateContext, unrun: Unrun, executor: TestExecutor) -> Iterator[str]:
    """Tests that skip or fail both times may do so only for want of what the sandbox withholds."""
    before = executor.run(executor.head, None)
    idle = unrun.idle(before, executor.run(context.patched, None))
    if not (tests := {r.test: r.scope for r in idle if r.test in before.results}):
        return
    subject = context.case.subject
    context.ctx.progress.doing("Verifying: whether the sandbox keeps tests from running")
    check = SandboxCheck(subject, executor, tests)
    if lacks := check.cause(tests) or check.unreachable():
        yield (
            f"{count(len(tests), 'test')} skipped or failed with and without the patch, in a "
            f"sandbox that lacks {listed(lacks)}: {some(list(tests), 10)}; "
            f"{remedy(lacks, unattended=subject.unattended)}"
        )


def _broken_here(context: GateContext, unrun: Unrun, other: OtherSuite) -> Iterator[str]:
    """Nobody has seen this suite work in the sandbox, so a failure may be the set-up's."""
    executor = other.executor
    before, after = executor.run(executor.head, None), executor.run(context.patched, None)
    # What fails to load under the case's own command too is judged with that command's suite.
    is_here = executor.workspace.project.folder == context.executor.workspace.project.folder
    own = context.executor.run(context.executor.head, None).results if is_here else {}
    stuck = [
        result.test
        for result in unrun.idle(before, after)
        if not after.having("passed")
        or (result.scope == "file" and result.test not in own)
        or (result.stack and executor.missing_dependency(result.stack))
    ]
    if stuck:
        yield f"under {other}, these cannot run with or without the patch: {some(stuck, 10)}"


def _covering_tests(context: GateContext) -> int:
    """A few tests often spare a run of them all. Returns how many of them still pass."""
    reach, executor = context.reach, context.executor
    if not reach.covering:
        return 0
    # Neither a traced run nor a part of the suite is proof, so both are ruled out as the cause.
    doubted = [test for test in reach.covering if test in reach.after.having(*FAILING)]
    chosen: dict[str, Scope] = dict.fromkeys(doubted, "test")
    if chosen:
        for version, outcomes in ((context.patched, FAILING), (executor.head, ("passed",))):
            for suite in islice(executor.runs(version, chosen), context.times):
                if not (doubted := [test for test in doubted if test in suite.having(*outcomes)]):
                    return 0
        raise RejectedError(
            f"{count(len(doubted), 'test')} that passed before fail{'s' * (len(doubted) == 1)} "
            f"with the patch: {some(doubted)}"
            f"; the {len(reach.covering):,} that run the changed code went first, and no other ran"
        )
    return len(reach.covering)


def _passes(suite: RunResult, test: str, scope: Scope) -> bool:
    return (
        test not in suite.results and bool(suite.members(test))
        if scope == "file"
        else suite.passes([test])
    )
