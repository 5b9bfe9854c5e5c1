"""Chooses the tests whose lines are worth a second, traced run."""

import dataclasses
from collections.abc import Mapping
from itertools import takewhile

from faultlens.execution.results import Result, Suite

_FAILING = 50
_PASSING = 150


def worth_tracing(suite: Suite) -> list[Result]:
    """The failing tests, and the passing ones whose ids begin most like theirs.

    Those are their neighbours in a file or a package. They run much the same code, and so clear
    the most lines of suspicion.
    """
    tests = [result for result in suite.results.values() if result.scope == "test"]
    failing = [result for result in tests if result.failed][:_FAILING]
    if not failing:
        return []

    def kinship(result: Result) -> int:
        return max(_shared_start(result.test, other.test) for other in failing)

    passing = [result for result in tests if result.outcome == "passed"]
    return failing + sorted(passing, key=kinship, reverse=True)[:_PASSING]


def _shared_start(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def with_lines(suite: Suite, lines: Mapping[str, dict[str, list[int]]]) -> Suite:
    results = {
        test: dataclasses.replace(result, lines=lines.get(test, {}))
        for test, result in suite.results.items()
    }
    return dataclasses.replace(suite, results=results)
