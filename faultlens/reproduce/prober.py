"""Tries a case's tests on old commits."""

from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import PurePosixPath

from faultlens.cases.bisection import Step
from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.reproduction import Target
from faultlens.core.progress import Progress
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import outline
from faultlens.core.text import short
from faultlens.execution.clone import ScratchClone, Version
from faultlens.execution.executor import TestExecutor
from faultlens.reproduce.boundary import Mark
from faultlens.reproduce.later_commits import last_name
from faultlens.reproduce.one_test import cut_down
from faultlens.reproduce.own_packages import OwnPackages
from faultlens.reproduce.ruling_out import check_of
from faultlens.reproduce.test_outcomes import TestOutcome, describe, outcome_of, selection, steady
from faultlens.store.rows.tests import FAILING


class Prober:
    def __init__(
        self,
        case: Case,
        executor: TestExecutor,
        packages: OwnPackages,
        progress: Progress,
        steps: list[Step],
        passed: set[str],
        *,
        todays_tests_only: bool = False,
    ) -> None:
        """It adds to `steps`, and to `passed` each test that it sees pass on some commit."""
        self._subject, self._executor, self._progress = case.subject, executor, progress
        self._packages = packages
        self._todays_tests_only = todays_tests_only
        self._targets, self._lead = case.targets, case.targets[0]
        self._tests = selection(case.targets)
        self._files = files_of_tests(case)
        self.steps, self._passed = steps, passed
        # The commits that have no such test, and those that ran it cut out of today's file.
        self._lacking: set[str] = set()
        self._cut_down: set[str] = set()
        # Those on which today's tests, all carried back, decided nothing.
        self._too_old: set[str] = set()
        self._marks: dict[str, Mark] = {}
        # What was run to decide each commit.
        self.versions = {executor.head.commit: packages.head}

    def mark(self, commit: str, *, is_check: bool = False) -> Mark:
        """Bad means the same signature. A test that is absent is carried back, and never good."""
        if commit not in self._marks:
            self._progress.doing(f"Bisecting: step {len(self.steps) + 1}, at {short(commit)}")
            own = self._executor.clone.version(commit)
            for files in self._versions_of(own):
                mark, detail, version = self._try(files)
                if mark != "skipped":
                    break
            self._marks[commit], self.versions[commit] = mark, version
            subject = self._executor.clone.git.describe(commit).subject
            detail += "" if files == own else ", with today's tests carried back"
            whose = "today's" if commit in self._packages.unmet else "its own"
            detail += f", with {whose} packages" * (version != files)
            public = self._subject.public(commit)
            self.steps.append(
                Step(commit=public, subject=subject, result=mark, detail=detail, is_check=is_check)
            )
        return self._marks[commit]

    def ran_its_own_tests(self, commit: str) -> bool:
        clone = self._executor.clone
        changed = clone.changed_paths(clone.version(commit), self.versions[commit])
        return not any(map(is_test_path, changed))

    def passes(self, version: Version) -> bool:
        return self._try(version)[0] == "good"

    def depends_on(self, commit: str, paths: Collection[str]) -> bool:
        """Whether a commit that was marked comes out otherwise without these files."""
        clone, version = self._executor.clone, self.versions[commit]
        gone = dict.fromkeys(clone.tree(version.tree).entries.keys() & paths)
        return bool(gone) and self._try(clone.with_files(version, gone))[0] != self._marks[commit]

    def functions_run(self, commit: str) -> dict[str, set[str]]:
        """By file their last names, at a commit that was marked. None are known without a trace."""
        version = self.versions[commit]
        tree = self._executor.clone.tree(version.tree)
        result = self._executor.run(version, self._tests, trace=True).results.get(self._lead.test)
        ran = result.lines.items() if result else ()
        symbols = {path: map(outline(path, tree.read(path)).at, lines) for path, lines in ran}
        return {path: set(map(last_name, filter(None, own))) for path, own in symbols.items()}

    def cannot_have_the_test(self, commit: str) -> bool:
        """Whether the commit has no such test, nor what today's needs in order to run."""
        return self.mark(commit) == "skipped" and commit in self._lacking

    def fails_with_the_tests_of(self, good: str, bad: str) -> bool:
        """False if `good` may pass only for what was cut from around the test."""
        if good not in self._cut_down or bad in self._cut_down:
            return True
        return self._try(self._with_one_test(self._executor.clone.version(bad)))[0] == "bad"

    def brought(self, targets: list[Target], good: str, bad: str, times: int) -> list[Target]:
        """The targets that `good` does not have, and that always fail at `bad`."""
        executor = self._executor
        _, before = self._packages.run(executor.clone.version(good))
        new = [target for target in targets if target.test not in before.results]
        runs = executor.runs(self._packages.run(executor.clone.version(bad))[0], self._tests)
        return new and steady(runs, new, TestOutcome.FAILED, times)

    def _versions_of(self, own: Version) -> Iterator[Version]:
        clone, head = self._executor.clone, self._executor.head
        if self._has_no_such_file(own):
            self._lacking.add(own.commit)
        elif not self._todays_tests_only:
            yield own
        # What lacks something that today's other tests need is unlikely to have had it earlier.
        repository = self._executor.workspace.project.repository
        is_too_old = not self._todays_tests_only and any(
            repository.is_ancestor(own.commit, commit) for commit in self._too_old
        )
        if not is_too_old:
            yield with_tests_of(clone, head, own)
            self._too_old.add(own.commit)
        # Today's fixtures, helpers and other tests may use what the product did not have yet.
        if not self._todays_tests_only or not self._marks or self._files_suffice:
            yield with_tests_of(clone, head, own, self._files)
            if self._one_test_suffices:
                self._cut_down.add(own.commit)
                yield self._with_one_test(own)
        if is_too_old:
            self._cut_down.discard(own.commit)
            yield with_tests_of(clone, head, own)

    def _has_no_such_file(self, own: Version) -> bool:
        """Whether the test is named after its file, and no folder of the commit has that."""
        files = [PurePosixPath(path) for path in self._files]
        names = {file.name for file in files if file.stem in self._lead.test}
        paths = self._executor.clone.tree(own.tree).entries
        return bool(names) and names.isdisjoint(path.rpartition("/")[2] for path in paths)

    @cached_property
    def _files_suffice(self) -> bool:
        """Whether the first commit, which has the fault, shows it with only the tests' own files.

        Where a helper is what became stricter, a commit would pass with its own.
        """
        clone, first = self._executor.clone, next(iter(self._marks))
        own = with_tests_of(clone, self._executor.head, clone.version(first), self._files)
        return first in self._cut_down or self._try(own)[0] == "bad"

    @cached_property
    def _one_test_suffices(self) -> bool:
        """Whether today's code fails as it did when the test is all that is left of its file."""
        head = self._executor.head
        alone = self._with_one_test(head)
        return alone != head and self._try(alone)[0] == "bad"

    def _with_one_test(self, own: Version) -> Version:
        """Other tests in the file may use what the commit did not have yet."""
        clone = self._executor.clone
        today = clone.tree(self._executor.head.tree)
        tests = " ".join(target.test for target in self._targets)
        files = {p: cut_down(p, today.read(p) or b"", tests) for p in self._files if p in today}
        return clone.with_contents(own, files) if files else own

    def _try(self, files: Version) -> tuple[Mark, str, Version]:
        """Also returns what was run: the files with their own packages."""
        version, suite = self._packages.run(files)
        self._passed |= {
            t.test for t in self._targets if outcome_of(suite, t) == TestOutcome.PASSED
        }
        # Its own tests ran as they should, or it has none of their files, and this is not one.
        tree = self._executor.clone.tree(version.tree)
        has_no_file = self._files and not any(path in tree for path in self._files)
        is_whole = (suite.is_empty or not suite.error) and not suite.having(*FAILING)
        if has_no_file or (is_whole and self._lead.test not in suite.results):
            self._lacking.add(version.commit)
        match outcome_of(suite, self._lead):
            case TestOutcome.PASSED:
                return "good", "it passes", version
            case TestOutcome.FAILED:
                return "bad", "it fails the same way", version
            case _:
                unmet = self._packages.unmet.get(files.commit)
                stopped = not suite.results and not suite.is_empty and suite.error
                return "skipped", str(unmet or stopped or describe(suite, self._lead)), version


