"""Runs collected tests in a forked process, so that whatever they do is gone afterwards."""

from __future__ import annotations

import os
import resource
import select
import signal
import struct
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from faultlens_collector.observer import Observer

_REPORT = struct.Struct("?d")
_MORE_MEMORY = 2 << 30
# Tests replace these with mocks.
_write, _getpid, _cpu, _set_timer = os.write, os.getpid, time.process_time, signal.setitimer


class TimeLimit(NamedTuple):
    # Processor time, which a busy machine does not stretch.
    cpu_s: float
    # For a test that waits for ever.
    wall_s: float


class ForkResult(NamedTuple):
    passed: bool
    # None if it was ended, or took its process down.
    cpu_s: float | None


class Forks:
    def __init__(self, observer: Observer, tests: dict[str, Callable[[], object]]) -> None:
        self._observer, self._tests = observer, tests

    def run(
        self, tests: Sequence[tuple[str, TimeLimit]], swaps: Sequence[Any] = ()
    ) -> list[ForkResult]:
        """Runs tests in one forked process, up to and including the first that does not pass."""
        reading, writing = os.pipe()
        child = os.fork()
        if not child:
            try:
                self._as_child(tests, swaps, writing)
            finally:
                os._exit(0)
        os.close(writing)
        results = []
        for _, limit in tests:
            is_ready = select.select([reading], [], [], limit.wall_s)[0]
            report = os.read(reading, _REPORT.size) if is_ready else b""
            results.append(
                ForkResult(*_REPORT.unpack(report)) if report else ForkResult(False, None)
            )
            self._observer.emit("idle")
            if not results[-1].passed:
                break
        os.close(reading)
        for kill in (os.killpg, os.kill):
            with suppress(OSError):
                kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
        return results

    def _as_child(
        self, tests: Sequence[tuple[str, TimeLimit]], swaps: Sequence[Any], to: int
    ) -> None:
        os.setpgid(0, 0)
        pid, nowhere = _getpid(), os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 1)
        os.dup2(nowhere, 2)
        cap_memory()
        sys.dont_write_bytecode = True
        # Its default action ends the process even where no Python code runs.
        signal.signal(signal.SIGPROF, signal.SIG_DFL)
        for function, code in swaps:
            function.__code__ = code
        outcomes: list[str] = []
        vars(self._observer)["finish"] = lambda _, outcome, **__: outcomes.append(outcome)
        for test, limit in tests:
            outcomes.clear()
            started = _cpu()
            _set_timer(signal.ITIMER_PROF, limit.cpu_s)
            self._tests[test]()
            passed = set(outcomes) == {"passed"}
            # A process that the test forked may have run on to here.
            if _getpid() == pid:
                _write(to, _REPORT.pack(passed, _cpu() - started))
            if not passed or _getpid() != pid:
                return


def cap_memory() -> None:
    """Limits the fork's memory, so that one edit's allocations cannot end the whole sandbox."""
    with suppress(OSError, ValueError):
        size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (size + _MORE_MEMORY, hard))
