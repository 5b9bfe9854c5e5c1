"""The commands that the MCP server runs for its tools, each in a process of its own.

So nothing that tests print can reach the protocol's stream. Clients give up on a request after
about a minute, so a command that takes longer goes on under a handle.
"""

import json
import sys
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from subprocess import PIPE
from tempfile import TemporaryFile
from typing import Any

import anyio
from anyio.abc import Process, TaskGroup
from anyio.streams.text import TextReceiveStream
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

_BAD_INPUT, _STOP_WITHIN_S, _HEARTBEAT_S = 2, 15, 5

Json = dict[str, Any]


@dataclass
class _Call:
    started: float = field(default_factory=time.monotonic)
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)
    # Set, and replaced, whenever it has said something or has ended.
    news: anyio.Event = field(default_factory=anyio.Event)
    said: str = ""
    outcome: Json | Exception | None = None

    @property
    def progress(self) -> str:
        return self.said.strip().rpartition("\n")[2].strip() or "Starting"

    def announce(self) -> None:
        self.news.set()
        self.news = anyio.Event()


class Calls:
    _group: TaskGroup

    def __init__(self, patience_s: float) -> None:
        self._patience_s = patience_s
        # By handle. An answer is kept, since the client may have stopped listening for it.
        self._calls: dict[str, _Call] = {}

    @asynccontextmanager
    async def lifespan(self, _server: object) -> AsyncIterator[None]:
        """No command outlives the server."""
        async with anyio.create_task_group() as self._group:
            try:
                yield
            finally:
                self._group.cancel_scope.cancel()

    async def start(
        self, context: Context, words: Sequence[str], shape: Callable[[Any], Json], given: str = ""
    ) -> Json:
        """What `shape` makes of the JSON that a command prints, or a handle to wait for that."""
        if any("\0" in word for word in words):
            raise ToolError("an argument holds a NUL character")
        call = _Call()
        self._group.start_soon(_run, call, words, shape, given)
        try:
            answer = await self._answer(context, call)
        except BaseException:
            # The client has cancelled it, and has no handle to come back with.
            call.scope.cancel()
            raise
        if answer is not None:
            return answer
        self._calls[handle := f"{words[0]}-{len(self._calls) + 1}"] = call
        return _running(handle, call)

    async def wait(self, context: Context, handle: str) -> Json:
        answer = await self._answer(context, call := self._named(handle))
        return _running(handle, call) if answer is None else answer

    async def cancel(self, handle: str) -> Json:
        call = self._named(handle)
        call.scope.cancel()
        while call.outcome is None:
            await call.news.wait()
        return {"status": "cancelled" if call.scope.cancelled_caught else "ended", "handle": handle}

    def _named(self, handle: str) -> _Call:
        if handle not in self._calls:
            raise ToolError(f"no call has the handle {handle!r}; they end with the server")
        return self._calls[handle]

    async def _answer(self, context: Context, call: _Call) -> Json | None:
        """None if it is still running when our patience ends."""
        with anyio.move_on_after(self._patience_s):
            while call.outcome is None:
                with anyio.move_on_after(_HEARTBEAT_S):
                    await call.news.wait()
                elapsed_s = time.monotonic() - call.started
                await context.report_progress(elapsed_s, message=call.progress)
        if isinstance(call.outcome, Exception):
            raise call.outcome
        return call.outcome


def _running(handle: str, call: _Call) -> Json:
    return {
        "status": "running",
        "handle": handle,
        "progress": call.progress,
        "next_step": "Call `wait` with this handle for the answer.",
    }


async def _run(call: _Call, words: Sequence[str], shape: Callable[[Any], Json], given: str) -> None:
    with call.scope:
        try:
            call.outcome = shape(await _printed(call, words, given))
        except Exception as error:
            # It is its caller's. Raised here, it would end the server.
            call.outcome = error
    if call.outcome is None:
        call.outcome = ToolError("it was cancelled")
    call.announce()


async def _printed(call: _Call, words: Sequence[str], given: str) -> Any:
    command = [
        sys.executable,
        "-P",
        "-m",
        "faultlens_pipelines.cli",
        words[0],
        "--json",
        *words[1:],
    ]
    with TemporaryFile() as stdin, TemporaryFile() as stdout:
        stdin.write(given.encode(errors="replace"))
        stdin.seek(0)
        process = await anyio.open_process(command, stdin=stdin, stdout=stdout, stderr=PIPE)
        try:
            assert process.stderr
            async for text in TextReceiveStream(process.stderr, errors="replace"):
                call.said += text
                call.announce()
            status = await process.wait()
        finally:
            await _stop(process)
        stdout.seek(0)
        printed = stdout.read()
    if status == _BAD_INPUT or not printed:
        cause = call.said.rpartition("error: ")[2].strip()
        raise ToolError(cause or f"it ended with status {status}")
    return json.loads(printed)


async def _stop(process: Process) -> None:
    """Gently first, so that it removes its scratch clone."""
    with anyio.move_on_after(_STOP_WITHIN_S, shield=True):
        if process.returncode is None:
            process.terminate()
        await process.aclose()
