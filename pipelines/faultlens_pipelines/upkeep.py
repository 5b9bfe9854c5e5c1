"""Looking after the service's part of the store. It imports no Dagster."""

import fcntl
import logging
import math
import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from faultlens.core.errors import FaultlensError
from faultlens.core.home import Home
from faultlens.store.locks import locked
from faultlens.store.store import Store

_COMPACT_EVERY_S = 30


@contextmanager
def sole_service(home: Home) -> Iterator[None]:
    """Held by `faultlens serve`, and by whatever must not happen while it runs."""
    home.locks.mkdir(parents=True, exist_ok=True)
    with (home.locks / "service.lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FaultlensError(
                f"{home.root}: `faultlens serve` is running on this store; stop it first"
            ) from None
        os.utime(lock.name)
        yield


def uptime_s(home: Home) -> float:
    lock = home.locks / "service.lock"
    return time.time() - lock.stat().st_mtime if lock.exists() else math.inf


@contextmanager
def compacting(store: Store) -> Iterator[None]:
    """In a thread, since a Dagster run for each would cost more than the work."""
    # Imported late: it brings Arrow.
    from faultlens.service.compaction import compact

    def work() -> None:
        while not stop.wait(_COMPACT_EVERY_S):
            try:
                compact(store)
            except (FaultlensError, OSError) as error:
                logging.getLogger("faultlens").error("telemetry was not compacted: %s", error)

    stop, thread = threading.Event(), threading.Thread(target=work)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def forget_runs(home: Home) -> None:
    """Dagster's records quote cases and file names, and cannot be rewritten in place."""
    with locked(home.locks, "dagster"):
        for name in ("history", "schedules", "storage", "logs", home.job_log.name):
            shutil.rmtree(home.dagster / name, ignore_errors=True)
