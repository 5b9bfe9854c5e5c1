"""What a sandbox is asked to run, and what makes something a sandbox."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from faultlens.core.settings import Isolation


@dataclass(frozen=True)
class JobFiles:
    """The folders and files that a job is given."""

    clone: Path
    # The user's checkout, and what of it is mounted read-only at the same place in the clone.
    checkout: Path
    mounted: Sequence[str]
    # The only place, besides the clone, where what a command writes outlives it.
    exchange: Path
    # Where a set-up command has run, mounts come from its clone and home folder, not the user's.
    setup_clone: Path | None = None
    setup_home: Path | None = None
    # Granted files and folders, read-only, by the path at which the user's shell finds them.
    granted: Mapping[Path, Path] = field(default_factory=dict)
    # Other versions of packages, read-only, by the path of the installed ones that they hide.
    overlaid: Mapping[Path, Path] = field(default_factory=dict)
    # Git's objects, where the clone shares those of another.
    objects: Path | None = None

    @property
    def mount_source(self) -> Path:
        """The folder in which the `mounted` paths are found from outside the sandbox."""
        return self.setup_clone or self.checkout


@dataclass(frozen=True)
class Job:
    # For `sh -c`.
    command: str
    # Relative to the clone.
    folder: str
    env: Mapping[str, str]
    toolchain: Sequence[Path]
    # For programs such as PostgreSQL, which refuse to run as root.
    unprivileged: bool = False
    # The set-up command has the network, the `setup_files`, and `JobFiles.setup_home` as its home.
    is_setup: bool = False
    # Its files and tests, if the command is one that a fork server can run.
    fork_key: Hashable = None


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: Path
    # The user and group ids to start it under, if not our own.
    identity: tuple[int, int] | None = None
    # Folders that are held in memory, as the command sees them.
    in_memory: Sequence[Path] = ()
    # Where `argv` is only a client, and the command is not among its descendants.
    detached: "Detached | None" = None


@dataclass(frozen=True)
class Detached:
    """A command that an engine runs for us. It must end when its standard input is closed."""

    # None until it has started.
    find_pid: Callable[[], int | None]
    remove: Callable[[], object]


class Sandbox(Protocol):
    name: str
    isolates: bool

    def obstacle(self) -> str | None:
        """Why it cannot be used here, and how to fix that."""

    def root(self, files: JobFiles) -> Path:
        """Where a command finds the clone."""

    def prepare(self, job: Job, files: JobFiles, settings: Isolation) -> Launch: ...
