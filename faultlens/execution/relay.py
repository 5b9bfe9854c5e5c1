"""Carries connections between a sandbox's loopback and this machine's, through a Unix socket.

Faultlens serves the outer half. As a script, `relay.py FOLDER HOST PORT` is the inner half: it
returns once it is listening, and ends with the sandbox. So it imports only the standard library.
"""

import contextlib
import os
import socket
import sys
import threading
from collections.abc import Callable


def serve(listener: socket.socket, connect: Callable[[], socket.socket]) -> None:
    """Relays connections until the listener is shut down."""
    with contextlib.suppress(OSError):
        while True:
            threading.Thread(
                target=_join, args=(listener.accept()[0], connect), daemon=True
            ).start()


def unix_address(folder: int, host: str, port: int) -> str:
    """Through the folder's descriptor, since the path of a socket may not exceed 108 bytes."""
    return f"/proc/self/fd/{folder}/relay-{host}-{port}"


def _join(near: socket.socket, connect: Callable[[], socket.socket]) -> None:
    with near, contextlib.suppress(OSError), connect() as far:
        back = threading.Thread(target=_pump, args=(far, near), daemon=True)
        back.start()
        _pump(near, far)
        back.join()


def _pump(source: socket.socket, sink: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def main(folder: str, host: str, port: str) -> None:
    address = unix_address(os.open(folder, os.O_PATH), host, int(port))
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, int(port)), family=family)

    def connect() -> socket.socket:
        outer = socket.socket(socket.AF_UNIX)
        outer.connect(address)
        return outer

    if not os.fork():
        serve(listener, connect)


if __name__ == "__main__":
    main(*sys.argv[1:])
