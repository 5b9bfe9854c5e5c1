"""A build tool's output, kept between the runs of one investigation."""

import os
import shutil
import time
from collections.abc import Iterable

from faultlens.core.source.roles import is_prose
from faultlens.execution.clone import Version
from faultlens.execution.workspace import Workspace

_TICK_S = 0.01
# FAT and HFS+ keep times in steps of one or two seconds.
_LONGEST_TICK_S = 2.5


class BuildFolder:
    """Cargo and Make tell stale output by modification times, which say nothing of a version.

    They are right about an edited source file, provided that it is dated after the last build. They
    can miss a file that is added or removed, and a change to anything else that a build reads.
    """

    def __init__(self, workspace: Workspace, name: str, sources: tuple[str, ...]) -> None:
        """`sources` are the suffixes of the files whose edits the tool can be trusted to follow."""
        self._workspace, self._sources = workspace, sources
        self.path = workspace.files.exchange / name
        self._version: Version | None = None

    def move_to(self, version: Version) -> bool:
        """Checks the version out. Returns whether the tool will see all that is stale."""
        clone, last = self._workspace.clone, self._version
        self._version = version
        if not last or last.tree == version.tree:
            return True
        changed = clone.changed_paths(last, version)
        self.touch(version, changed)
        both = clone.tree(last.tree).entries.keys() & clone.tree(version.tree).entries.keys()
        return all(p in both and (p.endswith(self._sources) or is_prose(p)) for p in changed)

    def touch(self, version: Version, paths: Iterable[str]) -> None:
        """Dates these files of a version after all that has been built."""
        clone = self._workspace.clone
        clone.check_out(version)
        self._wait_for_a_tick()
        for path in clone.tree(version.tree).entries.keys() & paths:
            if os.path.lexists(file := clone.root / path):
                os.utime(file, follow_symlinks=False)
        # Or the next checkout would take them for changed, and write them again.
        clone.git.attempt("update-index", "-q", "--refresh")

    def empty(self, keep: str = "") -> None:
        # The tested code can write here, so a link that it left must not be followed.
        for child in self.path.glob("*") if self.path.resolve() == self.path else ():
            if child.is_symlink() or not child.is_dir():
                child.unlink()
            elif child.name != keep:
                shutil.rmtree(child)

    def _wait_for_a_tick(self) -> None:
        clock = self._workspace.scratch / "clock"
        clock.touch()
        start, deadline = clock.stat().st_mtime_ns, time.monotonic() + _LONGEST_TICK_S
        while clock.stat().st_mtime_ns <= start and time.monotonic() < deadline:
            time.sleep(_TICK_S)
            clock.touch()
