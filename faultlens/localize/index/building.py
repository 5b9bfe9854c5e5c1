"""Keeps an index for each commit that was lately asked for.

A new one starts as hard links to that of an ancestor, and takes in only what changed. None is ever
made from a later commit or another branch, so nothing of those can be found or sway a score.
"""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from faultlens.core.atomic_write import check_files, checksums_of, write_file
from faultlens.core.errors import StoreError
from faultlens.core.git.repository import Repository, Tree
from faultlens.core.hashing import digest
from faultlens.core.home import Home
from faultlens.core.progress import Progress
from faultlens.core.settings import Settings
from faultlens.ingest.git_history.paths import storable
from faultlens.localize.index.blobs import file_passages
from faultlens.localize.index.cache import Cache
from faultlens.localize.index.cleaning import cleaned
from faultlens.localize.index.commits import commit_passages
from faultlens.localize.index.corpus import Corpus
from faultlens.localize.index.entries import Passage, link
from faultlens.localize.index.selection import wanted_files
from faultlens.store.locks import locked
from faultlens.store.store import Store

# Raise it whenever the same content would give other passages.
_VERSION = 1
_KEPT = 6
_UNUSED_S = 30 * 86_400
_SEAL = "checksums.json"
_CORPORA = ("symbols", "files", "history")
# What was removed still counts in tantivy's statistics. Beyond this share, an index is made anew.
_MOST_REMOVED = 0.25


@dataclass(frozen=True)
class Index:
    repository: Repository
    commit: str
    tree: Tree
    folder: Path
    symbols: Corpus
    files: Corpus
    # Commits, pull requests and hunks.
    history: Corpus
    # The files and commits that had to be taken in just now.
    new_files: int = 0
    new_commits: int = 0


@dataclass
class _Contents:
    # The blob of each file that was considered, and the paths of those that proved to be unfit.
    files: dict[str, str] = field(default_factory=dict)
    unfit: list[str] = field(default_factory=list)
    commits: list[str] = field(default_factory=list)
    # Files and commits, since it was last made from nothing.
    removed: int = 0


def open_index(
    store: Store,
    settings: Settings,
    repository: Repository,
    commit: str,
    uncommitted: bool = False,
    progress: Progress | None = None,
) -> Index:
    """Made first if need be. `uncommitted` says that the commit is a snapshot of a working tree."""
    if uncommitted:
        # The next snapshot will not descend from this one, but it will from its parent.
        open_index(store, settings, repository, repository.resolve(f"{commit}^"), False, progress)
    recipe = digest(_VERSION, settings.redaction.patterns, settings.redaction.fields)
    line = digest(repository.name, recipe, settings.history.depth, sorted(repository.boundary))
    folder, tree = store.home.index / line / commit, repository.tree(commit)
    with locked(store.home.locks, "index", exclusive=False), locked(store.home.locks, line):
        try:
            new = (0, 0)
            if not folder.exists():
                (progress or Progress()).doing("Indexing the repository")
                last = repository.resolve(f"{commit}^") if uncommitted else commit
                commits = repository.ancestors(last, settings.history.depth)
                new = _Builder(store, recipe, repository, tree).build(folder, commits)
            _check(folder)
            os.utime(folder)
            _prune(folder.parent)
            symbols, files, history = (Corpus(folder / name) for name in _CORPORA)
        except ValueError as error:
            raise StoreError(f"{folder}: {error}; `faultlens rebuild` clears the index") from None
    return Index(repository, commit, tree, folder, symbols, files, history, *new)


def clear_index(home: Home) -> None:
    """Remove every index and the cache. They are made again when next asked for."""
    with locked(home.locks, "index"):
        _discard(home.index)
        Cache(home.cache).clear()


def unused_indexes(home: Home, cutoff_s: float) -> list[Path]:
    with locked(home.locks, "index"):
        return [f for f in home.index.glob("[!.]*/[!.]*") if f.stat().st_mtime < cutoff_s]


def discard_if_unused(home: Home, folder: Path, cutoff_s: float) -> None:
    with locked(home.locks, "index"):
        if folder.exists() and folder.stat().st_mtime < cutoff_s:
            _discard(folder)


