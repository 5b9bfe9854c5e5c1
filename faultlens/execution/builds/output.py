"""The build output that a job on one version is given."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from faultlens.execution.supervise import Exit


@dataclass(frozen=True)
class BuildOutput:
    # Folders laid out like the repository, each with the files that one step made.
    made: Sequence[Path] = ()
    # The user's own copies of that output, relative to the repository. No job may see them.
    replaced: Sequence[str] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    # How the step that did not build ended.
    failure: Exit | None = None

    def replaces(self, path: str | Path, checkout: Path) -> bool:
        return any((checkout / path).is_relative_to(checkout / own) for own in self.replaced)

    def copy_to(self, clone: Path) -> None:
        for folder in self.made:
            files = (path for path in folder.rglob("*") if path.is_symlink() or path.is_file())
            for file in files:
                copy_within(folder, clone, PurePosixPath(file.relative_to(folder)))


def copy_within(source: Path, target: Path, file: PurePosixPath) -> None:
    """Copies a file between two folders. Tested code wrote both, so no link is followed."""
    old, new = source / file, target / file
    is_plain = all(path.parent.resolve() == path.parent for path in (old, new))
    if is_plain and (old.is_symlink() or old.is_file()) and (new.is_symlink() or not new.is_dir()):
        new.parent.mkdir(parents=True, exist_ok=True)
        new.unlink(missing_ok=True)
        shutil.copy(old, new, follow_symlinks=False)
