"""Chooses the tests whose lines are worth a second, traced run."""

import dataclasses
from collections.abc import Mapping
from itertools import takewhile

from faultlens.execution.results import RunResult, TestResult
from faultlens.execution.runners.protocol import RunSpec

_FAILING = 50
_PASSING = 150


def worth_tracing(suite: RunResult, spec: RunSpec) -> list[TestResult]:
    """The failing tests, and the passing ones whose ids begin most like theirs.

    Those are their neighbours in a file or a package. They run much the same code, and so clear
    the most lines of suspicion.
    """
    tests = [result for result in suite.results.values() if result.scope == "test"]
    failing = [result for result in tests if result.failed][:_FAILING]
    passing = [result for result in tests if result.outcome == "passed"]
    if not failing:
        # A green suite needs no lines. Of passing tests that were asked for, some from all over.
        return passing[:: len(passing) // _PASSING + 1] if spec.tests else []

    def kinship(result: TestResult) -> int:
        return max(_shared_start(result.test, other.test) for other in failing)

    return failing + sorted(passing, key=kinship, reverse=True)[:_PASSING]


def _shared_start(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def with_lines(suite: RunResult, lines: Mapping[str, dict[str, list[int]]]) -> RunResult:
    results = {
        test: dataclasses.replace(result, lines=lines.get(test, {}))
        for test, result in suite.results.items()
    }
    return dataclasses.replace(suite, results=results)
