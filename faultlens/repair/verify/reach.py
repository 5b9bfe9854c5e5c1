"""Which tests run the changed code, before the patch and with it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from faultlens.cases.models import Case
from faultlens.execution.clone import Version
from faultlens.execution.executor import TestExecutor
from faultlens.execution.results import RunResult, Scope, TestResult
from faultlens.repair.verify.changes import ChangedFile
from faultlens.store import bitmaps
from faultlens.store.warehouse import Warehouse

Lines = dict[str, set[int]]
# More than these would take about as long as the whole suite, and overflow a command line.
_MOST_TESTS = 300


class Reach:
    def __init__(
        self,
        warehouse: Warehouse,
        case: Case,
        executor: TestExecutor,
        patched: Version,
        code: list[ChangedFile],
        failing: Mapping[str, Scope],
    ) -> None:
        self._warehouse, self._case, self._executor = warehouse, case, executor
        self._patched, self._code, self._failing = patched, code, failing

    @cached_property
    def covering(self) -> list[str]:
        """The quickest of the tests that passed before and ran a function that is changed."""
        results = self._executor.run(self._executor.head, None).results
        return sorted(self._all_covering, key=lambda t: results[t].duration_s or 0)[:_MOST_TESTS]

    @property
    def is_partial(self) -> bool:
        return len(self._all_covering) > _MOST_TESTS

    @property
    def selection(self) -> dict[str, Scope]:
        return {**dict[str, Scope].fromkeys(self.covering, "test"), **self._failing}

    @property
    def after(self) -> RunResult:
        """One traced run with the patch, which all the gates that need lines share."""
        return self._executor.run(self._patched, self.selection, trace=True)

    @property
    def of_failing(self) -> Lines:
        """What the failing tests run with the patch. Empty where that cannot be seen."""
        after = self.after
        files = (after.members(test) for test, scope in self._failing.items() if scope == "file")
        own = filter(None, map(after.results.get, self._failing))
        return lines_run([*own, *(member for members in files for member in members)])

    @cached_property
    def before(self) -> dict[str, Lines]:
        """The lines of the changed files that each test ran without the patch."""
        case, whole = self._case, self._executor.run(self._executor.head, None)
        run_id = (case.reproduction and case.reproduction.traced_run) or case.run_id
        found: defaultdict[str, Lines] = defaultdict(dict)
        for change in self._code:
            for row in self._warehouse.rows("tests_covering", run_id=run_id, path=change.path):
                if row["test_name"] in whole.results:
                    found[row["test_name"]][change.path] = set(
                        bitmaps.unpack(row["lines"]).tolist()
                    )
        if found or case.replay:
            return dict(found)
        traced = self._executor.run(self._executor.head, None, trace=True)
        return {test: lines_run([result]) for test, result in traced.results.items()}

    @cached_property
    def _all_covering(self) -> list[str]:
        functions = {c.path: c.function_lines for c in self._code if c.function_lines}
        whole = self._executor.run(self._executor.head, None)
        return [
            test
            for test, ran in (self.before.items() if functions else ())
            if test not in self._failing and whole.passes([test])
            if any(not lines.isdisjoint(ran.get(path, ())) for path, lines in functions.items())
        ]


def lines_run(results: Iterable[TestResult]) -> Lines:
    found: defaultdict[str, set[int]] = defaultdict(set)
    for result in results:
        for path, lines in result.lines.items():
            found[path].update(lines)
    return dict(found)
