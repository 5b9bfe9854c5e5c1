"""What the routes share: the store, its settings and the threads that work on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import Depends, Request

from faultlens.cases.context import Context
from faultlens.core.home import Home
from faultlens.core.settings import Settings, load_settings
from faultlens.service.tokens import Tokens
from faultlens_pipelines.http.gathering import Gatherer
from faultlens_pipelines.http.run_links import RunLinks
from faultlens_pipelines.http.sessions import Sessions
from faultlens_pipelines.http.worker_pool import WorkerPool


class AppState:
    def __init__(self, home: Home, ui: str | None, is_https: bool) -> None:
        self.home, self.is_https = home, is_https
        self.tokens = Tokens(home)
        self.sessions = Sessions(home, self.tokens, is_https=is_https)
        self.runs = RunLinks(home, ui)
        # Parsing holds the interpreter's lock, so more threads would only take more memory.
        self.uploads, self.exports, self.webhooks = (WorkerPool(self, 2) for _ in range(3))
        self.gatherer = Gatherer(self.exports)
        self.reading, self.deciding = WorkerPool(self, 4), WorkerPool(self, 2)
        self._idle: list[Context] = []
        self._settings = (self._stamp(), load_settings(home.settings))

    @property
    def settings(self) -> Settings:
        """As the file has them now, so that a new redaction pattern holds for the next delivery."""
        if (stamp := self._stamp()) != self._settings[0]:
            self._settings = (stamp, load_settings(self.home.settings))
        return self._settings[1]

    def address(self, request: Request) -> str:
        """Where the sender reaches the service. A proxy may hide that, and a tunnel change it."""
        is_stated = self.is_https and self.home.address.exists()
        return self.home.address.read_text() if is_stated else str(request.base_url).rstrip("/")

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
