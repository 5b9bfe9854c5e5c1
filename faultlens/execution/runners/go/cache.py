"""Go's build cache for a workspace, which starts from what earlier builds have made.

Go names each entry by a hash of all that went into it, so none can be stale. But a test could forge
one. So the earlier caches are read-only, and only a job that runs none of the project's code adds
to the one that the store keeps.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from faultlens.core.hashing import digest
from faultlens.execution.setup_command import LISTING
from faultlens.execution.workspace import Workspace
from faultlens.store.locks import locked

_NAME = "go-build"
# An entry is made again if it is still needed then.
_KEPT_S = 30 * 86_400


class BuildCache:
    def __init__(self, workspace: Workspace, users: Path) -> None:
        self._workspace, self.folder = workspace, workspace.files.exchange / _NAME
        home, project = workspace.home, workspace.project
        # Apart by repository, since compiled code shows its source.
        self._kept = home and home.environments / f"{_NAME}-{digest(project.repository.name)}"
        # Like the rest of their shell, the user's is not for a stranger's or a model's code.
        earlier = [self._kept, users if project.needs is not None else None]
        self.earlier = [it for it in earlier if it and it.is_dir() and workspace.sandbox.isolates]
        if not os.path.lexists(self.folder):
            self._link()

    def _link(self) -> None:
        for number in range(256):
            (self.folder / f"{number:02x}").mkdir(parents=True, exist_ok=True)
        for source in self.earlier:
            for name in _entries(source):
                with suppress(FileExistsError):
                    (self.folder / name).symlink_to(source / name)
        if self._kept and self._kept.exists():
            (self._kept / LISTING).touch()

    def keep(self) -> None:
        """Moves what was built here to the store."""
        if not (home := self._workspace.home) or not (kept := self._kept):
            return
        with locked(home.locks, f"environment-{kept.name}"):
            for file in (kept / name for name in _entries(kept)):
                if file.stat().st_mtime < time.time() - _KEPT_S:
                    file.unlink()
            # An action's entry names its output, so the outputs go first.
            for name in sorted(_entries(self.folder), key=lambda name: name.endswith("-a")):
                (kept / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(self.folder / name, kept / "draft")
                (kept / "draft").replace(kept / name)


def _entries(cache: Path) -> Iterator[str]:
    for folder in cache.glob("[0-9a-f][0-9a-f]"):
        with suppress(OSError), os.scandir(folder) as found:
            yield from (
                f"{folder.name}/{it.name}" for it in found if it.is_file(follow_symlinks=False)
            )
