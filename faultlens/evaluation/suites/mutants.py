"""Faults of one token, seeded on lines that the user's own tests run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from more_itertools import roundrobin

from faultlens.cases.context import Context
from faultlens.cases.models import Subject
from faultlens.core.errors import CannotRunError
from faultlens.core.git.repository import TreeEntry
from faultlens.core.hashing import digest
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.swaps import Swap, swaps
from faultlens.core.source.symbols import is_source, outline
from faultlens.core.stacks.signature import TIMEOUT
from faultlens.evaluation.bugs import Bug, BugListing, NoBugError
from faultlens.evaluation.suites.own_project import OwnProject
from faultlens.execution.clone import Version
from faultlens.execution.results import TestResult
from faultlens.execution.runners.protocol import RunSpec, Selection

# Tried before the others, so that a fault that hangs every test is not waited for in each.
_FIRST_TESTS = 2


@dataclass(frozen=True)
class _Mutant:
    path: str
    swap: Swap
    # The passing tests that run its line.
    tests: Sequence[TestResult]


class Mutants(OwnProject):
    name = "mutants"

    def __init__(self, ctx: Context, subject: Subject, seed: int) -> None:
        super().__init__(ctx, subject)
        self._seed = seed
        self._tree = self._repository.tree(subject.commit)

    def listings(self) -> Iterator[BugListing]:
        return iter(self._mutants)

    def bug(self, listing: BugListing) -> Bug:
        mutant = self._mutants[listing]
        original = self._tree.read(mutant.path) or b""
        mutated = mutant.swap.applied_to(original)
        clone = self._executor.clone
        entry = TreeEntry(self._tree.entries[mutant.path].mode, clone.store(mutated))
        version = clone.with_files(self._executor.head, {mutant.path: entry})
        batches = (mutant.tests[:_FIRST_TESTS], mutant.tests[_FIRST_TESTS:])
        if not sum(self._failures(version, tests) for tests in batches if tests):
            raise NoBugError("no test that runs its line fails")
        return self._bug(self._subject.commit, {mutant.path: mutated}, {mutant.path: original})

    def _failures(self, version: Version, tests: Sequence[TestResult]) -> int:
        """How many tests fail on a mutant, or 0 if it does not compile or load."""
        short_limit = self._ctx.settings.tests.hang_timeout_s
        quick = [test.test for test in tests if (test.duration_s or 0) < short_limit / 4]
        spec = RunSpec({test.test: "test" for test in tests}, hung=quick)
        results = self._executor.runner.run(version, spec).results.values()
        if any(result.signature and result.signature.type == TIMEOUT for result in results):
            raise NoBugError("it makes a test hang")
        return sum(result.failed and result.scope == "test" for result in results)

    @cached_property
    def _mutants(self) -> dict[BugListing, _Mutant]:
        """The mutants in round-robin order of files, and within a file of its functions."""
        covered = self._covered()
        self._tree.prefetch(covered)
        files = sorted(covered, key=self._lot)
        mutants = roundrobin(*(self._of_file(path, covered[path]) for path in files))
        commit = self._subject.commit
        return {self._listing(digest(commit, m.path, m.swap, length=10)): m for m in mutants}

    def _of_file(self, path: str, tests: dict[int, list[TestResult]]) -> Iterator[_Mutant]:
        content = self._tree.read(path) or b""
        # One for each token, or comparisons and numbers would crowd out the rest.
        possible = sorted(swaps(path, content), key=lambda swap: self._lot(path, swap))
        by_token = {swap.start: swap for swap in possible if swap.line in tests}
        by_symbol = defaultdict(list)
        for swap in sorted(by_token.values(), key=lambda swap: self._lot(path, swap.start)):
            symbol = outline(path, content).at(swap.line)
            by_symbol[symbol and symbol.name].append(_Mutant(path, swap, tests[swap.line]))
        names = sorted(by_symbol, key=lambda name: self._lot(path, name))
        return roundrobin(*(by_symbol[name] for name in names))

    def _covered(self) -> dict[str, dict[int, list[TestResult]]]:
        self._ctx.progress.doing("Finding the lines that the tests run")
        passing = self._passing(trace=True)
        if not any(result.lines for result in passing):
            # Runners that need a second run for lines spare a green suite that, unless asked.
            asked: Selection = {result.test: "test" for result in passing}
            passing = list(
                self._executor.run(self._executor.head, asked, trace=True).results.values()
            )
        covered: dict[str, dict[int, list[TestResult]]] = defaultdict(lambda: defaultdict(list))
        for result in passing:
            for path, lines in result.lines.items():
                for line in lines if is_source(path) and not is_test_path(path) else ():
                    covered[path][line].append(result)
        if not covered:
            raise CannotRunError(
                f"`{self._executor.runner.command}` was seen to run no line of the product, so "
                "there is nowhere to seed a fault"
            )
        return covered

    def _lot(self, *what: object) -> str:
        """A seeded order in which no item's place depends on which others there are."""
        return digest(self._seed, *what)
