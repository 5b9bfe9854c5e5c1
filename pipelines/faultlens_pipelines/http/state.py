"""What the routes share: the store, the threads that work on it, and the room for deliveries."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TypeVar

import anyio
from fastapi import Depends, HTTPException, Request

from faultlens.cases.context import Context
from faultlens.core.home import Home
from faultlens.core.scratch import Scratch
from faultlens.core.settings import Settings, load_settings
from faultlens.service.tokens import Tokens
from faultlens_pipelines.http.run_links import RunLinks
from faultlens_pipelines.http.sessions import Sessions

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


class AppState:
    def __init__(self, home: Home, ui: str | None, is_https: bool) -> None:
        self.home = home
        self.tokens = Tokens(home)
        self.sessions = Sessions(home, self.tokens, is_https=is_https)
        self.runs = RunLinks(home, ui)
        # Parsing holds the interpreter's lock, so more threads would only take more memory.
        self.uploads, self.exports, self.webhooks = (WorkerPool(self, 2) for _ in range(3))
        self.reading = WorkerPool(self, 4)
        self._idle: list[Context] = []
        self._settings = (self._stamp(), load_settings(home.settings))

    @property
    def settings(self) -> Settings:
        """As the file has them now, so that a new redaction pattern holds for the next delivery."""
        if (stamp := self._stamp()) != self._settings[0]:
            self._settings = (stamp, load_settings(self.home.settings))
        return self._settings[1]

    @contextmanager
    def ctx(self) -> Iterator[Context]:
        """One thread's own. They are kept, since starting DuckDB takes longer than a request."""
        settings = self.settings
        try:
            while (ctx := self._idle.pop()).settings is not settings:
                ctx.close()
        except IndexError:
            ctx = Context(self.home, settings=settings)
        try:
            yield ctx
        finally:
            self._idle.append(ctx)

    def _stamp(self) -> tuple[int, int] | None:
        try:
            found = self.home.settings.stat()
        except FileNotFoundError:
            return None
        return found.st_ctime_ns, found.st_size


async def _state(request: Request) -> AppState:
    state: AppState = request.app.state.state
    return state


State = Annotated[AppState, Depends(_state)]
