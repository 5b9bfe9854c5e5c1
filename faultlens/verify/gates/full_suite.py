"""Every test that passed before the patch still runs, and passes."""

from itertools import islice

from faultlens.errors import CannotRunError
from faultlens.execution.clone import Version
from faultlens.execution.results import Scope, Suite
from faultlens.history.outcomes import flakiness
from faultlens.reproduce.sightings import Sighting, describe, sight
from faultlens.store.rows.tests import FAILING
from faultlens.verify.objections import RejectedError
from faultlens.verify.trial import Trial, and_without_the_setting
from faultlens.wording import count, some


def full_suite(trial: Trial) -> str:
    bench = trial.bench
    before = bench.run(bench.head, None)
    if before.trouble and not any(target.scope == "file" for target in trial.targets):
        raise CannotRunError(f"without the patch, {before.trouble}")
    first = _covering_tests(trial)
    unsteady: list[str] = []
    for version in trial.versions:
        unsteady += _compare(trial, before, version)

    both = and_without_the_setting(trial, full_suite)
    after = bench.run(trial.patched, None)
    failing = [test for test, result in before.results.items() if result.failed]
    trial.mended = [test for test in failing if _passes(after, test, before.results[test].scope)]
    kept = [test for test in before.having("passed") if test not in unsteady]
    parts = [f"all {count(len(kept), 'test')} that passed before still pass{both}"]
    if not kept:
        parts = [
            f"no test passed before, and {count(len(after.having('passed')), 'test')} pass now"
        ]
    elif first:
        parts.append(f"the {first:,} that run the changed code went first")
    if still := [test for test in failing if test not in trial.mended]:
        parts.append(f"failing both before and after: {some(still)}")
    if apart := some(sorted(set(unsteady))):
        parts.append(f"set apart, as they vary without the patch too: {apart}")
        trial.gaps.append(f"Too unsteady to say anything of the patch: {apart}.")
    return "; ".join(parts)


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


def _compare(trial: Trial, before: Suite, version: Version) -> list[str]:
    """Raises unless the patch is clear of blame. Returns the tests that had to be set apart."""
    after = trial.bench.run(version, None)
    if after.trouble:
        raise RejectedError(f"with the patch, {after.trouble}")
    for target in trial.targets:
        if sight(after, target) != Sighting.PASSED:
            raise RejectedError(
                f"{target.test} passes alone, but in the whole suite {describe(after, target)}"
            )
    # The tests of a file that did not load are new to this run, but not the patch's own.
    revealed = {
        m.test for t, r in before.results.items() if r.scope == "file" for m in after.members(t)
    }
    accounted_for = revealed.union(before.having("passed", *FAILING))
    if red := [test for test in after.having(*FAILING) if test not in accounted_for]:
        raise RejectedError(
            f"new, skipped or retried before, and failing with the patch: {some(red)}"
        )

    lost = [test for test in before.having("passed") if not after.passes([test])]
    unsteady = _unsteady(trial, lost, version) if lost else []
    if broken := [test for test in lost if test not in unsteady]:
        again = list(islice(trial.bench.runs(version, None), 2))[1]
        if again.passes(broken):
            raise CannotRunError(
                f"{some(broken)} failed once with the patch and passed once, and never "
                "failed without it"
            )
        absent = [
            t for t in broken if t not in after.results or after.results[t].outcome == "skipped"
        ]
        fate = "no longer run" if absent == broken else "fail with the patch"
        raise RejectedError(
            f"{count(len(broken), 'test')} that passed before {fate}: {some(broken)}"
        )
    return unsteady


def _unsteady(trial: Trial, tests: list[str], version: Version) -> list[str]:
    """Those that are flaky with and without the patch, or whose ids differ from run to run."""
    bench = trial.bench
    chosen: dict[str, Scope] = dict.fromkeys(tests, "test")
    outcomes: dict[str, set[bool]] = {test: set() for test in tests}
    for suite in islice(bench.runs(version, chosen), trial.times):
        for test in tests:
            outcomes[test].add(suite.passes([test]))
    # A flaky test that the patch makes fail for good is broken by it, flaky or not.
    sometimes = [test for test in tests if True in outcomes[test]]
    # One that is known to be flaky need not be caught at it again.
    warehouse = trial.workbench.store.warehouse
    known = flakiness(warehouse, trial.case.subject.repo) if sometimes else {}
    unknown = set(sometimes) - known.keys()
    unpatched = list(islice(bench.runs(bench.head, chosen), 2 * trial.times)) if unknown else []
    flaky = [t for t in sometimes if t in known or len({s.passes([t]) for s in unpatched}) == 2]

    missing = [test for test in tests if test not in bench.run(version, None).results]
    second = list(islice(bench.runs(bench.head, None), 2))[1] if missing else None
    return flaky + [
        test for test in missing if second and not second.trouble and test not in second.results
    ]


def _passes(suite: Suite, test: str, scope: Scope) -> bool:
    return (
        test not in suite.results and bool(suite.members(test))
        if scope == "file"
        else suite.passes([test])
    )
