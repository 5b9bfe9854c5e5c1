"""What every stage works with: the store, the settings and the scratch clones."""

import json
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from faultlens.cases.files import CaseFiles
from faultlens.cases.model import Case, Subject
from faultlens.errors import CannotRunError
from faultlens.execution.bench import Bench
from faultlens.execution.sandboxes import choose_sandbox
from faultlens.execution.variables import Variables, admissible, flag_variables
from faultlens.execution.workspace import Project, Workspace
from faultlens.git.repository import Repository
from faultlens.home import Home
from faultlens.progress import Progress
from faultlens.redaction.redactor import PLACEHOLDER_PREFIX
from faultlens.registry import Registry
from faultlens.settings_files import settings_for
from faultlens.store.store import Store


class Workbench(ExitStack):
    def __init__(
        self,
        home: Home,
        *,
        checkout: Path | None = None,
        command: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        """Only the command line gives `checkout`: the service reads no repository's settings."""
        super().__init__()
        self.settings = settings_for(home, checkout)
        self.store = Store(home, self.settings.redaction)
        self.registry = Registry(home)
        self.cases = CaseFiles(self.store)
        self.progress = progress or Progress()
        # As the user typed it. A case keeps only a redacted copy.
        self._command = command
        self._typed: dict[str, str] = {}
        self._repositories: dict[str, Repository] = {}
        self._benches: dict[tuple[object, ...], Bench] = {}

    def __enter__(self) -> Self:
        return self

    def repository(self, subject: Subject) -> Repository:
        if subject.repo not in self._repositories:
            self._repositories[subject.repo] = self.registry.named(subject.repo)
        return self._repositories[subject.repo]

    def command(self, repo: str) -> str | None:
        """The test command that the user or operator has chosen, if any."""
        entry = self.registry.all().get(repo)
        return self._command or (entry and entry.test_command) or self.settings.tests.command

    def conceal(self, text: str) -> str:
        """The redacted form of something typed, for Dagster's records and ours to keep."""
        redacted = self.store.redactor.text(text)
        self._typed[redacted] = text
        return redacted

    def reveal(self, text: str) -> str:
        return self._typed.get(text, text)

    def variables(self, case: Case) -> dict[str, str]:
        """What the evidence says the failing run had: its variables, and the flags that were on."""
        stated: dict[str, object] = {}
        for run in self.store.warehouse.rows("run", run_id=case.run_id):
            for flag, value in json.loads(run["feature_flags"] or "{}").items():
                names = flag_variables(self.repository(case.subject), case.subject.commit, flag)
                # Code often asks only whether a variable is set, so "false" would turn it on.
                stated |= dict.fromkeys(
                    names if value not in (None, False, "false", "off") else (), value
                )
            stated |= json.loads(run["variables"] or "{}")
        return admissible(stated)

    def bench_for(self, case: Case) -> Bench:
        found = case.reproduction.variables if case.reproduction else {}
        return self.bench(case.subject, {**self.variables(case), **found})

    def bench(self, subject: Subject, variables: Variables | None = None) -> Bench:
        key = (subject.repo, subject.commit, subject.folder)
        if key not in self._benches:
            repository = self.repository(subject)
            commit = repository.resolve(subject.commit)
            project = Project(repository, commit, subject.folder, self._command_of(subject))
            sandbox = choose_sandbox(self.settings.sandbox.kind, unattended=subject.unattended)
            workspace = Workspace(project, sandbox, self.settings)
            self.callback(workspace.close)
            self._benches[key] = Bench(workspace, self.store.redactor, self.progress.counted)
        return self._benches[key].under(variables or {})

    def _command_of(self, subject: Subject) -> str | None:
        command = self._command or subject.command
        if (
            command
            and PLACEHOLDER_PREFIX in command
            and not (command := self.command(subject.repo))
        ):
            raise CannotRunError(
                "the test command held a secret, which was not stored; give --test-command"
            )
        return command
