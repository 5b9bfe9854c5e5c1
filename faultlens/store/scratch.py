"""Temporary folders that the store knows of, so that those of a killed process can be removed."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from faultlens.home import Home

_PREFIX = "faultlens-"


class Scratch:
    """Its claim is a locked file that names it. The OS drops the lock when the holder dies."""

    def __init__(self, home: Home | None) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True)
        self.path = Path(self._folder.name).resolve()
        self._claim = None
        if home:
            _claims(home).mkdir(parents=True, exist_ok=True)
            self._claim = (_claims(home) / self.path.name).open("wb", buffering=0)
            fcntl.flock(self._claim, fcntl.LOCK_EX)
            self._claim.write(os.fsencode(self.path))

    def close(self) -> None:
        self._folder.cleanup()
        if self._claim:
            Path(self._claim.name).unlink(missing_ok=True)
            self._claim.close()


def abandoned(home: Home) -> Iterator[tuple[Path, Path]]:
    """Each folder whose process is gone, with its claim."""
    for claim in sorted(_claims(home).glob(f"{_PREFIX}*")):
        try:
            with claim.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                folder = Path(os.fsdecode(file.read()))
        except (BlockingIOError, FileNotFoundError):
            continue
        # An empty claim is about to be locked by its maker.
        if folder.name == claim.name:
            yield folder, claim


def remove(path: Path) -> None:
    """A file or a folder, if it is there. Links are removed, and never followed."""
    if path.is_dir() and not path.is_symlink():
        # Go makes its module cache read-only.
        subprocess.run(["chmod", "-R", "u+rwX", path], check=False, capture_output=True)
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _claims(home: Home) -> Path:
    return home.locks / "scratch"
