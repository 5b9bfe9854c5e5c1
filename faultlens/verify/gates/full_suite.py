"""Every test that the changed code has, and that passed before, still runs and passes."""

from collections.abc import Iterator
from itertools import islice

from faultlens.cases.withheld import listed, remedy
from faultlens.errors import CannotRunError
from faultlens.execution.bench import Bench
from faultlens.execution.clone import Version
from faultlens.execution.results import Scope, Suite
from faultlens.history.outcomes import flakiness
from faultlens.reproduce.sandbox_check import SandboxCheck
from faultlens.reproduce.sightings import Sighting, describe, sight
from faultlens.store.rows.tests import FAILING
from faultlens.verify.comparison import Comparison
from faultlens.verify.objections import RejectedError
from faultlens.verify.shell import require_same_in_shell
from faultlens.verify.suites import OtherSuite
from faultlens.verify.trial import Trial, and_without_the_setting
from faultlens.verify.unrun import Unrun
from faultlens.wording import count, quoted, some


def full_suite(trial: Trial) -> str:
    bench = trial.bench
    before = bench.run(bench.head, None)
    if before.trouble and not any(target.scope == "file" for target in trial.targets):
        raise CannotRunError(f"without the patch, {before.trouble}")
    first = _covering_tests(trial)
    for version in trial.versions:
        _require_targets(trial, bench.run(version, None))
    unsteady = _compare(trial, bench)
    both = and_without_the_setting(trial, full_suite)
    under = f"under {quoted(bench.runner.command)}, " if bench.runner.command else ""
    parts = [under + _summary(bench, trial.patched, unsteady) + both]
    if first:
        parts.append(f"the {first:,} that run the changed code went first")
    for other in trial.others.found:
        try:
            apart = _compare(trial, other.bench)
        except (RejectedError, CannotRunError) as why:
            raise type(why)(f"under {other}, {why}") from None
        parts.append(f"under {other}, {_summary(other.bench, trial.patched, apart)}")
        unsteady += apart
    if unrun := list(_unrun(trial, unsteady)):
        raise CannotRunError("; ".join(unrun))
    require_same_in_shell(trial)

    after = bench.run(trial.patched, None)
    failing = [test for test, result in before.results.items() if result.failed]
    trial.mended = [test for test in failing if _passes(after, test, before.results[test].scope)]
    if apart_names := some(sorted(set(unsteady))):
        parts.append(f"set apart, as they have varied without the patch too: {apart_names}")
        trial.gaps.append(f"Too unsteady to say anything of the patch: {apart_names}.")
    trial.gaps += (f"T{why[1:]}." for why in trial.others.left_out)
    return "; ".join([*parts, *trial.others.left_out])


def _require_targets(trial: Trial, after: Suite) -> None:
    if after.trouble:
        raise RejectedError(f"with the patch, {after.trouble}")
    for target in trial.targets:
        if sight(after, target) != Sighting.PASSED:
            raise RejectedError(
                f"{target.test} passes alone, but in the whole suite {describe(after, target)}"
            )


def _compare(trial: Trial, bench: Bench) -> list[str]:
    """Returns the tests that had to be set apart."""
    known = flakiness(trial.workbench.store.warehouse, trial.case.subject.repo).keys()
    unsteady: list[str] = []
    for version in trial.versions:
        comparison = Comparison(bench, version, trial.times, known)
        unsteady += comparison.check(set(_renamed(trial, comparison)))
    return unsteady


def _renamed(trial: Trial, comparison: Comparison) -> Iterator[str]:
    """Tests whose id changed with their file's name, or with their place in a table."""
    after = comparison.after
    # Without its additions the patch is held to the old ids.
    grown = trial.changed if comparison.version != trial.versions[-1] else []
    for test, old in comparison.before.results.items():
        if test in after.results or not old.path:
            continue
        place, name = trial.moves.files.get(old.path), (old.name or test).rpartition(".")[2]
        there = (new for new in after.results.values() if place and new.path == place)
        if any(new.outcome == "passed" and new.test.endswith(name) for new in there) or (
            old.path in grown
        ):
            yield test


def _summary(bench: Bench, patched: Version, unsteady: list[str]) -> str:
    before, after = bench.run(bench.head, None), bench.run(patched, None)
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


def _unrun(trial: Trial, unsteady: list[str]) -> Iterator[str]:
    """Why the runs that were made are not enough."""
    others = trial.others
    yield from others.unrunnable
    benches = [trial.bench, *(other.bench for other in others.found)]
    unrun = Unrun(trial, [bench.run(trial.patched, None) for bench in benches], unsteady)
    yield from unrun.of_the_evidence()
    yield from _kept_from_running(trial, unrun, trial.bench)
    for other in others.found:
        if other.is_required:
            withheld = list(_kept_from_running(trial, unrun, other.bench))
            yield from withheld or _broken_here(trial, unrun, other)


def _kept_from_running(trial: Trial, unrun: Unrun, bench: Bench) -> Iterator[str]:
    """Tests that skip or fail both times may do so only for want of what the sandbox withholds."""
    before = bench.run(bench.head, None)
    idle = unrun.idle(before, bench.run(trial.patched, None))
    if not (tests := {r.test: r.scope for r in idle if r.test in before.results}):
        return
    subject = trial.case.subject
    trial.workbench.progress.doing("Verifying: whether the sandbox keeps tests from running")
    check = SandboxCheck(subject, bench, tests)
    if lacks := check.cause(tests) or check.unreachable():
        yield (
            f"{count(len(tests), 'test')} skipped or failed with and without the patch, in a "
            f"sandbox that lacks {listed(lacks)}: {some(list(tests), 10)}; "
            f"{remedy(lacks, unattended=subject.unattended)}"
        )


def _broken_here(trial: Trial, unrun: Unrun, other: OtherSuite) -> Iterator[str]:
    """Nobody has seen this suite work in the sandbox, so a failure may be the set-up's."""
    bench = other.bench
    before, after = bench.run(bench.head, None), bench.run(trial.patched, None)
    stuck = [
        result.test
        for result in unrun.idle(before, after)
        if not after.having("passed")
        or result.scope == "file"
        or (result.stack and bench.lacks(result.stack))
    ]
    if stuck:
        yield f"under {other}, these cannot run with or without the patch: {some(stuck, 10)}"


def _covering_tests(trial: Trial) -> int:
    """A few tests often spare a run of them all. Returns how many of them still pass."""
    reach, bench = trial.reach, trial.bench
    if not reach.covering:
        return 0
    # Neither a traced run nor a part of the suite is proof, so both are ruled out as the cause.
    doubted = [test for test in reach.covering if test in reach.after.having(*FAILING)]
    chosen: dict[str, Scope] = dict.fromkeys(doubted, "test")
    if chosen:
        for version, outcomes in ((trial.patched, FAILING), (bench.head, ("passed",))):
            for suite in islice(bench.runs(version, chosen), trial.times):
                if not (doubted := [test for test in doubted if test in suite.having(*outcomes)]):
                    return 0
        raise RejectedError(
            f"{count(len(doubted), 'test')} that passed before fail with the patch: {some(doubted)}"
            f"; the {len(reach.covering):,} that run the changed code went first, and no other ran"
        )
    return len(reach.covering)


def _passes(suite: Suite, test: str, scope: Scope) -> bool:
    return (
        test not in suite.results and bool(suite.members(test))
        if scope == "file"
        else suite.passes([test])
    )
