"""Sandboxes that stay open with a test runner loaded, and fork it for each run.

Forks share their server's hash seed and addresses. So no server runs the same tests on the same
files twice, and ten repeats still come from ten processes that were started apart.
"""

import dataclasses
import os
import select
import socket
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from faultlens.execution.load import is_short_of_memory
from faultlens.execution.sandboxes.job import Launch
from faultlens.execution.supervise import LISTEN_S, Exit, Running

# Each holds about 30 MB. Ten serve the default repeats.
_MOST = 14
_FORKED = b"forked\n"


class _Server(Running):
    """The other end is `faultlens_collector.fork_server`."""

    def __init__(self, launch: Launch) -> None:
        self.served: set[Hashable] = set()
        self._socket, theirs = socket.socketpair()
        setting = os.pathsep.join(map(str, [theirs.fileno(), *launch.in_memory, "/dev"]))
        env = {**launch.env, "FAULTLENS_FORK_SERVER": setting}
        with theirs:
            super().__init__(dataclasses.replace(launch, env=env), [theirs.fileno()])
        self.launch, self._said = launch, b""

    @property
    def has_forked(self) -> bool:
        return self._said.startswith(_FORKED)

    @property
    def is_idle(self) -> bool:
        return self._said.count(b"\n") == 2

    def ask(self, run: Hashable) -> None:
        self.served.add(run)
        self.output, self.printed, self.reads, self._said = b"", 0, 0, b""
        with suppress(OSError):
            self._socket.send(b"\n")

    def listen(self, patience_s: float = LISTEN_S) -> int | None:
        select.select([self._socket.fileno(), *self.pipes], [], [], patience_s)
        status = super().listen(0)
        with suppress(BlockingIOError, ConnectionResetError):
            self._said += self._socket.recv(64, socket.MSG_DONTWAIT)
        if not self.is_idle:
            return status
        # What the fork printed last.
        super().listen(0)
        return int(self._said.removeprefix(_FORKED))

    def close(self) -> None:
        self._socket.close()
        super().close()


class ForkServers:
    """Those of one workspace, with all its copies."""

    def __init__(self) -> None:
        # The longest unused is first.
        self._idle: list[_Server] = []
        self._refused: list[Launch] = []
        self._lock = threading.Lock()
        # A sandbox ends with the thread that started it, and lanes have short-lived ones.
        self._starter = ThreadPoolExecutor(1)

    def run(self, launch: Launch, run: Hashable, watch: Callable[[Running], Exit]) -> Exit | None:
        """None if no fork was made, and the command has yet to be started."""
        if launch in self._refused:
            return None
        server = self._take(launch, run) or self._starter.submit(_Server, launch).result()
        try:
            server.ask(run)
            exit_ = watch(server)
        finally:
            self._put_back(server)
        if server.has_forked or exit_.status is None:
            return exit_
        # A new server was refused for what it loads, and the next would be too.
        self._refused += [launch] * (len(server.served) == 1)
        return None

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
        self._starter.shutdown()

    def _take(self, launch: Launch, run: Hashable) -> _Server | None:
        with self._lock:
            for server in reversed(self._idle):
                if server.launch == launch and run not in server.served:
                    self._idle.remove(server)
                    return server
        return None

    def _put_back(self, server: _Server) -> None:
        if not server.is_idle or is_short_of_memory():
            server.close()
            return
        with self._lock:
            self._idle.append(server)
            if len(self._idle) > _MOST:
                self._idle.pop(0).close()
