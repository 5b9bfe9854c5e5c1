"""Dagster's programs as child processes, none of which outlives the service."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from importlib.metadata import entry_points

from faultlens.core.home import Home

_STOP_WITHIN_S = 15
# Its input ends when the service does, even by a kill. Left running, it would hold the port and
# start the same work as the next service. The program is reached through its entry point, since
# the script itself need not be on PATH.
_START = """
import gc, os, signal, threading
def follow():
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)
threading.Thread(target=follow, daemon=True).start()
gc.set_threshold(50_000)
from {module} import {name} as main
main()
"""


def script(name: str) -> str:
    """The entry point of an installed program, as `module:function`."""
    [entry] = entry_points(group="console_scripts", name=name)
    return entry.value


@contextlib.contextmanager
def child(
    home: Home, entry: str, *arguments: str, **variables: str
) -> Iterator[subprocess.Popen[bytes]]:
    env = {**os.environ, "FAULTLENS_HOME": str(home.root), "DAGSTER_HOME": str(home.dagster)}
    module, _, name = entry.partition(":")
    with subprocess.Popen(
        [sys.executable, "-c", _START.format(module=module, name=name), *arguments],
        env=env | variables,
        # So that no module of the user's current folder is imported by mistake.
        cwd=home.dagster,
        stdin=subprocess.PIPE,
        stdout=sys.stderr,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGINT)
                deadline = time.monotonic() + _STOP_WITHIN_S
                while process.poll() is None and time.monotonic() < deadline:
                    time.sleep(0.1)
                os.killpg(process.pid, signal.SIGKILL)
