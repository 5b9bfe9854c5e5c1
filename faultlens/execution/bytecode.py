"""The compiled Python that a clone starts with, and keeps from one version to the next.

Python tells by size and whole seconds whether bytecode is stale, and a one-character patch changes
neither. So a file stays only while git says that its source has not changed, and only once
the second of that source's last change is over, since a run may write it too.
"""

import os
import re
import struct
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from faultlens.core.git.command import Git

_NAME = re.compile(
    r"(?P<folder>(.*/)?)__pycache__/(?P<stem>[^/.]+)\.(cpython-|pypy)\d+(-pytest-[\w.+]+)?\.pyc"
)
# After the magic number: flags, and the source's time and size (PEP 552).
_HEADER = struct.Struct("<4xIII")
_WORD = 0xFFFFFFFF
# Code that compiles other code can make its bytecode stale by changing itself.
_COMPILES = re.compile(rb"source_to_code|_rewrite_test|cache_from_source")
_SETTLED_NS = 10**9
# Files get their times from a clock that lags behind this process's.
_CLOCK_LAG_S = 0.05


class Bytecode:
    def __init__(self, git: Git) -> None:
        self._git, self._root = git, git.folder
        # Those that the tested commit's runs wrote, each with the time of its last change.
        self._trusted: dict[str, int] = {}

    def copy_from(self, checkout: Path, sources: Iterable[str]) -> None:
        """Takes what the user's own runs compiled from files with the very same content."""
        for folder in {path.rpartition("/")[0] for path in sources if path.endswith(".py")}:
            for file in (checkout / folder / "__pycache__").glob("*.pyc"):
                with suppress(OSError, struct.error):
                    self._copy(checkout, file.relative_to(checkout).as_posix())

    def keep_for(self, sources: Collection[str], changed: Collection[str], trust: bool) -> None:
        """Removes all but the bytecode of unchanged sources. Nothing else may be left in the clone.

        Only with `trust` does what the last version wrote count, since a patch could forge it.
        """
        names = self._git.names("ls-files", "-zo")
        times = {name: os.lstat(self._root / name).st_ctime_ns for name in names}
        new = {name for name in names if self._trusted.get(name) != times[name]}
        kept = {name: source for name in names if (source := _source_of(name)) in sources}
        # What a link leads to can change while the link does not.
        kept = {name: it for name, it in kept.items() if not (self._root / it).is_symlink()}
        if trust and any(self._compiles(kept[name]) for name in new & kept.keys()):
            kept.clear()
        self._trusted = {
            name: times[name]
            for name, source in kept.items()
            if source not in changed and (trust or name not in new) and self._is_settled(source)
        }
        self._remove(name for name in names if name not in self._trusted)

    def remove_strays(self, sources: Collection[str]) -> None:
        """That of files which a run has made, or whose next change Python might miss."""
        compiled = {name: _source_of(name) for name in self._git.names("ls-files", "-zo")}
        self._remove(
            name for name, it in compiled.items() if it not in sources or not self._is_settled(it)
        )

    def _is_settled(self, source: str) -> bool:
        try:
            return int((self._root / source).stat().st_mtime) < int(time.time() - _CLOCK_LAG_S)
        except OSError:
            return False

    def _remove(self, names: Iterable[str]) -> None:
        for file in (self._root / name for name in names):
            with suppress(OSError):
                file.unlink()
                # An empty folder would pass for a package.
                os.removedirs(file.parent)

    def _compiles(self, source: str) -> bool:
        file = self._root / source
        return not file.is_file() or bool(_COMPILES.search(file.read_bytes()))

    def _copy(self, checkout: Path, name: str) -> None:
        if not (source := _source_of(name)) or (ours := self._root / source).resolve() != ours:
            return
        theirs, code = (checkout / source).stat(), bytearray((checkout / name).read_bytes())
        is_current = _HEADER.unpack_from(code) == (0, int(theirs.st_mtime) & _WORD, theirs.st_size)
        # No program can set a file's time of change, so this shows that no edit came later.
        is_later = (checkout / name).stat().st_mtime_ns > theirs.st_ctime_ns + _SETTLED_NS
        is_fit = is_current and is_later and _names(code, checkout / source)
        target = self._root / name
        if is_fit and (checkout / source).read_bytes() == ours.read_bytes():
            struct.pack_into("<I", code, 8, int(ours.stat().st_mtime) & _WORD)
            if target.resolve() == target and not target.exists():
                target.parent.mkdir(exist_ok=True)
                target.write_bytes(code)


def _names(code: bytearray, source: Path) -> bool:
    """Whether it was compiled at this path. pytest 8 does not correct an outdated one."""
    path = os.fsencode(source)
    # The marshal format has a string's length before it, in one byte or in four.
    return any(
        size + path in code for size in (bytes([len(path) & 0xFF]), struct.pack("<I", len(path)))
    )


def _source_of(name: str) -> str:
    found = _NAME.fullmatch(name)
    return f"{found['folder']}{found['stem']}.py" if found else ""
