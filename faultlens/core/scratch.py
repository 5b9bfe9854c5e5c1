"""Temporary folders that do not outlast their process for long, even if it is killed.

Each is locked by its maker, and the OS drops that lock when the maker dies. The next process to
need a folder removes those that nobody holds.
"""

import fcntl
import os
import shutil
import socket
import subprocess
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from faultlens.core.hashing import digest

# A lock on a folder says nothing to another machine that shares it.
_PREFIX = f"faultlens-{digest(socket.gethostname(), length=4)}-"


class Scratch:
    def __init__(self) -> None:
        _sweep(tempfile.gettempdir())
        held = None
        # Until it is locked, another process may take it for abandoned.
        while held is None:
            self.path = Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve()
            held = _hold(self.path)
        self.close = weakref.finalize(self, _release, self.path, held)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, *_: object) -> None:
        self.close()


def abandoned() -> Iterator[Path]:
    """This user's scratch folders whose process is gone, each locked until the next is taken."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError):
            if folder.lstat().st_uid != os.geteuid() or (held := _hold(folder)) is None:
                continue
            try:
                yield folder
            finally:
                os.close(held)


def remove(path: Path) -> None:
    """A file or a folder, if it is there. Links are removed, and never followed."""
    if not path.is_dir() or path.is_symlink():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        # Go makes its module cache read-only.
        subprocess.run(["chmod", "-R", "u+rwX", path], check=False, capture_output=True)
        shutil.rmtree(path)


def _hold(folder: Path) -> int | None:
    """A descriptor that locks it, unless it is held already or has gone."""
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except FileNotFoundError:
        return None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if folder.exists():
            return descriptor
    except BlockingIOError:
        pass
    os.close(descriptor)
    return None


def _release(folder: Path, held: int) -> None:
    with suppress(OSError):
        remove(folder)
    os.close(held)


@cache
def _sweep(_temporary_folder: str) -> None:
    for folder in abandoned():
        with suppress(OSError):
            remove(folder)
