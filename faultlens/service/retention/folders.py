"""Prunes what stands beside the batches. Each step goes by what is there, so it can be redone."""

import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from faultlens.core import scratch
from faultlens.core.home import Home
from faultlens.execution.setup_command import LISTING
from faultlens.localize.index.building import discard_if_unused, unused_indexes
from faultlens.localize.index.cache import Cache
from faultlens.service.retention.facts import AgedCase, staying_cases
from faultlens.service.retention.limits import DAY_S, Pruning
from faultlens.service.retention.snapshots import needed_by, with_its_pack
from faultlens.store.locks import locked
from faultlens.store.store import Store

_INBOX_DAYS = 7


def prune_reports(store: Store, pruning: Pruning) -> None:
    # The files first: a report is written after its case, so none is taken for an orphan.
    files = list(store.home.reports.glob("[0-9a-f]" * 16 + ".*"))
    staying = staying_cases(store, pruning)
    _remove(pruning, "report files", [file for file in files if file.name[:16] not in staying])


def prune_index(home: Home, pruning: Pruning) -> None:
    cutoff_s, cache = pruning.cutoffs.workspaces, Cache(home.cache)
    if not cutoff_s:
        return
    for folder in unused_indexes(home, cutoff_s):
        pruning.note("search indexes", folder)
        if not pruning.is_dry:
            discard_if_unused(home, folder, cutoff_s)
    count, size = cache.older_than(cutoff_s)
    if count:
        pruning.note("cached index entries", count=count, size=size)
        if not pruning.is_dry:
            cache.forget(cutoff_s)


def prune_workspaces(home: Home, pruning: Pruning, staying: Sequence[AgedCase]) -> None:
    cutoff_s = pruning.cutoffs.workspaces
    if not cutoff_s:
        return
    for folder in _older(home.environments.glob("*"), cutoff_s):
        with locked(home.locks, f"environment-{folder.name}"):
            # It is touched at each use, and an environment without it counts as unfinished.
            listing = folder / LISTING
            if _older([listing if listing.exists() else folder], cutoff_s):
                _remove(pruning, "environments", [folder], first=listing)
    in_use = {case.repo for case in staying}
    demos = (folder for folder in home.demos.glob("*") if str(folder) not in in_use)
    _remove(pruning, "demos", _older(demos, cutoff_s))
    _prune_snapshots(home, pruning, staying)


def prune_leftovers(store: Store, pruning: Pruning) -> None:
    """What killed processes left is of use to nobody, and goes whatever the limits are."""
    _remove(pruning, "unfinished batches", list(store.batches.abandoned_drafts()))
    _remove(pruning, "scratch folders", scratch.abandoned())
    inbox, cutoff_s = store.home.inbox, time.time() - _INBOX_DAYS * DAY_S
    refused = (inbox / ".refused").glob("*")
    _remove(pruning, "refused deliveries", _older(refused, max(cutoff_s, pruning.cutoffs.facts)))
    # By the time of its last change here, since a copy may keep its time from long ago.
    abandoned = [file for file in _unfinished(inbox) if file.lstat().st_ctime < cutoff_s]
    _remove(pruning, "unfinished deliveries", abandoned)


def _unfinished(inbox: Path) -> Iterator[Path]:
    """Files under the names that a copy has until it is complete, which are never read."""
    for file in inbox.rglob("*"):
        parts = file.relative_to(inbox).parts
        is_draft = file.suffix in (".tmp", ".part") or any(p.startswith(".") for p in parts[:-1])
        if is_draft and parts[0] not in (".taken", ".refused") and file.is_file():
            yield file


def _prune_snapshots(home: Home, pruning: Pruning, cases: Sequence[AgedCase]) -> None:
    """Git renews the time of an object that it is asked to write again."""
    files = [*home.snapshots.glob("??/*"), *home.snapshots.glob("pack/*.idx")]
    if not (old := _older(files, pruning.cutoffs.workspaces)):
        return
    needed = needed_by(home, {(case.repo, case.commit_sha) for case in cases if case.uncommitted})
    needed.objects.update(case.commit_sha for case in cases)
    if needed.unreadable:
        pruning.spared[f"snapshot objects, as {needed.unreadable[0]} cannot be read"] += len(old)
    else:
        unused = (part for file in filter(needed.lacks, old) for part in with_its_pack(file))
        _remove(pruning, "snapshot objects", list(unused))


def _older(paths: Iterable[Path], cutoff_s: float) -> list[Path]:
    return [path for path in paths if _changed_s(path) < cutoff_s]


def _changed_s(path: Path) -> float:
    try:
        return path.lstat().st_mtime
    except FileNotFoundError:
        return float("inf")


def _remove(pruning: Pruning, kind: str, paths: Iterable[Path], first: Path | None = None) -> None:
    for path in paths:
        pruning.note(kind, path)
        for each in () if pruning.is_dry else filter(None, [first, path]):
            scratch.remove(each)
