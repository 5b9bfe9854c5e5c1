"""Finds the tests that make another fail."""

from collections.abc import Callable

from faultlens.cases.reproduction import Target
from faultlens.core.ddmin import minimize
from faultlens.execution.executor import TestExecutor
from faultlens.execution.results import RunResult
from faultlens.reproduce.test_outcomes import TestOutcome, outcome_of, selection


def find_polluters(
    executor: TestExecutor, victim: Target, whole: RunResult, trial_grants: Callable[[int], None]
) -> list[str]:
    """The tests that make `victim` fail.

    `whole` is a run of the suite in which the victim failed. Empty if no part of it will do.
    """

    def fails_with(tests: list[str]) -> bool:
        trial_grants(len(tests))
        return (
            outcome_of(executor.run(executor.head, selection([victim], tests)), victim)
            == TestOutcome.FAILED
        )

    tests = [t for t, result in whole.results.items() if result.scope == "test" or t == victim.test]
    at = tests.index(victim.test)
    # A later test can pollute too, through what its file does on import.
    for enough in (tests[:at], tests[:at] + tests[at + 1 :]):
        if enough and fails_with(enough):
            return minimize(enough, fails_with)
    return []
