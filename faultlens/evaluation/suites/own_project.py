"""What the suites that search the user's own repository share."""

import re
from functools import cached_property

from faultlens.cases.model import Subject
from faultlens.errors import CannotRunError
from faultlens.evaluation.bugs import Bug, Files, Listing
from faultlens.execution.bench import Bench
from faultlens.execution.results import Result
from faultlens.workbench import Workbench


class OwnProject:
    searches = True

    def __init__(self, workbench: Workbench, subject: Subject) -> None:
        self._workbench, self._subject = workbench, subject
        self._repository = workbench.repository(subject)
        self._checkout = self._repository.root / subject.folder

    @cached_property
    def _bench(self) -> Bench:
        return self._workbench.bench(self._subject)

    def _passing(self, *, trace: bool = False) -> list[Result]:
        """A command that cannot pass must not be taken for a project without bugs."""
        suite = self._bench.run(self._bench.head, None, trace=trace)
        if passing := suite.having("passed"):
            return [suite.results[test] for test in passing]
        causes = filter(None, [suite.trouble, *(each.summary for each in suite.results.values())])
        none = "all are skipped" if suite.results else f"`{self._bench.runner.command}` ran none"
        raise CannotRunError(f"no test passes at HEAD: {next(causes, none)}")

    def _listing(self, key: str) -> Listing:
        project = re.sub(r"[^\w.-]+", "_", self._checkout.name, flags=re.ASCII).lstrip(".-")
        return Listing(f"{project}-{key}", project)

    def _bug(self, base: str, changes: Files, fix: Files) -> Bug:
        return Bug(
            self._repository.root,
            base,
            changes,
            fix,
            command=self._workbench.command_of(self._subject),
            checkout=self._checkout,
        )
