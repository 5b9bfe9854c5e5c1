"""Places where CI leaves its files, as `PLACE/RUN/...`. Unlike the inbox they are only read."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from faultlens.core.errors import InputError
from faultlens.core.hashing import digest
from faultlens.core.text import count, short
from faultlens.ingest.intake import Delivery, ingest
from faultlens.store.registry import Registry
from faultlens.store.store import Store

# A run is taken once none of its files has changed for this long.
SETTLED_S = 10
_COMMIT = re.compile(r"(?<![0-9a-f])(?:[0-9a-f]{64}|[0-9a-f]{40})(?![0-9a-f])")


@dataclass(frozen=True)
class File:
    # Under the place. Its first part names the run, so an archive at the top is a run by itself.
    path: str
    size: int
    changed: float

    @property
    def run(self) -> str:
        return self.path.partition("/")[0]


class Drop(Protocol):
    def files(self) -> Iterator[File]: ...

    def opened(self, run: str) -> AbstractContextManager[Path]:
        """The run's folder, or its file, on this machine."""


class Folder:
    def __init__(self, path: Path) -> None:
        self._path = path

    def files(self) -> Iterator[File]:
        if not self._path.is_dir():
            raise InputError(self._path, "no such folder")
        for run in self._path.iterdir():
            for path in () if run.is_symlink() else (run, *run.rglob("*")):
                try:
                    seen = path.lstat()
                except FileNotFoundError:
                    continue
                # Not the modification time, which a copy may keep from long ago.
                yield File(path.relative_to(self._path).as_posix(), seen.st_size, seen.st_ctime)

    def opened(self, run: str) -> AbstractContextManager[Path]:
        return nullcontext(self._path / run)


def settled_runs(drop: Drop, since: float) -> dict[str, str]:
    """Of each run that has changed since then, something that changes with its files."""
    runs: defaultdict[str, list[File]] = defaultdict(list)
    for file in drop.files():
        if not file.run.startswith(".") and not file.run.endswith((".tmp", ".part")):
            runs[file.run].append(file)
    return {
        run: digest(*sorted((file.path, file.size, file.changed) for file in files))
        for run, files in runs.items()
        if since <= max(file.changed for file in files) <= time.time() - SETTLED_S
    }


def load_run(store: Store, repo: str, place: str, drop: Drop, run: str) -> list[str]:
    """Files that come later join the same run."""
    registry = Registry(store.home)
    commit = found[0] if (found := _COMMIT.search(run)) else None
    registry.fetch(repo, commit)
    with drop.opened(run) as path:
        delivery = Delivery(
            [path], registry.named(repo), commit, digest(repo, place, run), via="forge"
        )
        receipt = ingest(store, delivery)
    loaded = f"{count(len(receipt.files), 'file')} of evidence at {short(receipt.commit or '')}"
    return [loaded, *receipt.warnings, *receipt.problems]
