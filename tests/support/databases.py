"""Real PostgreSQL and Redis, on loopback."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from support.ports import free_port
from support.tools import need


@contextmanager
def _server(command, is_ready, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as server:
        try:
            while subprocess.run(is_ready, capture_output=True).returncode:
                assert server.poll() is None
                time.sleep(0.1)
            yield
        finally:
            # For PostgreSQL, the signal that does not wait for its clients.
            server.send_signal(2)


@contextmanager
def postgres():
    """Gives its URL."""
    need("pg_ctlcluster")
    programs, port = max(Path("/usr/lib/postgresql").glob("*/bin")), str(free_port())
    # It refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        terms = {"user": user, "cwd": folder}
        setup = [
            programs / "initdb",
            "--no-sync",
            "-A",
            "trust",
            "-U",
            "test",
            "-E",
            "UTF8",
            "data",
        ]
        subprocess.run(setup, check=True, capture_output=True, **terms)
        where = ["-h", "127.0.0.1", "-p", port]
        command = [programs / "postgres", "-D", "data", "-F", "-k", folder, *where]
        with _server(command, [programs / "pg_isready", *where, "-U", "test"], **terms):
            yield f"postgresql+psycopg2://test@127.0.0.1:{port}/postgres"


@contextmanager
def redis():
    port = str(free_port())
    command = [need("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
    with _server(command, [need("redis-cli"), "-h", "127.0.0.1", "-p", port, "ping"]):
        yield f"redis://127.0.0.1:{port}/0"
