"""Asks forges and watched places what is new, and queues a task for each thing."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from faultlens.core.atomic_write import write_file
from faultlens.core.errors import FaultlensError
from faultlens.core.hashing import digest
from faultlens.service.forges.api import RateLimitedError
from faultlens.service.forges.buckets import Bucket
from faultlens.service.forges.providers import open_forge
from faultlens.service.forges.queue import Task, TaskKind, TaskQueue
from faultlens.service.forges.watched_folders import Drop, Folder, settled_runs
from faultlens.store.integrations import Connection
from faultlens.store.registry import Registration
from faultlens.store.store import Store

_DAY_S = 86_400
# For clocks that differ, and for what had not settled at the last look.
_OVERLAP_S = 3600
# A forge does not send again a webhook that was missed, so each is asked at least so often.
_LOOK_BACK_EVERY_S = 900


class _Seen(BaseModel):
    at: float
    marks: set[str]
    # See `Forge.news_mark`.
    news: list[str] = []

    @classmethod
    def read(cls, file: Path) -> Self | None:
        try:
            return cls.model_validate_json(file.read_bytes())
        except (FileNotFoundError, ValidationError):
            # To forget costs only time: whatever is loaded twice counts once.
            return None


def open_drop(entry: Registration, place: str) -> Drop:
    if not place.startswith("s3://"):
        return Folder(Path(place))
    if not entry.s3_endpoint:
        raise FaultlensError(f"{place} needs --s3-endpoint")
    return Bucket(place, entry.s3_endpoint)


def look_around(
    store: Store,
    repo: str,
    entry: Registration,
    *,
    asked_ago_s: float,
    days: int = 1,
    pulls: int = 100,
) -> list[str]:
    """Back to the last look, or for `days` if that is longer. Returns the problems.

    A forge that was asked within `asked_ago_s` is asked again only if it is polled and has news.
    """
    tasks, problems = TaskQueue(store.home), []
    if wait_s := tasks.pause_s(repo):
        return [f"{repo}: a rate limit holds for another {wait_s:.0f} s"]
    for place in (*entry.drops, *([entry.forge.git_url] if entry.forge else [])):
        file = store.home.forges / "seen" / digest(repo, place)
        before, now = _Seen.read(file), _Seen(at=time.time(), marks=set())
        since = max(0, min(now.at - days * _DAY_S, (before or now).at - _OVERLAP_S))
        try:
            if place in entry.drops or not entry.forge:
                found = _dropped(repo, entry, place, since)
            elif _is_due(entry.forge, before, now, min(asked_ago_s, _LOOK_BACK_EVERY_S)):
                found = _on_forge(store, repo, entry.forge, pulls, since)
            else:
                continue
            for task, state in found:
                now.marks.add(mark := digest(task, state))
                if not before or mark not in before.marks:
                    tasks.add(task)
            write_file(file, now.model_dump_json().encode())
        except (FaultlensError, OSError) as error:
            if isinstance(error, RateLimitedError):
                tasks.pause(repo, error.until)
            problems.append(f"{repo}: {error}")
    return problems


def _is_due(connection: Connection, before: _Seen | None, now: _Seen, every_s: float) -> bool:
    """Also notes in `now` how the forge stands."""
    if connection.poll:
        with open_forge(connection, patience_s=0) as forge:
            now.news = forge.news_mark(before.news if before else []) or [""]
    has_news = connection.poll and not (before and all(now.news) and now.news == before.news)
    return has_news or not before or now.at - before.at >= every_s


def _dropped(
    repo: str, entry: Registration, place: str, since: float
) -> Iterator[tuple[Task, str]]:
    for run, state in settled_runs(open_drop(entry, place), since).items():
        yield Task(repo, "drop", f"{place}/{run}"), state


def _on_forge(
    store: Store, repo: str, connection: Connection, pulls: int, since: float
) -> Iterator[tuple[Task, str]]:
    found: list[tuple[TaskKind, int, str]] = []
    red = store.warehouse.rows("red_builds", repo=repo, now_ns=time.time_ns())
    # With no patience: the next look is the retry.
    with open_forge(connection, patience_s=0) as forge:
        builds = forge.builds(datetime.fromtimestamp(since, UTC), [row["build_id"] for row in red])
        found += (("build", *one) for one in builds)
        recent = islice(forge.pulls(only_open=False, pages=pulls), pulls)
        found += (("pull_request", pull.number, pull.updated.isoformat()) for pull in recent)
    return ((Task(repo, kind, str(number)), state) for kind, number, state in sorted(found))
