"""Measures a command or a call, each time in a new process, and prints the figures."""

import gc
import multiprocessing
import os
import resource
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

FAULTLENS = Path(sys.executable).with_name("faultlens")
TIMES = int(os.environ.get("TIMES", "3"))
# The unit of `ru_maxrss` differs.
_PER_MB = 1 << (20 if sys.platform == "darwin" else 10)


class Cost(NamedTuple):
    seconds: float
    # The most that the process ever held, with Python and its libraries.
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"

    def beside(self, other: "Cost") -> str:
        return f"{self.seconds:.2f} s ({self.seconds / other.seconds:.2f} times)"


def of_command(
    *command: str | Path,
    folder: Path | None = None,
    variables: Mapping[str, str] | None = None,
    statuses: Collection[int] = (0,),
    limit_s: float = 24 * 3600,
) -> Cost:
    """At the limit it is killed, and `subprocess.TimeoutExpired` is raised."""
    environment = {**os.environ, **(variables or {})}
    # A user's programs start from bytecode.
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=output, stderr=output
        )
        timer = threading.Timer(limit_s, os.kill, (process.pid, signal.SIGKILL))
        timer.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            timer.cancel()
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if seconds >= limit_s:
            raise subprocess.TimeoutExpired(command, limit_s)
        if process.returncode not in statuses:
            output.seek(0)
            raise subprocess.CalledProcessError(process.returncode, command, output.read()[-2000:])
    return Cost(seconds, usage.ru_maxrss / _PER_MB)


def of_slow_peer(run: Callable[..., Cost], ours: Cost, plain: Cost) -> str:
    """Run once, and not to its end if it is far behind, since that can take an hour."""
    limit_s = max(40, 1.25 * ours.seconds)
    try:
        return run(limit_s=limit_s).beside(plain)
    except subprocess.TimeoutExpired:
        return f"stopped after {limit_s:.0f} s"
    except subprocess.CalledProcessError as error:
        return f"it ends with status {error.returncode}"


def apart(function: Callable[..., Any], *arguments: object) -> Any:
    """In a process of its own: a child's peak of memory starts from that of its parent."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def of_call(prepare: Callable[..., Callable[[], object]], *arguments: object) -> Cost:
    """Of the function that `prepare` returns."""
    cost: Cost = apart(_call, prepare, *arguments)
    return cost


def _call(prepare: Callable[..., Callable[[], object]], *arguments: object) -> Cost:
    # As the command sets it. A peer gets the same.
    gc.set_threshold(50_000)
    work = prepare(*arguments)
    started = time.perf_counter()
    work()
    seconds = time.perf_counter() - started
    return Cost(seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _PER_MB)


def medians(*rivals: Callable[[], Cost], times: int = TIMES) -> list[Cost]:
    """The rivals take turns, so that a busy moment of the machine falls on all alike."""
    rounds = [[measure() for measure in rivals] for _ in range(times)]
    return [
        Cost(*map(statistics.median, zip(*costs, strict=True)))
        for costs in zip(*rounds, strict=True)
    ]


def heading(*columns: str) -> None:
    print()
    row(*columns)
    print("|---" * len(columns) + "|")


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)
