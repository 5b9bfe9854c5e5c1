"""What one run shows of one test, and the count over several runs."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum
from itertools import islice

from faultlens.cases.model import Tally, Target
from faultlens.execution.results import Scope, Suite


class Sighting(StrEnum):
    """The values are the fields of `Tally`."""

    PASSED = "passed"
    FAILED = "failed"
    FAILED_OTHERWISE = "failed_otherwise"
    NOT_RUN = "not_run"


def selection(targets: Iterable[Target], also: Iterable[str] = ()) -> dict[str, Scope]:
    tests: dict[str, Scope] = dict.fromkeys(also, "test")
    return tests | {target.test: target.scope for target in targets}


def sight(suite: Suite, target: Target) -> Sighting:
    result = suite.results.get(target.test)
    if result is None:
        # What failed to load has passed once its tests get to run.
        loaded = target.scope == "file" and any(
            m.outcome == "passed" for m in suite.members(target.test)
        )
        return Sighting.PASSED if loaded else Sighting.NOT_RUN
    if result.outcome == "passed":
        return Sighting.PASSED
    if result.outcome == "skipped":
        return Sighting.NOT_RUN
    expected = result.failed and result.signature and result.signature.matches(target.signature)
    return Sighting.FAILED if expected else Sighting.FAILED_OTHERWISE


def describe(suite: Suite, target: Target) -> str:
    """Why a run did not show the test passing, or failing as expected."""
    result = suite.results.get(target.test)
    if result and result.outcome in ("passed", "skipped"):
        return f"it {'passes' if result.outcome == 'passed' else 'is skipped'}"
    blocker = result or next((r for r in suite.results.values() if r.scope == "file"), None)
    if blocker and blocker.stack:
        raised = blocker.stack.exceptions[0]
        error = f"{raised.type}: {(raised.message or '').strip().partition(chr(10))[0][:200]}"
        return f"it fails with {error}" if result else f"{blocker.test} does not load ({error})"
    return "it is not among the tests that ran"


def tally(suites: Sequence[Suite], target: Target, setting: str = "alone") -> Tally:
    counts = Counter(sight(suite, target).value for suite in suites)
    return Tally(test=target.test, setting=setting, **counts)


def steady(
    runs: Iterable[Suite],
    targets: Sequence[Target],
    wanted: Sighting,
    times: int,
    on_run: Callable[[int], None] = lambda _: None,
) -> list[Target]:
    """The targets that were seen so in every one of so many runs. Stops once there are none."""
    left = list(targets)
    on_run(1)
    for number, suite in enumerate(islice(runs, times), 1):
        left = [target for target in left if sight(suite, target) == wanted]
        if not left:
            break
        on_run(min(number + 1, times))
    return left
