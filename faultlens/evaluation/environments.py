"""The operator's environments file: how each project of a dataset is run on this machine."""

import shlex
from fnmatch import fnmatchcase
from pathlib import Path

from pydantic import Field

from faultlens.core.errors import InputError
from faultlens.core.settings import Settings, overlaid, read_toml
from faultlens.core.settings.section import Section
from faultlens.evaluation.bugs import Bug, BugListing


class EnvironmentEntry(Section):
    """One entry of the environments file: how the bugs that it matches are run."""

    # Shell patterns. An entry holds for a bug that fits all three.
    project: str = "*"
    bugs: list[str] = Field(default=["*"])
    versions: list[str] = Field(default=["*"])
    # `{tests}` stands for the bug's test files or classes.
    command: str | None = None
    variables: dict[str, str] = Field(default={})
    # Files to lay over the project in every version, such as a build file that still works. The
    # key is the path in the project, and the value a file, relative to the environments file.
    files: dict[str, str] = Field(default={})
    # Any section of faultlens.toml.
    settings: Settings = Settings()

    def fits(self, listing: BugListing, bug: Bug) -> bool:
        return (
            fnmatchcase(listing.project, self.project)
            and any(fnmatchcase(listing.id, pattern) for pattern in self.bugs)
            and any(fnmatchcase(bug.version or "", pattern) for pattern in self.versions)
        )

    def contents(self) -> dict[str, bytes]:
        """Those of `files`, by their path in the project."""
        try:
            return {path: Path(file).read_bytes() for path, file in self.files.items()}
        except OSError as error:
            cause = f"{error.strerror}, and the environments file names it"
            raise InputError(error.filename, cause) from None

    def command_for(self, bug: Bug) -> str | None:
        command = self.command or bug.command
        listed = command and command.replace("{tests}", shlex.join(bug.tests))
        return listed and listed.replace("{tests,}", shlex.quote(",".join(bug.tests)))


class _EnvironmentsFile(Section):
    environment: list[EnvironmentEntry] = Field(default=[])


class Environments:
    def __init__(self, file: Path | None, settings: Settings) -> None:
        self._entries = read_toml(file, _EnvironmentsFile).environment if file else []
        self._folder = file.resolve().parent if file else Path()
        self._settings = settings

    def of(self, listing: BugListing, bug: Bug) -> EnvironmentEntry:
        """The entries that match a bug, merged so that a later one overrides an earlier."""
        entries = [entry for entry in self._entries if entry.fits(listing, bug)]
        return EnvironmentEntry(
            command=next((e.command for e in reversed(entries) if e.command), None),
            variables={name: value for e in entries for name, value in e.variables.items()},
            files={p: str(self._folder / file) for e in entries for p, file in e.files.items()},
            settings=overlaid(self._settings, *(entry.settings for entry in entries)),
        )
