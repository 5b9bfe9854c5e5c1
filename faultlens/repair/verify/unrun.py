"""The tests that could have shown a patch to be wrong, and that could not run here."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from faultlens.core.source.packages import Package
from faultlens.core.text import count, some
from faultlens.execution.results import RunResult, TestResult
from faultlens.repair.verify.context import GateContext
from faultlens.store.redaction.redactor import PLACEHOLDER

_PARAMETERS = re.compile(r"[\[(].*", re.DOTALL)
_GOOD = ("passed", "flaky")


@dataclass(frozen=True)
class Reported:
    """A test as the evidence has it."""

    test_name: str
    outcome: str
    classname: str | None
    name: str | None
    path: str | None

    @property
    def title(self) -> str:
        return self.name or self.test_name


class Namesakes:
    """Finds the results that a reported test stands for, however its reporter names it."""

    def __init__(self, results: Iterable[TestResult]) -> None:
        self._by_name: defaultdict[tuple[str, ...], list[TestResult]] = defaultdict(list)
        for result in results:
            words = _words(result.test)
            # A report's name may have any number of the enclosing groups' titles in front.
            ends = {words[start:] for start in range(len(words))}
            for name in {*ends, _words(result.name or result.test)}:
                self._by_name[name].append(result)

    def of(self, test: Reported) -> list[TestResult]:
        found = [r for r in self._by_name.get(_words(test.title), ()) if _same_place(test, r)]
        exact = [r for r in found if r.test == test.test_name]
        return exact or [r for r in found if r.name == test.name] or found


class Unrun:
    def __init__(
        self, context: GateContext, suites: list[RunResult], excused: Collection[str]
    ) -> None:
        """`suites` ran with the patch. The `excused` tests are accounted for by other means."""
        self._context, self._excused = context, excused
        self._results = [result for suite in suites for result in suite.results.values()]
        self._here = Namesakes(self._results)

    def of_the_evidence(self) -> Iterator[str]:
        """Sentences that name the tests which passed in the evidence, and not here."""
        fates = defaultdict(list)
        for test in self._reported:
            if test.outcome in _GOOD and (fate := self._fate(test)) and self._matters(test):
                fates[fate].append(test.test_name)
        for fate, tests in fates.items():
            number = count(len(tests), "test")
            yield f"{number} passed in the evidence, and {fate}: {some(tests, 10)}"

    def idle(self, before: RunResult, after: RunResult) -> list[TestResult]:
        """The tests of affected code that skip or fail both times, and did not in the evidence."""
        good = set(before.having(*_GOOD))
        return [
            result
            for test, result in after.results.items()
            if result.outcome not in _GOOD and test not in self._excused
            if test not in good and not self._is_as_reported(result)
            if self._is_affected([result.path] if result.path else [])
        ]

    @cached_property
    def _reported(self) -> list[Reported]:
        """Empty for a run of our own, which shows nothing of what the user's shell would do."""
        ctx, run_id = self._context.ctx, self._context.case.run_id
        if ctx.is_own_run(run_id):
            return []
        return [Reported(**row) for row in ctx.store.warehouse.rows("run_tests", run_id=run_id)]

    @cached_property
    def _bad_in_the_evidence(self) -> set[tuple[str, str | None, bool]]:
        return {
            (result.test, result.path, test.outcome == "skipped")
            for test in self._reported
            if test.outcome not in _GOOD
            for result in self._here.of(test)
        }

    def _is_as_reported(self, result: TestResult) -> bool:
        return (result.test, result.path, result.outcome == "skipped") in self._bad_in_the_evidence

    def _fate(self, test: Reported) -> str | None:
        if not (results := self._here.of(test)):
            return None if self._has_stand_in(test) else "did not run here"
        # Of two tests with one name, only one may have passed in the evidence.
        left = [r for r in results if r.outcome not in _GOOD and r.test not in self._excused]
        if not left or (len(left) < len(results) and all(map(self._is_as_reported, left))):
            return None
        return "failed here without the patch too" if left[0].failed else "skipped here"

    def _has_stand_in(self, test: Reported) -> bool:
        """Ids may hold a time or a random value. Then as many cases of its function must pass."""
        if self._succeeded.of(test):
            return True
        kind = _function(test.title)
        moves = self._context.moves.files
        moved = [moves[file] for file in self._files_of(test) if file in moves] if moves else []
        here = [r for r in self._passing.get(kind, ()) if _same_place(test, r) or r.path in moved]
        return len(here) >= self._reported_cases[kind, test.classname]

    @cached_property
    def _succeeded(self) -> Namesakes:
        context = self._context
        before = context.executor.run(context.executor.head, None).results
        return Namesakes(before[test] for test in context.successors)

    @cached_property
    def _passing(self) -> dict[str, list[TestResult]]:
        found = defaultdict(list)
        for result in self._results:
            if result.outcome in _GOOD:
                found[_function(result.name or result.test)].append(result)
        return found

    @cached_property
    def _reported_cases(self) -> dict[tuple[str, str | None], int]:
        found: defaultdict[tuple[str, str | None], int] = defaultdict(int)
        for test in self._reported:
            found[_function(test.title), test.classname] += test.outcome in _GOOD
        return found

    def _matters(self, test: Reported) -> bool:
        return self._is_affected(self._files_of(test))

    def _is_affected(self, files: list[str]) -> bool:
        """A test that cannot be placed is not shown to be unrelated."""
        others = self._context.others
        owners = [others.packages.owner(file) for file in files]
        return not owners or any(not owner or owner in others.affected for owner in owners)

    def _files_of(self, test: Reported) -> list[str]:
        """The files that may define it."""
        for path in filter(None, [test.path, test.classname]):
            files = [file for file in self._sources if f"/{file}".endswith(f"/{path}")]
            if files:
                return files
            if (owner := self._context.others.packages.owner(path)) and (
                path == test.path or "/" in path
            ):
                # Its folder is not known, so any package of its language may hold it.
                return self._of_ecosystem(owner) or [path]
        name = set(_words(_PARAMETERS.sub("", test.title).partition("/")[0]))
        files = [file for file, words in self._sources.items() if name and name <= words]
        group = set(_words(test.classname or "")[-1:])
        return [file for file in files if group <= self._sources[file]] or files

    def _of_ecosystem(self, package: Package) -> list[str]:
        owner = self._context.others.packages.owner
        return [f for f in self._sources if (p := owner(f)) and p.ecosystem == package.ecosystem]

    @cached_property
    def _sources(self) -> dict[str, set[str]]:
        """The words of each file of tests, those of its path included."""
        executor, packages = self._context.executor, self._context.others.packages
        tree = executor.clone.tree(executor.head.tree)
        files = [file for package in packages for file in packages.test_files(package)]
        tree.prefetch(files)
        return {file: set(_words(f"{file}\n{tree.text(file)}")) for file in files}


def _words(name: str) -> tuple[str, ...]:
    # Evidence from a bundle was redacted with another key, so its placeholders differ from ours.
    return tuple(re.findall(r"\w+", PLACEHOLDER.sub("", name)))


def _function(name: str) -> str:
    return re.sub(r"(?<![A-Za-z_])\d+", "", _PARAMETERS.sub("", name))


def _same_place(test: Reported, result: TestResult) -> bool:
    """A report made in another folder, or with a prefix, differs in how its names start."""
    if test.path and result.path:
        shorter, longer = sorted([f"/{result.path}", f"/{test.path}"], key=len)
        if not longer.endswith(shorter) and test.classname != result.classname:
            return False
    theirs, ours = set(_words(test.classname or "")), set(_words(result.classname or ""))
    return theirs <= _known_by(result) or (bool(ours) and ours <= theirs)


def _known_by(result: TestResult) -> set[str]:
    # node:test reports every test with the class "test".
    return {"test", *_words(f"{result.path or ''} {result.classname or ''} {result.test}")}
