"""Chooses the tests whose lines are worth a second, traced run."""

import dataclasses
from bisect import bisect
from collections.abc import Mapping

from faultlens.core.text import shared_start
from faultlens.execution.results import RunResult, TestResult
from faultlens.execution.runners.protocol import RunSpec, Selection

_FAILING = 50
_PASSING = 150
# Of the time in the tests themselves. Tracing them can take three times as long.
_SHORT_S, _LEAST_S, _SHARE = 0.3, 0.2, 0.05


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
    return failing + _nearest(passing, failing)


def for_first_suspects(suite: RunResult) -> Selection:
    """The tests of a red suite that are traced before anything is ranked: all of a short one."""
    results = suite.results.values()
    failing = [it for it in results if it.failed]
    total_s = sum(it.duration_s or 0 for it in results)
    if total_s <= _SHORT_S or len(failing) > _PASSING:
        return None
    left_s, chosen = _LEAST_S + _SHARE * total_s, list(failing)
    for result in _nearest([it for it in results if it.outcome == "passed"], failing):
        if (result.duration_s or 0) <= left_s:
            left_s -= result.duration_s or 0
            chosen.append(result)
    return {result.test: result.scope for result in chosen}


def _nearest(passing: list[TestResult], failing: list[TestResult]) -> list[TestResult]:
    names = sorted(result.test for result in failing)

    def kinship(result: TestResult) -> int:
        at = bisect(names, result.test)
        return max(shared_start(result.test, name) for name in names[max(at - 1, 0) : at + 1])

    return sorted(passing, key=kinship, reverse=True)[:_PASSING]


def with_lines(suite: RunResult, lines: Mapping[str, dict[str, list[int]]]) -> RunResult:
    results = {
        test: dataclasses.replace(result, lines=lines.get(test, {}))
        for test, result in suite.results.items()
    }
    return dataclasses.replace(suite, results=results)
