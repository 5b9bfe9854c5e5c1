"""The jobs that ran outside Dagster, each kept in a file until Dagster has recorded it.

Loading Dagster and writing its events takes longer than ranking a case, so no answer waits for it.
"""

import fcntl
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from pydantic import BaseModel, Field, ValidationError

from faultlens.core.home import Home
from faultlens.store.locks import locked

_RECORDER = "recorder"


class Step(BaseModel):
    # That of its asset's op.
    name: str
    start_s: float
    end_s: float
    # What its asset shows, and could not read from the store later. Redacted, as the error is.
    notes: list[str] = []
    error: str | None = None


class LoggedJob(BaseModel):
    job: str
    # That of the Dagster run which will record it.
    run_id: str = Field(default_factory=lambda: str(uuid.uuid4()))
    partition: str | None = None
    # By op, its configuration.
    ops: dict[str, dict[str, Any]] = {}
    tags: dict[str, str] = {}
    steps: list[Step] = []


@contextmanager
def opened(home: Home, job: LoggedJob) -> Iterator[IO[str]]:
    """The job's file, locked for as long as it runs. Its last whole line counts."""
    home.job_log.mkdir(parents=True, exist_ok=True)
    name = f"{time.time_ns()}-{job.run_id}.jsonl"
    with (draft := home.job_log / f".{name}").open("w", encoding="utf-8") as file:
        # Locked before it is seen, or it would pass for ended.
        fcntl.flock(file, fcntl.LOCK_EX)
        note(file, job)
        draft.rename(home.job_log / name)
        yield file


def note(file: IO[str], job: LoggedJob) -> None:
    print(job.model_dump_json(), file=file, flush=True)


def unrecorded(home: Home) -> list[LoggedJob]:
    """The oldest first, with those that are still running."""
    return [job for file in files(home) if (job := read(file))]


def ended(home: Home) -> Iterator[LoggedJob]:
    """The oldest first. Each one's file is removed when the next is asked for."""
    for path in files(home):
        with suppress(BlockingIOError, FileNotFoundError), path.open("r+") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if job := read(path):
                yield job
            path.unlink()


def recording(home: Home) -> AbstractContextManager[None]:
    """Held by the one process that records."""
    return locked(home.locks, _RECORDER)


def has_recorder(home: Home) -> bool:
    with suppress(FileNotFoundError), (home.locks / f"{_RECORDER}.lock").open() as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def files(home: Home) -> list[Path]:
    return sorted(home.job_log.glob("[!.]*.jsonl"))


def read(file: Path) -> LoggedJob | None:
    with suppress(FileNotFoundError):
        for line in reversed(file.read_bytes().splitlines()):
            with suppress(ValidationError):
                return LoggedJob.model_validate_json(line)
    return None
