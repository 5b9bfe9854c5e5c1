"""The fixes in the user's own history, and for a regression the commit that brought it in."""

import dataclasses
import re
from collections.abc import Iterator
from functools import cached_property

from faultlens.cases.context import Context
from faultlens.cases.models import Subject
from faultlens.cases.reproduction import Target
from faultlens.core.errors import CannotRunError
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import is_source
from faultlens.core.text import short
from faultlens.evaluation.bugs import Bug, BugListing, NoBugError
from faultlens.evaluation.find_culprit import find_regression
from faultlens.evaluation.mirrors import tests_and_fix
from faultlens.evaluation.suites.own_project import OwnProject
from faultlens.execution.clone import Version
from faultlens.ingest.git_history.commits import Logged, read_commits
from faultlens.reproduce.prober import with_tests_of
from faultlens.reproduce.test_outcomes import TestOutcome, outcome_of, selection

_REGRESSION = re.compile(r"\bregress", re.IGNORECASE)
# Words for putting something back, or the id of the commit that is to blame.
_UNDOING = re.compile(
    r"\b(revert|restor|re-?add|reintroduc|broke|introduced|backwards?.compat"
    r"|(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}\b)",
    re.IGNORECASE,
)
_FIX = re.compile(r"\b(fix|bug|crash|correct|incorrect|wrong|resolv|repair)", re.IGNORECASE)


class OwnFixes(OwnProject):
    name = "history"

    def __init__(self, ctx: Context, subject: Subject, *, regressions_only: bool) -> None:
        super().__init__(ctx, subject)
        self._regressions_only = regressions_only
        self._has_passed = False

    def listings(self) -> Iterator[BugListing]:
        return iter(self._candidates)

    def bug(self, listing: BugListing) -> Bug:
        logged = self._candidates[listing]
        commit, parent = logged.commit.sha, logged.commit.parents
        self._ctx.progress.doing(f"Trying the tests of {short(commit)} on older commits")
        changes, fix = tests_and_fix(self._repository, parent, commit)
        tests = [path for path, content in changes.items() if content and is_source(path)]
        clone = self._executor.clone
        fixed = clone.version(commit)
        buggy = with_tests_of(clone, fixed, clone.version(parent))
        why = "none of its tests fails before it and passes with it"
        try:
            targets = self._fixed_tests(buggy, fixed, tests)
        except CannotRunError as error:
            targets, why = [], str(error)
        if not targets:
            self._has_passed = self._has_passed or bool(self._passing())
            raise NoBugError(why)
        bug = dataclasses.replace(self._bug(parent, changes, fix), tests=self._relative(tests))
        try:
            regression = find_regression(self._executor, buggy, targets)
        except NoBugError:
            # The tests of a new feature fail on its parent too.
            if self._regressions_only or not _FIX.search(_message(logged)):
                raise
            return bug
        return dataclasses.replace(
            bug, good=regression.good, culprit=regression.culprit, regressed=regression.tests
        )

    @cached_property
    def _candidates(self) -> dict[BugListing, Logged]:
        """Likely regressions, then other fixes, then the rest; the newest of each first."""
        depth = self._ctx.settings.history.depth
        commits = self._repository.ancestors(self._subject.commit, depth, "--no-merges")
        # A fix that was picked onto another branch keeps its author's date and its subject.
        distinct = {
            (logged.commit.authored_ns, logged.commit.subject): logged
            for logged in read_commits(self._repository, commits)
            if logged.commit.parents and self._changes_code_and_tests(logged)
        }
        # The word is often in the change log or beside the new test, and not in the message.
        pickaxe = ("log", "--no-walk", "--stdin", "--format=%H", "--no-textconv", "-i", "-Gregress")
        listed = "".join(f"{logged.commit.sha}\n" for logged in distinct.values()).encode()
        noted = self._repository.git.attempt(*pickaxe, stdin=listed).stdout.decode().split()

        def likelihood(logged: Logged) -> tuple[bool, ...]:
            message = _message(logged)
            is_called_so = logged.commit.sha in noted or _REGRESSION.search(message)
            return bool(is_called_so), bool(_UNDOING.search(message)), bool(_FIX.search(message))

        ordered = sorted(distinct.values(), key=likelihood, reverse=True)
        return {self._listing(short(logged.commit.sha)): logged for logged in ordered}

    def _changes_code_and_tests(self, logged: Logged) -> bool:
        changes = logged.changes or []
        code = [c for c in changes if c.status == "modified" and not is_test_path(c.path)]
        tests = [c.path for c in changes if c.status != "deleted" and is_test_path(c.path)]
        return any(is_source(change.path) for change in code) and bool(self._relative(tests))

    def _relative(self, paths: list[str]) -> list[str]:
        """The files in the project's folder, as they are named from there."""
        prefix = f"{self._subject.folder}/".removeprefix("./")
        return [path.removeprefix(prefix) for path in paths if path.startswith(prefix)]

    def _fixed_tests(self, buggy: Version, fixed: Version, files: list[str]) -> list[Target]:
        """The tests that fail on one version and pass on the other."""
        before = self._executor.run(buggy, dict.fromkeys([*files, *self._relative(files)], "file"))
        if not before.results:
            # Only data or helpers changed, or this runner does not name tests by their files.
            before = self._executor.run(buggy, None)
        failing = [
            Target(test=test, scope=result.scope, reported_as=test, signature=result.signature)
            for test, result in before.results.items()
            if result.failed and result.signature
        ]
        if not before.results and before.error:
            raise CannotRunError(before.error)
        self._has_passed |= bool(before.having("passed"))
        if not failing:
            paths = {result.path for result in before.results.values()} - {None}
            if paths and paths.isdisjoint(files):
                raise CannotRunError("the test command runs no test in the files that it changes")
            return []
        after = self._executor.run(fixed, selection(failing))
        return [target for target in failing if outcome_of(after, target) == TestOutcome.PASSED]


def _message(logged: Logged) -> str:
    return f"{logged.commit.subject}\n{logged.commit.body}"
