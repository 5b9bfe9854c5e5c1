"""A project's scratch clone, together with the sandbox that its commands run in."""

import copy
import dataclasses
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Self

from faultlens.core.errors import CannotRunError
from faultlens.core.git.repository import Repository
from faultlens.core.home import Home
from faultlens.core.scratch import Scratch
from faultlens.core.settings import Settings
from faultlens.execution import clock, untracked
from faultlens.execution.accesses import Accesses, recorded
from faultlens.execution.builds.output import BuildOutput
from faultlens.execution.clone import ScratchClone, Version
from faultlens.execution.flakes.provocation import PROVOKE
from faultlens.execution.flakes.toolchains import provoked
from faultlens.execution.foreign_sources import cache_flags
from faultlens.execution.fork_servers import ForkServers
from faultlens.execution.grants import RELAY_TOOLCHAIN, Grant, relayed
from faultlens.execution.launching import record_job, run_job
from faultlens.execution.overlooked import is_as_committed
from faultlens.execution.sandboxes.bubblewrap import Bubblewrap
from faultlens.execution.sandboxes.job import Job, JobFiles, Launch, Sandbox
from faultlens.execution.setup_command import Installed, Setup
from faultlens.execution.supervise import Exit
from faultlens.execution.variables import Variables, effective

_LOG = "accesses.log"
_LONG_AGO_S = 10**9
# A runner loads its collector through these, beside whatever the user has in them.
_OPTION_LISTS = {"NODE_OPTIONS", "JAVA_TOOL_OPTIONS"}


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
    # What the user or the operator has granted its tests.
    allowed: Sequence[Grant] = ()
    # What of the user's shell its tests were seen to need before. None if they inherit nothing.
    needs: Sequence[str] | None = None
    # A stranger's code is given nothing of the user's, even on trial.
    is_a_forks: bool = False
    # Whose tests to run. None leaves it to the files of the folder.
    language: str | None = None


