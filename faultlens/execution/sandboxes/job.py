"""What a sandbox is asked to run, and what makes something a sandbox."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Files:
    clone: Path
    # The user's checkout, and what of it is lent read-only at the same place in the clone.
    checkout: Path
    lent: Sequence[str]
    # The only place, besides the clone, where what a command writes outlives it.
    exchange: Path


@dataclass(frozen=True)
class Job:
    # For `sh -c`.
    command: str
    # Relative to the clone.
    folder: str
    env: Mapping[str, str]
    toolchain: Sequence[Path]


@dataclass(frozen=True)
class Launch:
    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: Path


class Sandbox(Protocol):
    name: str
    isolates: bool

    def obstacle(self) -> str | None:
        """Why it cannot be used here, and how to mend that."""

    def root(self, files: Files) -> Path:
        """Where a command finds the clone."""

    def prepare(self, job: Job, files: Files) -> Launch: ...
