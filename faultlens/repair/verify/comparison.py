"""One suite's results with a patch, against its results without."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice

from faultlens.core.errors import CannotRunError
from faultlens.core.text import count, some
from faultlens.execution.clone import Version
from faultlens.execution.executor import TestExecutor
from faultlens.execution.results import RunResult, Scope
from faultlens.repair.verify.errors import RejectedError
from faultlens.store.rows.tests import FAILING

_RERUNS_S = 30


@dataclass(frozen=True)
class SuiteComparison:
    executor: TestExecutor
    version: Version
    times: int
    # Tests that have flaked in the repository's history.
    known_flaky: Collection[str]

    @property
    def before(self) -> RunResult:
        return self.executor.run(self.executor.head, None)

    @property
    def after(self) -> RunResult:
        return self.executor.run(self.version, None)

    def check(self, renamed: Collection[str] = ()) -> list[str]:
        """Raises unless the patch is clear of blame. Returns the tests that were set apart.

        The `renamed` tests are known to run under another id.
        """
        before, after = self.before, self.after
        if after.error:
            raise RejectedError(f"with the patch, {after.error}")
        # The tests of a file that did not load are new to this run, but not the patch's own.
        unloaded = (test for test, result in before.results.items() if result.scope == "file")
        revealed = {member.test for file in unloaded for member in after.members(file)}
        accounted_for = revealed.union(before.having("passed", *FAILING))
        if red := [test for test in after.having(*FAILING) if test not in accounted_for]:
            raise RejectedError(
                f"new, skipped or retried before, and failing with the patch: {some(red)}"
            )
        lost = [t for t in before.having("passed") if not after.passes([t]) and t not in renamed]
        unsteady = self._unsteady(lost) if lost else []
        if broken := [test for test in lost if test not in unsteady]:
            self._blame(broken)
        # A flaky test may have failed without the patch by chance, and with it for good.
        failing = set(before.having(*FAILING)).intersection(after.having(*FAILING))
        unlucky = sorted(failing.intersection(self.known_flaky))
        ran = [test for test in unsteady if test in after.results]
        self._require_a_pass([*ran, *unlucky])
        tests = sorted(test for test in failing if before.results[test].scope == "test")
        self._require_no_worse([test for test in tests if test not in unlucky])
        # One failing test may leave state that fails the next, and hides what the patch does.
        for test in tests:
            if self.executor.run(self.executor.head, {test: "test"}).passes([test]):
                self._require_no_worse([test])
        self._require_subtests(sorted(failing))
        return unsteady

    def _blame(self, broken: list[str]) -> None:
        if self._runs(self.version, 2)[1].passes(broken):
            raise CannotRunError(
                f"{some(broken)} failed once with the patch and passed once, and never "
                "failed without it"
            )
        ran = self.after.having(*FAILING, "flaky")
        s = "s" * (len(broken) == 1)
        fate = f"no longer run{s}" if set(broken).isdisjoint(ran) else f"fail{s} with the patch"
        raise RejectedError(
            f"{count(len(broken), 'test')} that passed before {fate}: {some(broken)}"
        )

    def _unsteady(self, tests: list[str]) -> list[str]:
        """Those that are flaky without the patch, or whose ids differ from run to run."""
        executor = self.executor
        chosen: dict[str, Scope] = dict.fromkeys(tests, "test")
        alone = list(islice(executor.runs(self.version, chosen), self.times))
        sometimes = [test for test in tests if any(suite.passes([test]) for suite in alone)]
        # One that is known to be flaky need not be caught at it again.
        unknown = [test for test in sometimes if test not in self.known_flaky]
        unpatched = (
            list(islice(executor.runs(executor.head, chosen), 2 * self.times)) if unknown else []
        )
        flaky = [
            test
            for test in sometimes
            if test not in unknown or len({suite.passes([test]) for suite in unpatched}) == 2
        ]
        missing = [test for test in tests if test not in self.after.results]
        second = self._runs(executor.head, 2)[1] if missing else None
        return [test for test in flaky if test not in missing] + [
            test for test in missing if second and not second.error and test not in second.results
        ]

    def _require_a_pass(self, flaky: list[str]) -> None:
        """A pass alone excuses nothing: the patch may leave state that fails it among the rest."""
        for suite in islice(self.executor.runs(self.version, None), self.times):
            if not (flaky := [t for t in flaky if t not in suite.having("passed", "flaky")]):
                return
        unpatched = self._runs(self.executor.head, self.times)
        passes = {test: sum(suite.passes([test]) for suite in unpatched) for test in flaky}
        seen = f"passed in none of {count(self.times, 'run')} of the whole suite with the patch"
        if broken := [test for test in flaky if passes[test] == self.times]:
            raise RejectedError(f"{some(broken)} {seen}, and in all without it")
        if doubted := [test for test in flaky if passes[test]]:
            raise CannotRunError(f"{some(doubted)} {seen}, and only in some without it")

    def _require_no_worse(self, tests: list[str]) -> None:
        """A test need not be known as flaky to have failed by chance without the patch."""
        unpatched = self._alone(self.executor.head, tests)
        if not (can_pass := [t for t in tests if any(suite.passes([t]) for suite in unpatched)]):
            return
        patched = self._alone(self.version, tests)
        if never := [t for t in can_pass if not any(suite.passes([t]) for suite in patched)]:
            raise CannotRunError(
                f"{some(never)} failed in the suite with and without the patch, but can pass "
                f"alone without it, and did not in {count(len(patched), 'run')} with it"
            )

    def _require_subtests(self, failing: list[str]) -> None:
        """A test that fails either way may still lose some of its subtests to the patch."""
        lost = [
            (test, name)
            for test in failing
            for name in self.before.results[test].subtests
            if self.before.subtest(test, name) and self.after.subtest(test, name) is False
        ]
        tests = sorted({test for test, _ in lost})
        unpatched, patched = (self._alone(v, tests) for v in (self.executor.head, self.version))
        if broken := [
            " ".join(subtest)
            for subtest in lost
            if not any(suite.subtest(*subtest) for suite in patched)
        ]:
            said = f"the patch breaks {count(len(broken), 'subtest')} that passed before"
            if all(suite.subtest(*subtest) for subtest in lost for suite in unpatched):
                raise RejectedError(f"{said}: {some(broken)}")
            raise CannotRunError(f"{said}, though not in every run: {some(broken)}")

    def _alone(self, version: Version, tests: list[str]) -> list[RunResult]:
        """Slow failures, such as hangs, get fewer runs."""
        chosen: dict[str, Scope] = dict.fromkeys(tests, "test")
        took_s = sum(self.before.results[test].duration_s or 0 for test in tests)
        times = math.ceil(min(self.times, _RERUNS_S / max(took_s, 0.001))) if tests else 0
        return list(islice(self.executor.runs(version, chosen), times))

    def _runs(self, version: Version, times: int) -> list[RunResult]:
        return list(islice(self.executor.runs(version, None), times))