class Workspace:
    def __init__(
        self, project: Project, sandbox: Sandbox, settings: Settings, home: Home | None = None
    ) -> None:
        """Runs the set-up command, if there is one and `home` does not hold its result yet."""
        self.project = project
        self.sandbox = sandbox
        self.settings = settings
        self.home = home
        repository = project.repository
        self.installed: Installed | None = None
        if command := settings.tests.setup:
            setup = Setup(command, repository, project.commit, project.folder, sandbox, settings)
            self.installed = setup.installed(home or Home.locate())
        self._scratch = Scratch()
        scratch = self.scratch = self._scratch.path
        self.clone = ScratchClone(repository, project.commit, scratch)
        exchange = scratch / "exchange"
        exchange.mkdir()
        if made := self.installed:
            self.files = JobFiles(
                self.clone.root, repository.root, made.mounted, exchange, made.clone, made.home
            )
        else:
            mounted = untracked.environment(repository, settings.sandbox.visible)
            self.files = JobFiles(self.clone.root, repository.root, mounted, exchange)
        self.root = sandbox.root(self.files)
        # Another thread sets this to end the job that is running.
        self.cancelled = threading.Event()
        # For runners whose compiled files cannot go beside their read-only sources.
        self.bytecode = exchange / "bytecode"
        clone = self.clone
        self._go_cache_flags = cache(
            lambda tree: cache_flags(clone.git, clone.tree(tree), repository.root)
        )
        self._last: Version | None = None
        self._servers = ForkServers()
        # Those of the clone's folders on which a server has something mounted.
        self._mount_points: set[str] = set()
        self.pinned = effective(project.variables)
        # What the tests have in the user's shell, with stand-ins for secrets.
        self.inherited: Sequence[Grant] = ()
        # Grants that the next runs have on trial, and where to record what those runs ask for.
        self.trial_grants: Sequence[Grant] = ()
        self.accesses: Accesses | None = None
        # The ways of reading the clock that some job was seen to have moved.
        self.clock_readers: set[str] = set()
        # Makes a version's own build output, which takes the place of the user's.
        self.build: Callable[[Version], BuildOutput] = lambda _: BuildOutput()

    @property
    def takes_made_up_input(self) -> bool:
        """Whether nothing that matters to anyone can be reached from here."""
        return self.sandbox.isolates and all(it.kind != "address" for it in self.project.allowed)

    @property
    def may_be_copied(self) -> bool:
        """Whether two runs at once could not meet, and would see the same paths."""
        return self.takes_made_up_input and self.sandbox.name == Bubblewrap.name

    def copied(self) -> Self:
        """The same in another working copy, for another thread."""
        other, folder = copy.copy(self), Path(tempfile.mkdtemp(dir=self.scratch))
        other.scratch, other.clone = folder, self.clone.copied(folder)
        other.files = dataclasses.replace(
            self.files, clone=other.clone.root, objects=self.clone.objects
        )
        other.bytecode = self.bytecode.with_name(f"bytecode-{folder.name}")
        other.cancelled, other._last = threading.Event(), None
        return other

    def without_the_project(self) -> Self:
        """The same for a tool's own work. No code of the project has seen its exchange folder."""
        other, exchange = copy.copy(self), Path(tempfile.mkdtemp(dir=self.scratch))
        other.files = dataclasses.replace(self.files, exchange=exchange)
        other.build, other.accesses, other.trial_grants = lambda _: BuildOutput(), None, ()
        return other

    def run(self, version: Version, job: Job, give_up: Callable[[], bool] = lambda: False) -> Exit:
        """Ends the job at `suite_timeout_s` or any other limit, whatever `give_up` says."""
        if (built := self.build(version)).failure:
            return built.failure
        # Removing such a folder would undo the mount.
        self.clone.check_out(version, filter(self._is_mount_point, list(self._mount_points)))
        built.copy_to(self.clone.root)
        compiled = self.bytecode / self.root.relative_to("/")
        # The tested code can write here, so a link that it left must not be followed.
        if version != self._last and compiled.resolve() == compiled:
            shutil.rmtree(compiled, ignore_errors=True)
        self._last = version
        toolchain = [*job.toolchain, *(self.installed.toolchain if self.installed else ())]
        grants = [*self.inherited, *self.trial_grants, *self.project.allowed]
        checkout = self.files.checkout
        grants = [g for g in grants if g.kind != "path" or not built.replaces(g.name, checkout)]
        variables = {grant.name: grant.value for grant in grants if grant.kind == "variable"}
        variables |= self.pinned
        env = {**variables, **built.env, **job.env}
        for name in _OPTION_LISTS & variables.keys():
            env[name] = f"{variables[name]} " * (variables[name] not in env[name]) + env[name]
        for name, flag in self._go_cache_flags(version.tree).items() if "GOCACHE" in env else ():
            env[name] = f"{env.get(name, '')} {flag}".strip()
        job = dataclasses.replace(job, env=env, toolchain=toolchain)
        mounted = list(filter(self._has_room, self.files.mounted))
        mounted = [path for path in mounted if not built.replaces(path, checkout)]
        files = dataclasses.replace(self.files, mounted=mounted, granted=self._place(grants))
        servers = self._servers if self._may_fork(job) else None
        if servers is not None:
            inside = (path for path in files.granted if path.is_relative_to(checkout))
            self._mount_points.update(mounted, (str(it.relative_to(checkout)) for it in inside))
        if self.home:
            record_job(self.home, self.sandbox, job, self.project.repository.name, version)
        with ExitStack() as stack:
            for address in (g for g in grants if g.kind == "address" and self.sandbox.isolates):
                start = stack.enter_context(relayed(address, files.exchange))
                job = dataclasses.replace(
                    job,
                    command=f"{start} || exit\n{job.command}",
                    toolchain=[*job.toolchain, *RELAY_TOOLCHAIN],
                )
            job, files = version.overlay.applied(job, files)
            job = provoked(job, files.exchange)
            job = stack.enter_context(clock.moved(job, files.exchange, self.clock_readers))
            exit_ = run_job(
                self.sandbox,
                job,
                files,
                self.settings,
                give_up,
                self._recorded,
                self.cancelled,
                servers,
            )
        if self.accesses:
            self.accesses.read_log(self.scratch / _LOG)
        if self.accesses and not self.accesses.were_recorded:
            made = self.clone.git.names("ls-files", "-zo", "--directory")
            self.accesses.missing["make"] = {str(self.root / name) for name in made}
        return exit_

    def relocated(self, text: str) -> str:
        """A command or search path, with the checkout's paths turned into the clone's."""
        checkout = re.escape(str(self.files.checkout))
        # A folder beside the checkout, such as `shop-venv` beside `shop`, is no part of it.
        whole = rf"(?<![\w./-]){checkout}(?=[/\s:;&|)'\"]|$)"
        return re.sub(whole, lambda _: str(self.root), text)

    def in_home(self, relative: str) -> Path:
        """Where a package cache such as `.m2/repository` is, for a runner's toolchain."""
        return (self.files.setup_home or Path.home()) / relative

    def close(self) -> None:
        self._servers.close()
        self._scratch.close()

    def _may_fork(self, job: Job) -> bool:
        """A provocation, a moved clock and a record of accesses must be there from the start."""
        is_plain = not self.accesses and job.env.keys().isdisjoint({PROVOKE, clock.CLOCK})
        has_relays = any(it.kind == "address" for it in (*self.inherited, *self.trial_grants))
        return job.fork_key is not None and self.may_be_copied and is_plain and not has_relays

    def _recorded(self, launch: Launch) -> Launch:
        # A folder that is only on trial must not open the way to a server whose socket is in it.
        closed = (Path(grant.name) for grant in self.trial_grants if grant.kind == "path")
        (self.scratch / _LOG).unlink(missing_ok=True)
        return recorded(launch, self.scratch / _LOG, closed) if self.accesses else launch

    def _place(self, grants: Sequence[Grant]) -> dict[Path, Path]:
        """Copies into the clone what tests may expect to write to. Returns the rest, to mount.

        A copy is dated long ago, so that a build tool takes it for stale and not for up to date.
        """
        mounted, checkout = {}, self.files.checkout
        for target, source in {
            Path(g.name): Path(g.value) for g in grants if g.kind == "path"
        }.items():
            inside = target.relative_to(checkout) if target.is_relative_to(checkout) else None
            if inside and not source.is_dir():
                self._make_way(str(inside), source)
            if inside and not (source.exists() and self._has_room(str(inside))):
                continue
            if inside and (source.is_file() or source != target):
                copy = self.clone.root / inside
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy_tree = partial(shutil.copytree, dirs_exist_ok=True)
                (shutil.copy if source.is_file() else copy_tree)(source, copy)
                for file in (copy, *copy.rglob("*")):
                    os.utime(file, (_LONG_AGO_S, _LONG_AGO_S))
            else:
                mounted[target] = source
        return mounted

    def _make_way(self, path: str, own: Path) -> None:
        """Removes the tested commit's file, for which the user's own stands.

        A version with another file cannot have the user's edit. Run without it, that version would
        seem to have caused or cured whatever the edit does.
        """
        version, file = (self._last and self._last.tree) or "", self.clone.root / path
        today = self.clone.tree(self.project.commit)
        ours, tested = self.clone.tree(version).entry_holding(path), today.entry_holding(path)
        if not tested or (path in today and is_as_committed(own, today, path)):
            return
        if ours != tested and (path in today or os.path.lexists(file)):
            what = "that file" if path in today else "its submodule"
            raise CannotRunError(f"the tests use your own {path}, and this version changes {what}")
        if file.parent.resolve() == file.parent and not file.is_dir():
            file.unlink(missing_ok=True)

    def _has_room(self, mounted: str) -> bool:
        """A commit's own file is never covered, and its links are never followed."""
        place = self.clone.root / mounted
        is_free = not os.path.lexists(place) or self._is_mount_point(mounted)
        return is_free and place.parent.resolve() == place.parent

    def _is_mount_point(self, path: str) -> bool:
        """Whether a server has one there, which is still an empty folder."""
        place = self.clone.root / path
        with suppress(OSError):
            is_kept = path in self._mount_points and place.resolve() == place
            return is_kept and not any(place.iterdir())
        return False
