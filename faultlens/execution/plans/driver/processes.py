"""The programs that a plan starts, and what they print."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

KEPT = 1 << 20
POLL_S = 0.02


class StepError(Exception):
    pass


class Process:
    def __init__(self, argv: list[str], env: dict[str, str], scratch: Path) -> None:
        descriptor, name = tempfile.mkstemp(dir=scratch)
        self._file = Path(name)
        self._start = 0
        self.popen = subprocess.Popen(argv, env=env, stdout=descriptor, stderr=descriptor)
        os.close(descriptor)

    def output(self) -> bytes:
        with self._file.open("rb") as file:
            file.seek(max(self._start, self._file.stat().st_size - KEPT))
            return file.read(KEPT)

    def forget_output(self) -> None:
        self._start = self._file.stat().st_size

    def failure(self, what: str) -> StepError:
        last = "\n".join(self.output().decode(errors="replace").strip().splitlines()[-12:])
        return StepError(f"{what}. It printed:\n{last}" if last else what)


def finish(process: Process, limit: float) -> int | None:
    try:
        return process.popen.wait(limit)
    except subprocess.TimeoutExpired:
        process.popen.kill()
        return None


def wait_until(process: Process, is_ready: Callable[[], bool], what: str, limit: float) -> None:
    deadline = time.monotonic() + limit
    while not is_ready():
        if (status := process.popen.poll()) is not None:
            raise process.failure(f"the service ended with status {status} before it could {what}")
        if time.monotonic() > deadline:
            raise process.failure(f"the service did not {what} within {limit:g} s")
        time.sleep(POLL_S)
