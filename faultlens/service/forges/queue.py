"""The queue of what is still to be fetched or sent. It is on disk, so a restart loses nothing."""

import time
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from faultlens.core.atomic_write import write_file
from faultlens.core.errors import FaultlensError, StoreError
from faultlens.core.hashing import digest
from faultlens.core.home import Home
from faultlens.service.forges.api import RateLimitedError
from faultlens.store.locks import locked
from faultlens.store.registry import Registry

TaskKind = Literal["build", "pull_request", "push", "drop", "publish"]
# The waits double, so the last attempt is made about eight hours after the first.
ATTEMPTS = 11
_FIRST_WAIT_S = 30


@dataclass(frozen=True)
class Task:
    repo: str
    kind: TaskKind
    # A number, a commit, or a run in a watched place.
    what: str = ""

    def __str__(self) -> str:
        return f"{self.repo}: {self.kind.replace('_', ' ')} {self.what}".rstrip()


@dataclass(frozen=True)
class TaskResult:
    task: Task
    lines: list[str]
    failed: bool = False
    is_given_up: bool = False


class _Ticket(BaseModel, validate_by_name=True, serialize_by_alias=True):
    # The files of the queue have this key.
    task: Task = Field(validation_alias="errand", serialization_alias="errand")
    # Tells this request from one for the same task that comes while it is being done.
    id: str
    attempts: int = 0
    due: float


class TaskQueue:
    def __init__(self, home: Home) -> None:
        self._home = home

    def add(self, task: Task) -> None:
        """Asked for many times before it is begun, it is done once."""
        with locked(self._home.locks, "errands"):
            self._save(_Ticket(task=task, id=uuid.uuid4().hex, due=time.time()))

    def due(self, kinds: Collection[TaskKind]) -> list[Task]:
        return [ticket.task for ticket in self._due(kinds, None, time.time())]

    def run(
        self,
        kinds: Collection[TaskKind],
        do: Callable[[Task], list[str]],
        *,
        repo: str | None = None,
        early: bool = False,
    ) -> Iterator[TaskResult]:
        """Oldest first. `early` takes those too that are waiting after a failure."""
        for ticket in self._due(kinds, repo, float("inf") if early else time.time()):
            if not self.pause_s(ticket.task.repo):
                yield self._attempt(ticket, do)

    def pause(self, repo: str, until: float) -> None:
        """To go on asking through a rate limit can get a token banned."""
        write_file(self._pause_file(repo), str(until).encode())

    def pause_s(self, repo: str) -> float:
        try:
            return max(0, float(self._pause_file(repo).read_text()) - time.time())
        except (FileNotFoundError, ValueError):
            return 0

    def _attempt(self, ticket: _Ticket, do: Callable[[Task], list[str]]) -> TaskResult:
        task, attempts = ticket.task, ticket.attempts + 1
        wait_s = _FIRST_WAIT_S * 2**ticket.attempts
        # Counted beforehand, so that a task which kills its process is not tried for ever.
        later = ticket.model_copy(update={"attempts": attempts, "due": time.time() + wait_s})
        self._replace(ticket, later if attempts < ATTEMPTS else None)
        try:
            lines = do(task)
        except RateLimitedError as error:
            self.pause(task.repo, error.until)
            self._replace(ticket, ticket)
            return TaskResult(task, [str(error)], failed=True)
        except (FaultlensError, OSError) as error:
            fate = "it stays in the queue" if attempts < ATTEMPTS else "it is given up"
            said = [f"{error} (attempt {attempts}; {fate})"]
            return TaskResult(task, said, failed=True, is_given_up=attempts >= ATTEMPTS)
        self._replace(ticket, None)
        return TaskResult(task, lines)

    def _due(self, kinds: Collection[TaskKind], repo: str | None, by: float) -> list[_Ticket]:
        tickets = filter(None, map(_read, (self._home.forges / "errands").glob("*.json")))
        return [
            ticket
            for ticket in sorted(tickets, key=lambda ticket: ticket.due)
            if ticket.task.kind in kinds
            and repo in (None, ticket.task.repo)
            and ticket.due <= by
            and not self.pause_s(ticket.task.repo)
        ]

    def _replace(self, old: _Ticket, new: _Ticket | None) -> None:
        with locked(self._home.locks, "errands"):
            standing = _read(self._file(old.task))
            if standing and standing.id != old.id:
                return
            if new:
                self._save(new)
            else:
                self._file(old.task).unlink(missing_ok=True)

    def _save(self, ticket: _Ticket) -> None:
        write_file(self._file(ticket.task), ticket.model_dump_json().encode())

    def _file(self, task: Task) -> Path:
        name = digest(task.repo, task.kind, task.what)
        return self._home.forges / "errands" / f"{name}.json"

    def _pause_file(self, repo: str) -> Path:
        """A limit is that of the token, which other repositories may share."""
        entry = Registry(self._home).all().get(repo)
        login = map(str, entry.forge.login) if entry and entry.forge else [repo]
        return self._home.forges / "paused" / digest(*login)


def _read(file: Path) -> _Ticket | None:
    try:
        with suppress(FileNotFoundError):
            return _Ticket.model_validate_json(file.read_bytes())
    except ValidationError:
        raise StoreError(f"{file}: this is damaged; delete it") from None
    return None
