"""What one run shows of one test, and the count over several runs."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from itertools import islice

from faultlens.cases.reproduction import Tally, Target
from faultlens.execution.results import RunResult, Scope


class TestOutcome(StrEnum):
    """The values are the fields of `Tally`."""

    PASSED = "passed"
    FAILED = "failed"
    FAILED_OTHERWISE = "failed_otherwise"
    NOT_RUN = "not_run"


def selection(targets: Iterable[Target], also: Iterable[str] = ()) -> dict[str, Scope]:
    tests: dict[str, Scope] = dict.fromkeys(also, "test")
    return tests | {target.test: target.scope for target in targets}


def outcome_of(suite: RunResult, target: Target) -> TestOutcome:
    result = suite.results.get(target.test)
    if result is None:
        # What failed to load has passed once its tests get to run.
        loaded = target.scope == "file" and any(
            m.outcome == "passed" for m in suite.members(target.test)
        )
        return TestOutcome.PASSED if loaded else TestOutcome.NOT_RUN
    if result.outcome == "passed":
        return TestOutcome.PASSED
    if result.outcome == "skipped":
        return TestOutcome.NOT_RUN
    expected = result.failed and result.signature and result.signature.matches(target.signature)
    return TestOutcome.FAILED if expected else TestOutcome.FAILED_OTHERWISE


def describe(suite: RunResult, target: Target) -> str:
    """Why a run did not show the test passing, or failing as expected."""
    result = suite.results.get(target.test)
    if result and result.outcome in ("passed", "skipped"):
        return f"it {'passes' if result.outcome == 'passed' else 'is skipped'}"
    blocker = result or next((r for r in suite.results.values() if r.scope == "file"), None)
    if blocker and blocker.stack:
        raised = blocker.stack.exceptions[0]
        error = f"{raised.type}: {raised.summary[:200]}"
        return f"it fails with {error}" if result else f"{blocker.test} does not load ({error})"
    return "it is not among the tests that ran"


def tally(suites: Sequence[RunResult], target: Target, setting: str = "alone") -> Tally:
    counts = Counter(outcome_of(suite, target).value for suite in suites)
    return Tally(test=target.test, setting=setting, **counts)


def steady(
    runs: Iterable[RunResult],
    targets: Sequence[Target],
    wanted: TestOutcome,
    times: int,
    on_run: Callable[[int], None] = lambda _: None,
) -> list[Target]:
    """The targets that were seen so in every one of so many runs. Stops once there are none."""
    left = list(targets)
    on_run(1)
    for number, suite in enumerate(islice(runs, times), 1):
        left = [target for target in left if outcome_of(suite, target) == wanted]
        if not left:
            break
        on_run(min(number + 1, times))
    return left
