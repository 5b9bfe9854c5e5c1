"""What the suites that search the user's own repository share."""

import re
from functools import cached_property

from faultlens.cases.context import Context
from faultlens.cases.models import Subject
from faultlens.core.errors import CannotRunError
from faultlens.evaluation.bugs import Bug, BugListing, Files
from faultlens.execution.executor import TestExecutor
from faultlens.execution.results import TestResult


class OwnProject:
    searches = True

    def __init__(self, ctx: Context, subject: Subject) -> None:
        self._ctx, self._subject = ctx, subject
        self._repository = ctx.repository(subject)
        self._checkout = self._repository.root / subject.folder

    @cached_property
    def _executor(self) -> TestExecutor:
        return self._ctx.executor(self._subject)

    def _passing(self, *, trace: bool = False) -> list[TestResult]:
        """A command that cannot pass must not be taken for a project without bugs."""
        suite = self._executor.run(self._executor.head, None, trace=trace)
        if passing := suite.having("passed"):
            return [suite.results[test] for test in passing]
        causes = filter(None, suite.complaints)
        none = "all are skipped" if suite.results else f"`{self._executor.runner.command}` ran none"
        raise CannotRunError(f"no test passes at HEAD: {next(causes, none)}")

    def _listing(self, key: str) -> BugListing:
        project = re.sub(r"[^\w.-]+", "_", self._checkout.name, flags=re.ASCII).lstrip(".-")
        return BugListing(f"{project}-{key}", project)

    def _bug(self, base: str, changes: Files, fix: Files) -> Bug:
        return Bug(
            self._repository.root,
            base,
            changes,
            fix,
            command=self._ctx.command_of(self._subject),
            checkout=self._checkout,
        )
