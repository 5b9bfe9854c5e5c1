"""A bug with a known fix, and the protocol of a dataset of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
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
    """The buggy and fixed versions of a project, and how to test them."""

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
    # The tests that it broke, or all rows of them. A fix may also test what never worked.
    regressed: Sequence[str] = ()
    # The user's own project folder, whose virtual environment and such the tests need.
    checkout: Path | None = None


@dataclass(frozen=True)
class BugListing:
    """A bug's id and project, by which a resumed evaluation skips it without loading it."""

    # The same in every run, and fit to be a folder's name: `tqdm-4`.
    id: str
    project: str

    def fits(self, patterns: Sequence[str]) -> bool:
        """Whether one of the shell patterns names it or its project. With none, all fit."""
        names = (self.id, self.project)
        return not patterns or any(fnmatchcase(name, it) for name in names for it in patterns)


class Dataset(Protocol):
    """A source of bugs with known fixes."""

    @property
    def name(self) -> str: ...

    @property
    def searches(self) -> bool:
        """Whether its listings are only candidates, which do not count if they are no bug."""

    def listings(self) -> Iterator[BugListing]:
        """The bugs, always in the same order. Raises `InputError` for an unreadable dataset."""

    def bug(self, listing: BugListing) -> Bug:
        """Loads one bug. Raises `NotSetUpError`."""
