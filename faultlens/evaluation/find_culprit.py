"""Finds the commit that broke a fix's tests, by running them and by nothing else.

Blame or our own suspect commits would find just the culprits that the product finds easily.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice

from faultlens.cases.reproduction import Target
from faultlens.core.errors import CannotRunError
from faultlens.core.source.roles import is_test_path
from faultlens.core.text import short
from faultlens.evaluation.bisecting import git_bisect
from faultlens.evaluation.bugs import NoBugError
from faultlens.execution.clone import Version
from faultlens.execution.executor import TestExecutor
from faultlens.reproduce.boundary import Mark
from faultlens.reproduce.prober import with_tests_of
from faultlens.reproduce.test_outcomes import TestOutcome, outcome_of, selection

# Most fixes fix what never worked, so the search must reach the far end in few runs.
_FIRST_LEAP, _STRIDE = 16, 4
# How often it halves its way back from a commit that is too old for the tests to run.
_RETREATS = 2
_MARKS: dict[frozenset[TestOutcome], Mark] = {
    frozenset([TestOutcome.PASSED]): "good",
    frozenset([TestOutcome.FAILED]): "bad",
}


@dataclass(frozen=True)
class Regression:
    # The first passing ancestor that was met, which may be far older than the culprit.
    good: str
    culprit: str
    tests: list[str]


def find_regression(
    executor: TestExecutor, buggy: Version, targets: Sequence[Target]
) -> Regression:
    """A good commit and the culprit. Raises `NoBugError`, which says how far the search came."""
    return _RegressionSearch(executor, buggy, targets).run()


class _RegressionSearch:
    def __init__(self, executor: TestExecutor, buggy: Version, targets: Sequence[Target]) -> None:
        self._executor, self._buggy, self._targets = executor, buggy, targets
        self._repository = executor.workspace.project.repository
        self._tests = selection(targets)
        self._carried = cache(self._carry)

    def run(self) -> Regression:
        good = self._gallop()
        if not self._runs_the_product(good):
            raise NoBugError(f"its tests pass at {short(good)}, but run none of the product there")
        culprit, _ = git_bisect(self._repository, good, self._buggy.commit, self._mark)
        parents = self._repository.parents(culprit) if culprit else []
        # Bisection infers that the parent passes. A second run of each side also shows up a flake.
        if culprit and parents and self._is(parents[0], "good") and self._is(culprit, "bad"):
            return Regression(good, culprit, [target.test for target in self._targets])
        raise NoBugError(
            f"its tests pass at {short(good)}, but no one commit was seen to break them"
        )

    def _gallop(self) -> str:
        limit = self._executor.workspace.settings.search.max_commits
        commits = self._repository.ancestors(self._buggy.commit, limit + 1, "--first-parent")
        bad, too_old, retreats = 0, None, 0
        while retreats <= _RETREATS:
            ahead = min(bad * _STRIDE or _FIRST_LEAP, len(commits) - 1)
            position = (bad + too_old) // 2 if too_old else ahead
            if position == bad:
                break
            seen = self._outcomes(commits[position])
            if seen[0] == TestOutcome.PASSED:
                # A fix often tests a case that never worked beside the one that it restores.
                pairs = zip(self._targets, seen, strict=True)
                self._targets = [target for target, found in pairs if found == TestOutcome.PASSED]
                return commits[position]
            if seen[0] == TestOutcome.FAILED:
                bad = position
            else:
                too_old = position
            retreats += too_old is not None
        raise NoBugError(f"its tests fail as far back as they run, to {short(commits[bad])}")

    def _carry(self, commit: str) -> Version:
        """The fix's own test files, and if those do not run there, all the others too."""
        clone, lead = self._executor.clone, self._targets[0]
        own = clone.version(commit)
        files = clone.changed_paths(clone.version(self._buggy.commit), self._buggy)
        few = with_tests_of(clone, self._buggy, own, files)
        result = self._executor.run(few, self._tests).results.get(lead.test)
        # A fixture that is missing is an error, and not a failure.
        is_enough = result and (result.outcome != "errored" or result.signature == lead.signature)
        return few if is_enough else with_tests_of(clone, self._buggy, own)

    def _outcomes(self, commit: str, run: int = 0) -> list[TestOutcome]:
        try:
            runs = self._executor.runs(self._carried(commit), self._tests)
            suite = next(islice(runs, run, None))
        except CannotRunError:
            return [TestOutcome.NOT_RUN]
        return [outcome_of(suite, target) for target in self._targets]

    def _mark(self, commit: str, run: int = 0) -> Mark:
        """Good when all the tests ran and passed, and bad when all fail as they do at the end."""
        return _MARKS.get(frozenset(self._outcomes(commit, run)), "skipped")

    def _is(self, commit: str, mark: Mark) -> bool:
        return all(self._mark(commit, run) == mark for run in range(2))

    def _runs_the_product(self, commit: str) -> bool:
        """Whether the tests execute any product code.

        A test also passes when it returns early, or tests a copy that is installed elsewhere.
        """

        def reaches(version: Version) -> bool:
            suite = self._executor.run(version, self._tests, trace=True)
            paths = (path for result in suite.results.values() for path in result.lines)
            return not all(map(is_test_path, paths))

        # Some runners record no lines, and some tests run the product in another process.
        return reaches(self._carried(commit)) or not reaches(self._buggy)
