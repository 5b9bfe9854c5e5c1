"""A bug with a known fix, and what makes something a suite of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from faultlens.core.errors import FaultlensError

# The content of each file by path. None removes a file.
Files = Mapping[str, bytes | None]


class NotSetUpError(FaultlensError):
    """This bug cannot be measured here. It is listed with the message as its cause."""


class NoBugError(NotSetUpError):
    """The tests do not tell the buggy version from the fixed one."""


@dataclass(frozen=True)
class Bug:
    # A repository that holds `base`. It may hold the fix too: the product never sees it.
    repository: Path
    base: str
    # What makes the buggy version out of `base`: the fix's tests, or a seeded fault. If these
    # touch product code, the product gets no history, since its last diff would be the answer.
    changes: Files
    # What makes the fixed version out of the buggy one.
    fix: Files
    # What the dataset names as the bug's test files or classes. They fill `{tests}` in a command.
    tests: Sequence[str] = ()
    # The command, where the suite knows it. An environments file overrides it.
    command: str | None = None
    # The project's version, for environments that differ by it.
    version: str | None = None
    issue: str | None = None
    # For a regression: an ancestor where the tests pass, and the commit that broke them.
    good: str | None = None
    culprit: str | None = None
    # The user's own project folder, whose virtual environment and such the tests need.
    checkout: Path | None = None


@dataclass(frozen=True)
class Listing:
    """Cheap to make, so that a finished bug costs nothing when an evaluation is resumed."""

    # The same in every run, and fit to be a folder's name: `tqdm-4`.
    id: str
    project: str


class Dataset(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def searches(self) -> bool:
        """Its listings are only candidates, so one that turns out to be no bug is not counted."""

    def listings(self) -> Iterator[Listing]:
        """Always in the same order. Raises `InputError` for a dataset that cannot be read."""

    def bug(self, listing: Listing) -> Bug:
        """Raises `NotSetUpError`."""
