"""Every test that passed before the patch still runs, and passes."""

from itertools import islice

from faultlens.errors import CannotRunError
from faultlens.execution.clone import Version
from faultlens.execution.results import Scope, Suite
from faultlens.reproduce.sightings import Sighting, describe, sight
from faultlens.store.rows.tests import FAILING
from faultlens.verify.trial import RejectedError, Trial, and_without_the_setting
from faultlens.wording import count, some


def full_suite(trial: Trial) -> str:
    bench = trial.bench
    before = bench.run(bench.head, None)
    if before.trouble and not any(target.scope == "file" for target in trial.targets):
        raise CannotRunError(f"without the patch, {before.trouble}")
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
    if still := [test for test in failing if test not in trial.mended]:
        parts.append(f"failing both before and after: {some(still)}")
    if unsteady:
        parts.append(
            f"set apart, as they vary without the patch too: {some(sorted(set(unsteady)))}"
        )
    return "; ".join(parts)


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
    unpatched = list(islice(bench.runs(bench.head, chosen), 2 * trial.times)) if sometimes else []
    flaky = [test for test in sometimes if len({suite.passes([test]) for suite in unpatched}) == 2]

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
