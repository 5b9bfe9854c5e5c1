"""The queue of what is still to be fetched or sent. It is on disk, so a restart loses nothing."""

import time
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from faultlens.durable import write_file
from faultlens.errors import FaultlensError, StoreError
from faultlens.forges.api import RateLimitedError
from faultlens.hashing import digest
from faultlens.home import Home
from faultlens.store.locks import locked

Kind = Literal["build", "pull_request", "push", "drop", "publish"]
# The waits double, so the last attempt is made about eight hours after the first.
ATTEMPTS = 11
_FIRST_WAIT_S = 30


@dataclass(frozen=True)
class Errand:
    repo: str
    kind: Kind
    # A number, a commit, or a run in a watched place.
    what: str = ""

    def __str__(self) -> str:
        return f"{self.repo}: {self.kind.replace('_', ' ')} {self.what}".rstrip()


@dataclass(frozen=True)
class Report:
    errand: Errand
    lines: list[str]
    failed: bool = False
    is_given_up: bool = False


class _Ticket(BaseModel):
    errand: Errand
    # Tells this request from one for the same errand that comes while it is being done.
    id: str
    attempts: int = 0
    due: float


class Errands:
    def __init__(self, home: Home) -> None:
        self._home = home

    def add(self, errand: Errand) -> None:
        """Asked for many times before it is begun, it is done once."""
        with locked(self._home.locks, "errands"):
            self._save(_Ticket(errand=errand, id=uuid.uuid4().hex, due=time.time()))

    def due(self, kinds: Collection[Kind]) -> list[Errand]:
        return [ticket.errand for ticket in self._due(kinds, None, time.time())]

    def run(
        self,
        kinds: Collection[Kind],
        do: Callable[[Errand], list[str]],
        *,
        repo: str | None = None,
        early: bool = False,
    ) -> Iterator[Report]:
        """Oldest first. `early` takes those too that are waiting after a failure."""
        for ticket in self._due(kinds, repo, float("inf") if early else time.time()):
            if not self.pause_s(ticket.errand.repo):
                yield self._attempt(ticket, do)

    def pause(self, repo: str, until: float) -> None:
        """To go on asking through a rate limit can get a token banned."""
        write_file(self._pause_file(repo), str(until).encode())

    def pause_s(self, repo: str) -> float:
        try:
            return max(0, float(self._pause_file(repo).read_text()) - time.time())
        except (FileNotFoundError, ValueError):
            return 0

    def _attempt(self, ticket: _Ticket, do: Callable[[Errand], list[str]]) -> Report:
        errand, attempts = ticket.errand, ticket.attempts + 1
        wait_s = _FIRST_WAIT_S * 2**ticket.attempts
        # Counted beforehand, so that an errand which kills its process is not tried for ever.
        later = ticket.model_copy(update={"attempts": attempts, "due": time.time() + wait_s})
        self._replace(ticket, later if attempts < ATTEMPTS else None)
        try:
            lines = do(errand)
        except RateLimitedError as error:
            self.pause(errand.repo, error.until)
            self._replace(ticket, ticket)
            return Report(errand, [str(error)], failed=True)
        except (FaultlensError, OSError) as error:
            fate = "it stays in the queue" if attempts < ATTEMPTS else "it is given up"
            said = [f"{error} (attempt {attempts}; {fate})"]
            return Report(errand, said, failed=True, is_given_up=attempts >= ATTEMPTS)
        self._replace(ticket, None)
        return Report(errand, lines)

    def _due(self, kinds: Collection[Kind], repo: str | None, by: float) -> list[_Ticket]:
        tickets = filter(None, map(_read, (self._home.forges / "errands").glob("*.json")))
        return [
            ticket
            for ticket in sorted(tickets, key=lambda ticket: ticket.due)
            if ticket.errand.kind in kinds
            and repo in (None, ticket.errand.repo)
            and ticket.due <= by
            and not self.pause_s(ticket.errand.repo)
        ]

    def _replace(self, old: _Ticket, new: _Ticket | None) -> None:
        with locked(self._home.locks, "errands"):
            standing = _read(self._file(old.errand))
            if standing and standing.id != old.id:
                return
            if new:
                self._save(new)
            else:
                self._file(old.errand).unlink(missing_ok=True)

    def _save(self, ticket: _Ticket) -> None:
        write_file(self._file(ticket.errand), ticket.model_dump_json().encode())

    def _file(self, errand: Errand) -> Path:
        name = digest(errand.repo, errand.kind, errand.what)
        return self._home.forges / "errands" / f"{name}.json"

    def _pause_file(self, repo: str) -> Path:
        return self._home.forges / "paused" / digest(repo)


def _read(file: Path) -> _Ticket | None:
    try:
        with suppress(FileNotFoundError):
            return _Ticket.model_validate_json(file.read_bytes())
    except ValidationError:
        raise StoreError(f"{file}: this is damaged; delete it") from None
    return None
