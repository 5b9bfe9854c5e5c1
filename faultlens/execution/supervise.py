"""Runs a command under deadlines and limits that it cannot switch off."""

import contextlib
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import psutil

from faultlens.core.decoding import decode
from faultlens.execution.limits import Limits
from faultlens.execution.sandboxes.job import Launch

_KEPT_OUTPUT = 1 << 16
LISTEN_S = 0.04
_POLL_S = 0.25
_LONGEST_POLL_S = 1.5
# A runner prints a dot per test. Waking for each takes much from a suite of small tests.
_EAGER_READS, _TRICKLE, _GATHER_S = 100, 4096, 0.02


class CancelledError(Exception):
    """A command was ended because its result is no longer wanted."""


@dataclass(frozen=True)
class Exit:
    # None when we ended it.
    status: int | None
    # The end of standard output and standard error, interleaved.
    output: str
    # The limit that it was ended for, worded to follow the command's name. Such a run is an error,
    # and says nothing about the test that it was in: neither that it failed nor that it hung.
    limit: str | None = None


def supervise(
    running: "Running",
    limits: Limits,
    *,
    give_up: Callable[[], bool],
    cancelled: threading.Event | None = None,
) -> Exit:
    """Waits until a command ends, passes a limit or is given up.

    `give_up` is asked every second or so.
    """
    status, limit, due = None, None, time.monotonic() + _POLL_S
    while not limit and (status := running.listen()) is None:
        if cancelled and cancelled.is_set():
            raise CancelledError
        limit = limits.passed_by_output(running.printed)
        if not limit and (looked := time.monotonic()) >= due:
            # Measured first, so that a command stalled by its own size is not said to hang.
            limit = limits.passed_by(running.family(), running.launch.in_memory)
            gave_up = give_up()
            limit = limit or limits.passed_by_time()
            # On a busy machine, watching must not take the time that the command needs.
            due = looked + min(max(_POLL_S, 30 * (time.monotonic() - looked)), _LONGEST_POLL_S)
            if gave_up:
                break
    output = decode(running.output)
    return Exit(status, f"{output}\nThe command {limit}.\n" if limit else output, limit)


class Running:
    """A command that has been started. Nothing that it starts outlives `close`."""

    def __init__(self, launch: Launch, descriptors: Sequence[int] = ()) -> None:
        self.launch = launch
        user, group = launch.identity or (None, None)
        self._detached = launch.detached
        self._process = subprocess.Popen(
            launch.argv,
            env=launch.env,
            cwd=launch.cwd,
            stdin=subprocess.PIPE if launch.detached else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=descriptors,
            start_new_session=True,
            user=user,
            group=group,
            extra_groups=[] if launch.identity else None,
        )
        assert self._process.stdout
        # Empty once its output has ended.
        self.pipes = [self._process.stdout.fileno()]
        self._top = None if launch.detached else self._process.pid
        self._family: list[psutil.Process] = []
        self.output = b""
        self.printed = self.reads = 0

    def listen(self, patience_s: float = LISTEN_S) -> int | None:
        """Waits a moment for output. Returns the exit status once there is one."""
        if not self.pipes:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(LISTEN_S)
        status = self._process.poll()
        if self.pipes and select.select(self.pipes, [], [], patience_s * (status is None))[0]:
            chunk = os.read(self.pipes[0], _KEPT_OUTPUT)
            self.output = (self.output + chunk)[-_KEPT_OUTPUT:]
            self.printed += len(chunk)
            self.pipes = self.pipes if chunk else []
            self.reads += 1
            if self.reads > _EAGER_READS and 0 < len(chunk) < _TRICKLE and status is None:
                time.sleep(_GATHER_S)
        return status

    def family(self) -> list[psutil.Process]:
        """The command's processes, eldest first.

        Without a sandbox an orphan leaves the tree, but keeps its session.
        """
        if self._detached and not self._top:
            self._top = self._detached.find_pid()
        found = [process for process in self._family if process.is_running()]
        if self._top:
            with contextlib.suppress(psutil.Error):
                top = psutil.Process(self._top)
                found += [top, *top.children(recursive=True)]
            for pid in psutil.pids():
                with contextlib.suppress(OSError, psutil.Error):
                    found += [psutil.Process(pid)] if os.getsid(pid) == self._top else []
        self._family = list(dict.fromkeys(found))
        return self._family

    def close(self) -> None:
        cut_short = self._process.poll() is None
        # A container's processes are its engine's to end.
        strays = [] if self._detached else self.family() if cut_short else self._family
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        for process in strays:
            with contextlib.suppress(psutil.Error):
                process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            pipe.close()
        if self._detached and (cut_short or self._process.returncode < 0):
            self._detached.remove()
