"""The folder that CI jobs drop their files into.

    inbox/REPOSITORY/RUN/...

A RUN that is a commit id names the tested commit. Files without a RUN folder count as one run, and
REPOSITORY may be left out while only one is registered.
"""

import os
import re
import shutil
import time
import uuid
from collections.abc import Collection, Iterator
from pathlib import Path

from faultlens.cases.context import Context
from faultlens.core.errors import FaultlensError
from faultlens.ingest.intake import Delivery, Receipt, ingest
from faultlens.service.intake.refused import set_aside

# A run is taken once none of its files has changed for this long.
_SETTLED_S = 3
_LOOSE = "files"


class Inbox:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._root = ctx.store.home.inbox
        self._taken = self._root / ".taken"
        self.refused = self._root / ".refused"

    def take(self) -> list[str]:
        """Claims the runs that have settled. Returns the keys of all that wait to be read."""
        self._taken.mkdir(parents=True, exist_ok=True)
        names = list(self._ctx.registry.all())
        for name in ("", *names):
            (self._root / name).mkdir(parents=True, exist_ok=True)
            for run, paths in self._runs(self._root / name, names):
                if _has_settled(paths):
                    self._move(name, run, paths)
        return sorted(entry.name for entry in self._taken.iterdir())

    def read(self, key: str) -> Receipt:
        """The files are then deleted, since they are not redacted."""
        folder = self._taken / Path(key).name
        try:
            receipt = ingest(self._ctx.store, self._delivery(folder))
        except FaultlensError as error:
            problem = self._ctx.store.redactor.text(f"{folder}: {error}")
            receipt = Receipt("", None, None, problems=[problem])
        unread = receipt.problems + receipt.passed_over
        read = [file.name for file in receipt.files]
        if unread or not read:
            whole = [name for name in read if not _mentions(unread, name)]
            self.refuse(key, unread or ["This is no evidence."], whole)
        else:
            shutil.rmtree(folder)
        return receipt

    def refuse(self, key: str, reasons: list[str], read: Collection[str] = ()) -> None:
        """Sets aside what is left of a run."""
        folder, redactor = self._taken / Path(key).name, self._ctx.store.redactor
        set_aside(folder, self.refused / folder.name, reasons, redactor, read)

    def repository_of(self, key: str) -> str | None:
        names = list(self._ctx.registry.all())
        stated = key.partition("+")[2].replace("+", "/")
        return stated or (names[0] if len(names) == 1 else None)

    def _delivery(self, folder: Path) -> Delivery:
        registry, name = self._ctx.registry, self.repository_of(folder.name)
        if not name:
            raise FaultlensError(
                "which repository is this of? Register it with `faultlens repo add NAME PATH`, "
                "and drop its files under inbox/NAME/"
            )
        registry.fetch(name)
        repository = registry.named(name)
        # A build number can look like a short commit id, but never like a whole one.
        ids = (run.name for run in folder.iterdir() if re.fullmatch(r"[0-9a-f]{7,64}", run.name))
        commit = next((id_ for id_ in ids if len(id_) >= 40 or repository.find(id_)), None)
        return Delivery([folder], repository, commit, via="inbox")

    def _runs(self, folder: Path, names: list[str]) -> Iterator[tuple[str, list[Path]]]:
        owned = [self._root / name for name in names]
        entries = [
            e for e in folder.iterdir() if not any(other.is_relative_to(e) for other in owned)
        ]
        yield (
            _LOOSE,
            [
                e
                for e in entries
                if e.is_file() and not e.is_symlink() and not e.name.endswith((".tmp", ".part"))
            ],
        )
        folders = (
            e for e in entries if e.is_dir() and not e.is_symlink() and not e.name.startswith(".")
        )
        yield from ((run.name, list(run.iterdir())) for run in folders)

    def _move(self, name: str, run: str, paths: list[Path]) -> None:
        key = f"{time.strftime('%Y%m%dT%H%M%S')}-{uuid.uuid4().hex[:8]}+{name.replace('/', '+')}"
        target = self._taken / key / run
        if paths[0].parent == self._root / name:
            target.mkdir(parents=True)
            for path in paths:
                path.rename(target / path.name)
        else:
            target.parent.mkdir()
            paths[0].parent.rename(target)


def _mentions(texts: list[str], file: str) -> bool:
    """A text begins with the name of a file, or of a member of it."""
    return any(text == file or text.startswith((f"{file}:", f"{file}!")) for text in texts)


def _has_settled(paths: list[Path]) -> bool:
    try:
        found = [*paths, *(inner for path in paths for inner in path.rglob("*"))]
        # Not the modification time, which a copy or an unpacked archive may keep from long ago.
        changes = [os.lstat(path).st_ctime for path in found]
    except FileNotFoundError:
        return False
    return bool(changes) and time.time() - max(changes) >= _SETTLED_S
