"""A connection that stays open for a moment after a read, in case another follows.

Attaching the file takes longer than most reads. A timer closes the connection, so whatever its
thread goes on to wait for, no writer waits for that.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Generic, TypeVar

_Connection = TypeVar("_Connection")
_PAUSE_S = 0.05
# However many reads follow, a writer then has its turn.
_LONGEST_S = 0.5


class Lingering(Generic[_Connection]):
    def __init__(self) -> None:
        self._mutex = threading.RLock()
        self._kept: tuple[ExitStack, _Connection, float, threading.Timer] | None = None

    @contextmanager
    def connection(
        self, connect: Callable[[], AbstractContextManager[_Connection]]
    ) -> Iterator[_Connection]:
        with self._mutex:
            kept, self._kept = self._kept, None
        with ExitStack() as stack:
            if kept:
                opened, connection, since, timer = kept
                timer.cancel()
                stack.push(opened)
            else:
                connection, since = stack.enter_context(connect()), time.monotonic()
            yield connection
            with self._mutex:
                if not self._kept and time.monotonic() - since < _LONGEST_S:
                    timer = threading.Timer(_PAUSE_S, self.close)
                    self._kept = stack.pop_all(), connection, since, timer
                    timer.start()

    def close(self) -> None:
        with self._mutex:
            kept, self._kept = self._kept, None
            if kept:
                kept[3].cancel()
                kept[0].close()
