"""What an edit does to the tests: seen in a forked process, in ordinary runs, or in the suite."""

from collections.abc import Sequence
from contextlib import suppress

from faultlens.cases.models import Case
from faultlens.core.errors import CannotRunError
from faultlens.core.stacks.signature import TIMEOUT
from faultlens.execution.clone import Version
from faultlens.execution.executor import TestExecutor
from faultlens.execution.results import RunResult
from faultlens.execution.screening import CoveringTests, Screened, ScreenedEdit, Screening
from faultlens.repair.patch import edits
from faultlens.repair.patch.candidates import Candidate
from faultlens.repair.patch.covering_tests import LineCoverage
from faultlens.reproduce.targets import failing_members
from faultlens.reproduce.test_outcomes import TestOutcome, outcome_of, selection

# Of a case's failing tests, those that each edit is tried on. The chosen one must fix them all.
_TARGETS = 20
# Once an edit has fixed all that fails at its line, how many more are looked at, and how long.
_RIVALS, _RIVALS_S = 150, 2


class Tester:
    def __init__(self, executor: TestExecutor, case: Case, coverage: LineCoverage) -> None:
        self._executor, self._case, self._coverage = executor, case, coverage
        self._before = executor.run(executor.head, selection(case.targets))
        self._targets = sorted(case.targets, key=lambda t: self._seconds(t.test))[:_TARGETS]
        self.can_screen = self._before.can_screen and all(t.scope == "test" for t in case.targets)
        # Tests that an edit broke although they were not known to run its line.
        self._guards: list[str] = []

    def version(self, candidate: Candidate) -> Version:
        fix = candidate.fix
        splice = edits.Splice(candidate.path, fix.start, fix.end, fix.text.encode())
        version = edits.apply(self._executor.clone, self._executor.head, [splice])
        assert version
        return version

    def screen(self, batch: Sequence[Candidate], seconds: float, patience: float) -> list[Screened]:
        """Screens as many edits as there is time for.

        None at all if this project cannot be screened.
        """
        trials = [
            ScreenedEdit(c.path, c.fix.start, c.fix.end, c.fix.text, self._covering(c))
            for c in batch
        ]
        tests = [target.test for target in self._targets]
        hangs = self._targets[0].signature.type == TIMEOUT
        screening = Screening(trials, tests, hangs, seconds, patience, _RIVALS, _RIVALS_S)
        found = self._executor.screen(screening)
        self.can_screen = bool(found)
        return found

    def run(self, candidate: Candidate) -> Screened:
        """Tries an edit in ordinary runs, the failing tests first."""
        version, covering = self.version(candidate), self._covering(candidate)
        with suppress(CannotRunError):
            # Where some hang, an edit that does not fix them would be waited for in each.
            first = [t for t in self._targets[1:] if t.signature.type != TIMEOUT]
            tried = [self._targets[0], *first]
            quick = [t.test for t in tried if self._is_quick(t.test)]
            suite = self._executor.run_with_short_timeout(version, selection(tried), quick)
            outcomes = [outcome_of(suite, target) for target in tried]
            fixed = outcomes.count(TestOutcome.PASSED)
            if fixed == len(tried):
                return self._heard(version, covering, fixed)
            if set(outcomes) != {TestOutcome.NOT_RUN}:
                return Screened("failed", fixed)
        return Screened("invalid")

    def confirm(self, candidate: Candidate, seen: Screened) -> Screened:
        """Tries an edit on the whole suite. The gates ask for the same run, and are spared it."""
        executor, version = self._executor, self.version(candidate)
        if not self._fixes(executor.run(version, selection(self._case.targets))):
            return Screened("failed", seen.fixed)
        before, after = executor.run(executor.head, None), executor.run(version, None)
        lost = [test for test in before.having("passed") if not after.passes([test])]
        # A flaky test must not cost the fix, so one that is lost gets a second chance.
        again = executor.run(version, dict.fromkeys(lost, "test")) if lost else after
        if broken := [test for test in lost if test in again.results and not again.passes([test])]:
            self._guards += broken[:_TARGETS]
            return Screened("broke", seen.fixed)
        return seen

    def _heard(self, version: Version, covering: CoveringTests, fixed: int) -> Screened:
        tests = [*covering.passing, *covering.failing]
        if not tests:
            return Screened("survived", fixed)
        chosen = selection((), tests)
        suite = self._executor.run_with_short_timeout(version, chosen, tests)
        passed = set(suite.having("passed"))
        lost = [test for test in covering.passing if test in suite.results and test not in passed]
        # One that needs other tests before it fails here without the edit too.
        if lost and set(lost) & set(
            self._executor.run(self._executor.head, chosen).having("passed")
        ):
            return Screened("broke", fixed)
        kept, also = (len(passed.intersection(t)) for t in (covering.passing, covering.failing))
        return Screened("survived", fixed, kept, also, len(covering.failing) - also)

    def _fixes(self, suite: RunResult) -> bool:
        return all(
            outcome_of(suite, target) == TestOutcome.PASSED
            and not failing_members(self._case, self._executor, suite, target)
            for target in self._case.targets
        )

    def _covering(self, candidate: Candidate) -> CoveringTests:
        known = self._coverage.covering(candidate.path, candidate.run_as)
        return CoveringTests(tuple(dict.fromkeys([*self._guards, *known.passing])), known.failing)

    def _seconds(self, test: str) -> float:
        result = self._before.results.get(test)
        return (result and result.duration_s) or 0

    def _is_quick(self, test: str) -> bool:
        return self._seconds(test) < self._executor.workspace.settings.tests.hang_timeout_s / 4
