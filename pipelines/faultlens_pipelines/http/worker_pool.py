"""The threads that work on the store for one kind of request, and the room for its deliveries."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import anyio
from fastapi import HTTPException

from faultlens.cases.context import Context
from faultlens.core.scratch import Scratch

if TYPE_CHECKING:
    from faultlens_pipelines.http.state import AppState

_Result = TypeVar("_Result")
RETRY = {"Retry-After": "5"}


class WorkerPool:
    """Requests of one kind. Each kind has its own, so that a flood of one starves no other."""

    def __init__(self, state: "AppState", threads: int) -> None:
        self._state = state
        self._limiter = anyio.CapacityLimiter(threads)
        self._inside = 0

    @contextmanager
    def admitted(self) -> Iterator[Path]:
        """Gives a folder for the body, outside the store, since that is not redacted yet."""
        limits = self._state.settings.service
        if self._inside >= limits.max_waiting:
            raise HTTPException(503, "too many deliveries are waiting; try again", RETRY)
        if shutil.disk_usage(self._state.home.root).free < limits.min_free_mb << 20:
            raise HTTPException(503, "the disk of the store is nearly full", RETRY)
        self._inside += 1
        try:
            with Scratch() as folder:
                yield folder
        finally:
            self._inside -= 1

    async def work(self, task: Callable[[Context], _Result]) -> _Result:
        def run() -> _Result:
            with self._state.ctx() as ctx:
                return task(ctx)

        return await anyio.to_thread.run_sync(run, limiter=self._limiter)
