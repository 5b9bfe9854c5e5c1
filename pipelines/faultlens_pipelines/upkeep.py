"""Looking after the service's part of the store. It imports no Dagster."""

import fcntl
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from faultlens.core.errors import FaultlensError
from faultlens.core.home import Home
from faultlens.store.locks import locked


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
        yield


def forget_runs(home: Home) -> None:
    """Dagster's records quote cases and file names, and cannot be rewritten in place."""
    with locked(home.locks, "dagster"):
        for name in ("history", "schedules", "storage", "logs"):
            shutil.rmtree(home.dagster / name, ignore_errors=True)
