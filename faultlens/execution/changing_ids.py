"""Takes all rows of a parametrized test as one test, for those whose ids are new in every run."""

import dataclasses
from collections.abc import Collection

from faultlens.execution.results import RunResult
from faultlens.execution.runners.protocol import RunSpec

_ANY_ROW = "[*all*]"


def all_rows_of(test: str) -> str | None:
    """The id that stands for every row of a parametrized test."""
    function, bracket, _ = test.partition("[")
    return function + _ANY_ROW if bracket else None


def as_selected(test: str) -> str:
    """The id by which a runner knows the test: for all rows, that of their function."""
    return test.removesuffix(_ANY_ROW)


def unfolded(spec: RunSpec) -> RunSpec:
    """The request as a runner takes it, to which a function holds its rows as a file its tests."""
    tests = spec.tests and {
        as_selected(test): scope if as_selected(test) == test else "file"
        for test, scope in spec.tests.items()
    }
    return dataclasses.replace(spec, tests=tests)


def folded(suite: RunResult, tests: Collection[str]) -> RunResult:
    """The run with one result for each of these ids that stands for all rows.

    It has passed if no row has failed.
    """
    if not (wanted := [test for test in tests if as_selected(test) != test]):
        return suite
    results = dict(suite.results)
    for test in wanted:
        rows = [results.pop(row) for row in list(results) if all_rows_of(row) == test]
        # Failures first, and always the same one of several, whatever their order.
        rows.sort(key=lambda r: (not r.failed, r.outcome == "skipped", str(r.signature)))
        if rows:
            results[test] = dataclasses.replace(rows[0], test=test)
    # Screening and provoking know a test only by its exact id.
    return dataclasses.replace(suite, results=results, can_screen=False, can_provoke=False)
