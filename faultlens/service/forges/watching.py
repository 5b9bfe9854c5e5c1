"""Asks forges and watched places what is new, and queues a task for each thing."""

import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path

from pydantic import BaseModel, ValidationError

from faultlens.core.atomic_write import write_file
from faultlens.core.errors import FaultlensError
from faultlens.core.hashing import digest
from faultlens.core.home import Home
from faultlens.service.forges.api import RateLimitedError
from faultlens.service.forges.buckets import Bucket
from faultlens.service.forges.providers import open_forge
from faultlens.service.forges.queue import Task, TaskKind, TaskQueue
from faultlens.service.forges.watched_folders import Drop, Folder, settled_runs
from faultlens.store.integrations import Connection
from faultlens.store.registry import Registration

_DAY_S = 86_400
# For clocks that differ, and for what had not settled at the last look.
_OVERLAP_S = 3600
# Given the time to look back to: each task, and a mark that changes when it is due again.
_Listing = Callable[[float], Iterator[tuple[Task, str]]]


class _Seen(BaseModel):
    at: float
    marks: set[str]


def open_drop(entry: Registration, place: str) -> Drop:
    if not place.startswith("s3://"):
        return Folder(Path(place))
    if not entry.s3_endpoint:
        raise FaultlensError(f"{place} needs --s3-endpoint")
    return Bucket(place, entry.s3_endpoint)


def look_around(
    home: Home, repo: str, entry: Registration, *, ask_forge: bool, days: int = 1, pulls: int = 100
) -> list[str]:
    """Back to the last look, or for `days` if that is longer. Returns the problems."""
    listings: dict[str, _Listing] = {
        place: partial(_dropped, repo, entry, place) for place in entry.drops
    }
    tasks, problems = TaskQueue(home), []
    if wait_s := tasks.pause_s(repo):
        return [f"{repo}: a rate limit holds for another {wait_s:.0f} s"]
    if entry.forge and ask_forge:
        listings[entry.forge.git_url] = partial(_on_forge, repo, entry.forge, pulls)
    for place, listing in listings.items():
        try:
            _queue_news(tasks, home.forges / "seen" / digest(repo, place), listing, days)
        except (FaultlensError, OSError) as error:
            if isinstance(error, RateLimitedError):
                tasks.pause(repo, error.until)
            problems.append(f"{repo}: {error}")
    return problems


def _queue_news(tasks: TaskQueue, file: Path, listing: _Listing, days: int) -> None:
    now = _Seen(at=time.time(), marks=set())
    try:
        before = _Seen.model_validate_json(file.read_bytes())
    except (FileNotFoundError, ValidationError):
        # To forget costs only time: whatever is loaded twice counts once.
        before = _Seen(at=now.at, marks=set())
    since = max(0, min(now.at - days * _DAY_S, before.at - _OVERLAP_S))
    for task, state in listing(since):
        now.marks.add(mark := digest(task, state))
        if mark not in before.marks:
            tasks.add(task)
    write_file(file, now.model_dump_json().encode())


def _dropped(
    repo: str, entry: Registration, place: str, since: float
) -> Iterator[tuple[Task, str]]:
    for run, state in settled_runs(open_drop(entry, place), since).items():
        yield Task(repo, "drop", f"{place}/{run}"), state


def _on_forge(
    repo: str, connection: Connection, pulls: int, since: float
) -> Iterator[tuple[Task, str]]:
    found: list[tuple[TaskKind, int, str]] = []
    # With no patience: the next look is the retry.
    with open_forge(connection, patience_s=0) as forge:
        found += (("build", *one) for one in forge.builds(datetime.fromtimestamp(since, UTC)))
        recent = islice(forge.pulls(only_open=False, pages=pulls), pulls)
        found += (("pull_request", pull.number, pull.updated.isoformat()) for pull in recent)
    return ((Task(repo, kind, str(number)), state) for kind, number, state in sorted(found))
