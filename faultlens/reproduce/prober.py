"""Tries a case's tests on old commits."""

from collections.abc import Collection, Iterator

from faultlens.cases.models import Case, Step
from faultlens.core.errors import CannotRunError
from faultlens.core.progress import Progress
from faultlens.core.source.roles import is_test_path
from faultlens.core.text import short
from faultlens.execution.clone import ScratchClone, Version
from faultlens.execution.executor import TestExecutor
from faultlens.reproduce.boundary import Mark
from faultlens.reproduce.test_outcomes import TestOutcome, describe, outcome_of, selection


class Prober:
    def __init__(
        self,
        case: Case,
        executor: TestExecutor,
        progress: Progress,
        steps: list[Step],
        passed: set[str],
        *,
        todays_tests_only: bool = False,
    ) -> None:
        """It adds to `steps`, and to `passed` each test that it sees pass on some commit."""
        self._subject, self._executor, self._progress = case.subject, executor, progress
        self._todays_tests_only = todays_tests_only
        self._targets, self._lead = case.targets, case.targets[0]
        self._tests = selection(case.targets)
        self._files = files_of_tests(case)
        self._files_suffice = False
        self._steps, self._passed = steps, passed
        self._marks: dict[str, Mark] = {}
        # What was run to decide each commit.
        self.versions = {executor.head.commit: executor.head}

    def mark(self, commit: str, *, is_check: bool = False) -> Mark:
        """Bad means the same signature. A test that is absent is carried back, and never good."""
        if commit not in self._marks:
            self._progress.doing(f"Bisecting: step {len(self._steps) + 1}, at {short(commit)}")
            own = self._executor.clone.version(commit)
            for version in self._versions_of(own):
                mark, detail = self._try(version)
                if mark != "skipped":
                    break
            self._marks[commit], self.versions[commit] = mark, version
            subject = self._executor.clone.git.describe(commit).subject
            detail += "" if version == own else ", with today's tests carried back"
            public = self._subject.public(commit)
            self._steps.append(
                Step(commit=public, subject=subject, result=mark, detail=detail, is_check=is_check)
            )
        return self._marks[commit]

    def ran_its_own_tests(self, commit: str) -> bool:
        return self.versions[commit] == self._executor.clone.version(commit)

    def _versions_of(self, own: Version) -> Iterator[Version]:
        if not self._todays_tests_only:
            yield own
        yield with_tests_of(self._executor.clone, self._executor.head, own)
        # Today's fixtures and helpers may import what the product did not have yet. But where they
        # are what became stricter, a commit would pass with its own and be taken for good. So the
        # first commit, which is known to have the fault, must show it without them.
        if not self._todays_tests_only or not self._marks or self._files_suffice:
            self._files_suffice = True
            yield with_tests_of(self._executor.clone, self._executor.head, own, self._files)

    def _try(self, version: Version) -> tuple[Mark, str]:
        try:
            suite = self._executor.run(version, self._tests)
        except CannotRunError as error:
            return "skipped", str(error)
        self._passed |= {
            t.test for t in self._targets if outcome_of(suite, t) == TestOutcome.PASSED
        }
        match outcome_of(suite, self._lead):
            case TestOutcome.PASSED:
                return "good", "it passes"
            case TestOutcome.FAILED:
                return "bad", "it fails the same way"
            case _:
                return "skipped", describe(suite, self._lead)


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
