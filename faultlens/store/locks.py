"""A readers-writer lock across processes.

DuckDB fails, rather than waits, when another process has the file open. The OS drops these locks
when their holder dies, so a killed process leaves nothing stuck.
"""

import fcntl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(
    folder: Path, name: str, *, exclusive: bool = True, on_wait: Callable[[], None] = lambda: None
) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{name}.lock").open("a") as lock:
        # A waiting writer holds the turnstile, so a stream of readers cannot starve it.
        with (folder / f"{name}.turnstile").open("a") as turnstile:
            fcntl.flock(turnstile, fcntl.LOCK_EX)
            kind = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
            try:
                fcntl.flock(lock, kind | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                fcntl.flock(lock, kind)
        yield