class _Builder:
    def __init__(self, store: Store, recipe: str, repository: Repository, tree: Tree) -> None:
        self._reading = (Cache(store.home.cache), recipe, store.redactor)
        self._redactor = store.redactor
        self._repository = repository
        self._tree = tree

    def build(self, folder: Path, commits: list[str]) -> tuple[int, int]:
        """Builds the index. Returns the numbers of files and of commits that were taken in."""
        draft = _emptied(folder.with_name(".draft"))
        old = self._start(draft)
        new = _Contents(self._wanted(), commits=commits)
        stale = {path for path, blob in old.files.items() if new.files.get(path) != blob}
        fresh = {path: blob for path, blob in new.files.items() if old.files.get(path) != blob}
        indexed = self._change_files(draft, fresh, stale)
        new.unfit = sorted({*old.unfit} - stale | {p for p in fresh if storable(p) not in indexed})

        left_out = {*new.unfit, *self._tree.entries.keys() - new.files.keys()}
        gone, added = {*old.commits} - {*commits}, sorted({*commits} - {*old.commits})
        passages = commit_passages(*self._reading, self._repository, added)
        Corpus(draft / "history").change(
            (passage for passage in passages if passage.entry.path not in left_out),
            [link("commit", sha) for sha in gone],
        )
        new.removed = old.removed + len(stale) + len(gone)
        write_file(draft / "contents.json", json.dumps(asdict(new)).encode())
        (draft / _SEAL).unlink(missing_ok=True)
        write_file(draft / _SEAL, json.dumps(checksums_of(draft)).encode())
        draft.rename(folder)
        return len(fresh), len(added)

    def _wanted(self) -> dict[str, str]:
        """A file whose very name is a secret stays out."""
        files = wanted_files(self._repository, self._tree)
        names = cleaned(self._redactor, [[storable(path)] for path in files])
        return {p: files[p] for p, [name] in zip(files, names, strict=True) if name == storable(p)}

    def _start(self, draft: Path) -> _Contents:
        for base in _latest_first(draft.parent):
            if self._repository.is_ancestor(base.name, self._tree.revision):
                _check(base)
                old = _Contents(**json.loads((base / "contents.json").read_bytes()))
                if old.removed <= _MOST_REMOVED * (len(old.files) + len(old.commits)):
                    # Tantivy replaces its files and never changes one.
                    ignore = shutil.ignore_patterns("*.lock")
                    shutil.copytree(base, draft, copy_function=os.link, ignore=ignore)
                    return old
        for name in _CORPORA:
            Corpus.create(draft / name)
        return _Contents()

    def _change_files(self, draft: Path, fresh: dict[str, str], stale: set[str]) -> set[str | None]:
        """Returns the paths that were taken in."""
        files: list[Passage] = []

        def symbols() -> Iterator[Passage]:
            for file, found in file_passages(*self._reading, self._tree, fresh):
                files.append(file)
                yield from found

        removed = [link("in", storable(path)) for path in stale]
        Corpus(draft / "symbols").change(symbols(), removed)
        Corpus(draft / "files").change(files, removed)
        return {file.entry.path for file in files}


def _check(folder: Path) -> None:
    """Tantivy reads damage as other answers, or panics. An older index has no seal."""
    if (folder / _SEAL).exists():
        check_files(folder, dict(json.loads((folder / _SEAL).read_bytes())))


def _prune(line: Path) -> None:
    """Other settings and other clones have lines of their own, which may never be used again."""
    for old in _latest_first(line)[_KEPT:]:
        _discard(old)
    for other in line.parent.glob("*/[!.]*"):
        # Its own users may be removing it.
        with suppress(FileNotFoundError):
            if time.time() - other.stat().st_mtime > _UNUSED_S:
                _discard(other)


def _latest_first(line: Path) -> list[Path]:
    return sorted(line.glob("[!.]*"), key=lambda folder: -folder.stat().st_mtime_ns)


def _discard(folder: Path) -> None:
    """Renamed first, so that a kill leaves no half of an index under its name."""
    rubbish = _emptied(folder.with_name(".discarded"))
    if folder.exists():
        shutil.rmtree(folder.rename(rubbish))


def _emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    return folder
