"""Runs a command under deadlines that it cannot switch off."""

import contextlib
import os
import select
import signal
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass

from faultlens.execution.sandboxes.job import Launch

_KEPT_OUTPUT = 1 << 16
_POLL_S = 0.25


@dataclass(frozen=True)
class Exit:
    # None when we ended it.
    status: int | None
    # The end of standard output and standard error, interleaved.
    output: str


def supervise(launch: Launch, *, give_up: Callable[[], bool]) -> Exit:
    """`give_up` is asked a few times a second. Nothing that the command started outlives it."""
    process = subprocess.Popen(
        launch.argv,
        env=launch.env,
        cwd=launch.cwd,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    assert process.stdout
    pipe, output, asked = [process.stdout], b"", time.monotonic()
    try:
        while True:
            if not pipe:
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_S)
            status = process.poll()
            if pipe and select.select(pipe, [], [], _POLL_S if status is None else 0)[0]:
                chunk = os.read(process.stdout.fileno(), _KEPT_OUTPUT)
                output, pipe = (output + chunk)[-_KEPT_OUTPUT:], pipe if chunk else []
            if status is not None:
                break
            if time.monotonic() - asked >= _POLL_S:
                asked = time.monotonic()
                if give_up():
                    break
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        process.stdout.close()
    return Exit(status, output.decode(errors="replace"))