def bisected_versions(ctx: Context, case: Case) -> tuple[Version, Version] | None:
    """The last good and the first bad commit, with the packages and tests that they were run with.

    None if they do not come out as they did in the bisection.
    """
    if not case.bisection or not (good := case.bisection.good) or not (bad := case.bisection.bad):
        return None
    executor, packages = ctx.executor_for(case), OwnPackages(ctx, case, check_of(ctx, case))
    for only in (False, True):
        prober = Prober(case, executor, packages, Progress(), [], set(), todays_tests_only=only)
        if (prober.mark(bad), prober.mark(good)) == ("bad", "good"):
            return prober.versions[good], prober.versions[bad]
    return None


def files_of_tests(case: Case) -> set[str]:
    named = {failure.path or (failure.test or "").partition("::")[0] for failure in case.failures}
    return set(filter(is_test_path, named))


def with_tests_of(
    clone: ScratchClone, newer: Version, older: Version, only: Collection[str] | None = None
) -> Version:
    """The older version, with the newer one's tests laid over it: all, or `only` these files."""
    then, now = clone.tree(older.tree).entries, clone.tree(newer.tree).entries
    paths = filter(is_test_path, now if only is None else now.keys() & only)
    changed = {path: now[path] for path in paths if then.get(path) != now[path]}
    return clone.with_files(older, changed) if changed else older
