"""A project whose one test passes only if it can get a value from outside the repository."""

import socket
import threading
from contextlib import contextmanager

SECRET = "Zq7" + "xKp4vTm2Lw9Rb"
TESTS = "from limits import limit\ndef test_limit():\n    assert limit() == 10\n"


@contextmanager
def serving():
    """A port on this machine's loopback that answers 10."""
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def serve():
            while True:
                try:
                    connection, _ = listener.accept()
                except OSError:
                    return
                with connection:
                    connection.sendall(b"10")

        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


def falling_back(repo, expression):
    """The default changes from 10 to 100, which only a run without the real thing notices."""
    code = f"""
        import os, pathlib, socket, subprocess

        def limit():
            try:
                return int({expression})
            except (OSError, KeyError):
                return 10
    """
    repo.commit("Start", {".gitignore": "local/\n", "limits.py": code, "test_limits.py": TESTS})
    repo.edit("limits.py", "return 10", "return 100")
    repo.commit("Raise the default")
