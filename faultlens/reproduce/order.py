"""Finds the tests that make another fail."""

from collections.abc import Callable

from faultlens.cases.model import Target
from faultlens.execution.bench import Bench
from faultlens.execution.results import Suite
from faultlens.minimize import minimize
from faultlens.reproduce.sightings import Sighting, selection, sight


def find_polluters(
    bench: Bench, victim: Target, whole: Suite, on_trial: Callable[[int], None]
) -> list[str]:
    """`whole` is a run of the suite in which the victim failed. Empty if no part of it will do."""

    def fails_with(tests: list[str]) -> bool:
        on_trial(len(tests))
        return sight(bench.run(bench.head, selection([victim], tests)), victim) == Sighting.FAILED

    tests = [t for t, result in whole.results.items() if result.scope == "test" or t == victim.test]
    at = tests.index(victim.test)
    # A later test can pollute too, through what its file does on import.
    for enough in (tests[:at], tests[:at] + tests[at + 1 :]):
        if enough and fails_with(enough):
            return minimize(enough, fails_with)
    return []
