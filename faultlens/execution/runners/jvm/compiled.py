"""Keeps what a build compiled from a tree, so that a rerun of that very tree need not compile."""

import io
import re
import shlex
import tarfile
from pathlib import Path

from faultlens.execution.clone import ScratchClone, Version

# A verification goes back and forth between a few versions.
_KEPT = 4


class Compiled:
    def __init__(self, clone: ScratchClone, pattern: re.Pattern[str] | None) -> None:
        self._clone, self._pattern = clone, pattern
        # In memory, where a run of another version cannot reach it.
        self._archives: dict[str, bytes] = {}

    def keep(self, version: Version) -> None:
        """Keeps a build's class files and the like, and nothing that a test wrote."""
        if not self._pattern or version.tree in self._archives:
            return
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            names = self._clone.git.names("ls-files", "-z", "--others")
            # Class files come last, so that they are newer than generated sources.
            for name in sorted(filter(self._pattern.search, names), key=_is_class):
                archive.add(self._clone.root / name, name, recursive=False)
        self._archives = dict([*self._archives.items()][1 - _KEPT :])
        self._archives[version.tree] = buffer.getvalue()

    def restoring(self, version: Version, plan: Path, root: Path) -> str:
        """Shell to put before the build, which starts in a clean clone."""
        if version.tree not in self._archives:
            return ""
        (file := plan / "compiled.tar").write_bytes(self._archives[version.tree])
        return shlex.join(["tar", "-xmof", str(file), "-C", str(root)]) + " || exit; "


def _is_class(name: str) -> bool:
    return name.endswith(".class")
