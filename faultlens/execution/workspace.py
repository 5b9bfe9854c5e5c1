"""A project's scratch clone, together with the sandbox that its commands run in."""

import dataclasses
import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from faultlens.execution import untracked
from faultlens.execution.clone import ScratchClone, Version
from faultlens.execution.limits import Limits
from faultlens.execution.sandboxes.job import Files, Job, Sandbox
from faultlens.execution.supervise import Exit, supervise
from faultlens.execution.variables import Variables, effective
from faultlens.git.repository import Repository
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
    def __init__(self, project: Project, sandbox: Sandbox, settings: Settings) -> None:
        self.project = project
        self.sandbox = sandbox
        self.settings = settings
        self._scratch = tempfile.TemporaryDirectory(prefix="faultlens-", ignore_cleanup_errors=True)
        scratch = Path(self._scratch.name).resolve()
        self.clone = ScratchClone(project.repository, project.commit, scratch)
        lent = untracked.environment(project.repository, settings.sandbox.visible)
        self.files = Files(self.clone.root, project.repository.root, lent, scratch / "exchange")
        self.files.exchange.mkdir()
        self.root = sandbox.root(self.files)
        # For runners whose compiled files cannot go beside their read-only sources.
        self.bytecode = self.files.exchange / "bytecode"
        self._last: Version | None = None
        self.pinned = effective(project.variables)

    def run(self, version: Version, job: Job, give_up: Callable[[], bool]) -> Exit:
        self.clone.check_out(version)
        compiled = self.bytecode / self.root.relative_to("/")
        # The tested code can write here, so a link that it left must not be followed.
        if version != self._last and compiled.resolve() == compiled:
            shutil.rmtree(compiled, ignore_errors=True)
        self._last = version
        isolation = self.settings.sandbox
        env = {
            "HOME": str(Path.home()),
            "PATH": os.environ.get("PATH", os.defpath),
            **{
                name: os.environ[name]
                for name in ("USER", *isolation.pass_env)
                if name in os.environ
            },
            **self.pinned,
            **job.env,
        }
        toolchain = [*job.toolchain, *(Path(path).expanduser() for path in isolation.read_only)]
        job = dataclasses.replace(job, env=env, toolchain=toolchain)
        files = dataclasses.replace(self.files, lent=list(filter(self._has_room, self.files.lent)))
        if not (self.clone.root / job.folder).is_dir():
            return Exit(1, f"the folder {job.folder} does not exist in this commit")
        timeout = ("suite_timeout_s", self.settings.tests.suite_timeout_s)
        launch = self.sandbox.prepare(job, files, isolation)
        limits = Limits(isolation, timeout, [files.clone, files.exchange])
        return supervise(launch, limits, give_up=give_up)

    def in_home(self, relative: str) -> Path:
        """Where a package cache such as `.m2/repository` is, for a runner's toolchain."""
        return Path.home() / relative

    def close(self) -> None:
        self._scratch.cleanup()

    def _has_room(self, lent: str) -> bool:
        """A commit's own file is never covered, and its links are never followed."""
        place = self.clone.root / lent
        return not os.path.lexists(place) and place.parent.resolve() == place.parent
