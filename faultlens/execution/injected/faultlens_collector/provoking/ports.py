"""Takes a port that the test listens on, as another test or an earlier run may have."""

from __future__ import annotations

import socket
from contextlib import suppress
from typing import Any

from faultlens_collector.provoking import Provocation, Source

_bind = socket.socket.bind


class Ports(Source):
    def __init__(self, provocation: Provocation) -> None:
        super().__init__(provocation)
        self._taken: socket.socket | None = None

        def bind(own: socket.socket, address: Any) -> None:
            is_fixed = isinstance(address, tuple) and len(address) > 1 and address[1]
            if is_fixed and provocation.is_on and provocation.line():
                provocation.note("ports", [provocation.line(), address[1]])
            _bind(own, address)

        socket.socket.bind = bind  # type: ignore[method-assign, assignment]

    def begin(self) -> None:
        for port in self.provocation.values("port", 1):
            self._taken = socket.socket()
            # Then it is taken already.
            with suppress(OSError):
                _bind(self._taken, ("127.0.0.1", int(port)))
                self._taken.listen()

    def end(self) -> None:
        if self._taken:
            self._taken.close()
