"""What an edit does to the tests: seen in a forked process, in ordinary runs, or in the suite."""

from collections.abc import Sequence
from contextlib import suppress

from faultlens.cases.model import Case
from faultlens.errors import CannotRunError
from faultlens.execution.bench import Bench
from faultlens.execution.clone import Version
from faultlens.execution.results import Suite
from faultlens.execution.screening import Screened, Screening, Trial, Witnesses
from faultlens.patch import edits
from faultlens.patch.candidates import Candidate
from faultlens.patch.witnesses import Coverage
from faultlens.reproduce.sightings import Sighting, selection, sight
from faultlens.reproduce.targets import failing_members
from faultlens.stacks.signature import TIMEOUT

# Of a case's failing tests, those that each edit is tried on. The chosen one must mend them all.
_TARGETS = 20
# Once an edit has mended all that fails at its line, how many more are looked at, and how long.
_RIVALS, _RIVALS_S = 150, 2


class Tester:
    def __init__(self, bench: Bench, case: Case, coverage: Coverage) -> None:
        self._bench, self._case, self._coverage = bench, case, coverage
        self._before = bench.run(bench.head, selection(case.targets))
        self._targets = sorted(case.targets, key=lambda t: self._seconds(t.test))[:_TARGETS]
        self.can_screen = self._before.can_screen and all(t.scope == "test" for t in case.targets)
        # Tests that an edit broke although they were not known to run its line.
        self._guards: list[str] = []

    def version(self, candidate: Candidate) -> Version:
        fix = candidate.fix
        splice = edits.Splice(candidate.path, fix.start, fix.end, fix.text.encode())
        version = edits.apply(self._bench.clone, self._bench.head, [splice])
        assert version
        return version

    def screen(self, batch: Sequence[Candidate], seconds: float, patience: float) -> list[Screened]:
        """As many as there was time for. None at all if this project cannot be screened."""
        trials = [
            Trial(c.path, c.fix.start, c.fix.end, c.fix.text, self._witnesses(c)) for c in batch
        ]
        tests = [target.test for target in self._targets]
        hangs = self._targets[0].signature.type == TIMEOUT
        screening = Screening(trials, tests, hangs, seconds, patience, _RIVALS, _RIVALS_S)
        found = self._bench.screen(screening)
        self.can_screen = bool(found)
        return found

    def run(self, candidate: Candidate) -> Screened:
        """In ordinary runs, the failing tests first."""
        version, witnesses = self.version(candidate), self._witnesses(candidate)
        with suppress(CannotRunError):
            # Where some hang, an edit that does not mend them would be waited for in each.
            first = [t for t in self._targets[1:] if t.signature.type != TIMEOUT]
            tried = [self._targets[0], *first]
            quick = [t.test for t in tried if self._is_quick(t.test)]
            suite = self._bench.glance(version, selection(tried), quick)
            sightings = [sight(suite, target) for target in tried]
            mended = sightings.count(Sighting.PASSED)
            if mended == len(tried):
                return self._heard(version, witnesses, mended)
            if set(sightings) != {Sighting.NOT_RUN}:
                return Screened("failed", mended)
        return Screened("invalid")

    def confirm(self, candidate: Candidate, seen: Screened) -> Screened:
        """In the whole suite. The gates ask for the same run, and are spared it."""
        bench, version = self._bench, self.version(candidate)
        if not self._mends(bench.run(version, selection(self._case.targets))):
            return Screened("failed", seen.mended)
        before, after = bench.run(bench.head, None), bench.run(version, None)
        lost = [test for test in before.having("passed") if not after.passes([test])]
        # A flaky test must not cost the fix, so one that is lost gets a second chance.
        again = bench.run(version, dict.fromkeys(lost, "test")) if lost else after
        if broken := [test for test in lost if test in again.results and not again.passes([test])]:
            self._guards += broken[:_TARGETS]
            return Screened("broke", seen.mended)
        return seen

    def _heard(self, version: Version, witnesses: Witnesses, mended: int) -> Screened:
        tests = [*witnesses.passing, *witnesses.failing]
        if not tests:
            return Screened("survived", mended)
        chosen = selection((), tests)
        suite = self._bench.glance(version, chosen, tests)
        passed = set(suite.having("passed"))
        lost = [test for test in witnesses.passing if test in suite.results and test not in passed]
        # One that needs other tests before it fails here without the edit too.
        if lost and set(lost) & set(self._bench.run(self._bench.head, chosen).having("passed")):
            return Screened("broke", mended)
        kept, also = (len(passed.intersection(t)) for t in (witnesses.passing, witnesses.failing))
        return Screened("survived", mended, kept, also, len(witnesses.failing) - also)

    def _mends(self, suite: Suite) -> bool:
        return all(
            sight(suite, target) == Sighting.PASSED
            and not failing_members(self._case, self._bench, suite, target)
            for target in self._case.targets
        )

    def _witnesses(self, candidate: Candidate) -> Witnesses:
        known = self._coverage.witnesses(candidate.path, candidate.run_as)
        return Witnesses(tuple(dict.fromkeys([*self._guards, *known.passing])), known.failing)

    def _seconds(self, test: str) -> float:
        result = self._before.results.get(test)
        return (result and result.duration_s) or 0

    def _is_quick(self, test: str) -> bool:
        return self._seconds(test) < self._bench.workspace.settings.tests.hang_timeout_s / 4
