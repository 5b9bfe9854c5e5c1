"""The tests that run a line, which are the ones that can tell a fix of it from a lucky edit."""

from collections import defaultdict
from collections.abc import Collection
from itertools import accumulate, islice
from typing import Any

from faultlens.cases.models import Case
from faultlens.execution.screening import CoveringTests
from faultlens.store import bitmaps
from faultlens.store.rows.tests import FAILING
from faultlens.store.warehouse import Warehouse

# The whole suite is run on the edit that is chosen, so these need only catch most bad ones.
_MOST_PASSING, _MOST_FAILING, _SECONDS = 100, 20, 3


class LineCoverage:
    def __init__(self, warehouse: Warehouse, case: Case, paths: Collection[str]) -> None:
        run_id = (case.reproduction and case.reproduction.traced_run) or case.run_id
        own = {target.test for target in case.targets}
        self._tests: defaultdict[str, list[tuple[dict[str, Any], set[int]]]] = defaultdict(list)
        for row in warehouse.rows("tests_of_files", run_id=run_id, paths=list(paths)):
            if row["test_name"] not in own:
                self._tests[row["path"]].append((row, set(bitmaps.unpack(row["lines"]).tolist())))
        self._found: dict[tuple[str, int], CoveringTests] = {}

    def covering(self, path: str, line: int) -> CoveringTests:
        if (path, line) not in self._found:
            tests = self._tests[path]
            rows = [row for row, lines in tests if line in lines]
            self._found[path, line] = CoveringTests(
                _quickest(rows, ("passed",), _MOST_PASSING), _quickest(rows, FAILING, _MOST_FAILING)
            )
        return self._found[path, line]


def _quickest(rows: list[dict[str, Any]], outcomes: Collection[str], most: int) -> tuple[str, ...]:
    rows = [row for row in rows if row["outcome"] in outcomes]
    totals = accumulate(row["duration_s"] for row in rows)
    affordable = (row for row, total in zip(rows, totals, strict=True) if total <= _SECONDS)
    return tuple(row["test_name"] for row in islice(affordable, most))
