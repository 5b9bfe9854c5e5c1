"""A project's scratch clone, together with the sandbox that its commands run in."""

import dataclasses
import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from faultlens.execution import untracked
from faultlens.execution.clone import ScratchClone, Version
from faultlens.execution.launching import record_job, run_job
from faultlens.execution.sandboxes.job import Files, Job, Sandbox
from faultlens.execution.setup_command import Installed, Setup
from faultlens.execution.supervise import Exit
from faultlens.execution.variables import Variables, effective
from faultlens.git.repository import Repository
from faultlens.home import Home
from faultlens.scratch import Scratch
from faultlens.settings import Settings


@dataclass(frozen=True)
class Project:
    repository: Repository
    commit: str
    # Where its tests are run from, relative to the repository's root.
    folder: str = "."
    # None leaves it to the runner to find.
    command: str | None = None
    # Environment variables that the evidence states, or that a hypothesis is tried with.
    variables: Variables = field(default_factory=dict)


class Workspace:
    def __init__(
        self, project: Project, sandbox: Sandbox, settings: Settings, home: Home | None = None
    ) -> None:
        """Runs the set-up command, if there is one and `home` does not hold its result yet."""
        self.project = project
        self.sandbox = sandbox
        self.settings = settings
        self._home = home
        repository = project.repository
        self.installed: Installed | None = None
        if command := settings.tests.setup:
            setup = Setup(command, repository, project.commit, project.folder, sandbox, settings)
            self.installed = setup.installed(home or Home.locate())
        self._scratch = Scratch()
        scratch = self._scratch.path
        self.clone = ScratchClone(repository, project.commit, scratch)
        exchange = scratch / "exchange"
        exchange.mkdir()
        if made := self.installed:
            self.files = Files(
                self.clone.root, repository.root, made.lent, exchange, made.clone, made.home
            )
        else:
            lent = untracked.environment(repository, settings.sandbox.visible)
            self.files = Files(self.clone.root, repository.root, lent, exchange)
        self.root = sandbox.root(self.files)
        # For runners whose compiled files cannot go beside their read-only sources.
        self.bytecode = exchange / "bytecode"
        self._last: Version | None = None
        self.pinned = effective(project.variables)

    def run(self, version: Version, job: Job, give_up: Callable[[], bool]) -> Exit:
        """Ends the job at `suite_timeout_s` or any other limit, whatever `give_up` says."""
        self.clone.check_out(version)
        compiled = self.bytecode / self.root.relative_to("/")
        # The tested code can write here, so a link that it left must not be followed.
        if version != self._last and compiled.resolve() == compiled:
            shutil.rmtree(compiled, ignore_errors=True)
        self._last = version
        toolchain = [*job.toolchain, *(self.installed.toolchain if self.installed else ())]
        job = dataclasses.replace(job, env={**self.pinned, **job.env}, toolchain=toolchain)
        files = dataclasses.replace(self.files, lent=list(filter(self._has_room, self.files.lent)))
        if self._home:
            record_job(self._home, self.sandbox, job, self.project.repository.name, version)
        return run_job(self.sandbox, job, files, self.settings, give_up)

    def in_home(self, relative: str) -> Path:
        """Where a package cache such as `.m2/repository` is, for a runner's toolchain."""
        return (self.files.setup_home or Path.home()) / relative

    def close(self) -> None:
        self._scratch.close()

    def _has_room(self, lent: str) -> bool:
        """A commit's own file is never covered, and its links are never followed."""
        place = self.clone.root / lent
        return not os.path.lexists(place) and place.parent.resolve() == place.parent
