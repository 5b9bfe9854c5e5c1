"""Measures from outside what a command uses, and says which limit it has passed.

A limit that the kernel enforces shows up as a failed allocation, fork or write, which a test
reports like any other failure. And address space says nothing of the JVM, Go or V8, which reserve
far more than they use. So the command is watched, and ended whole.
"""

import contextlib
import os
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import psutil

from faultlens.core.settings import Isolation

MB = 1 << 20
# Others may free space as fast as the command fills it, so its files are counted this often anyway.
_RECOUNT_S = 5


class Limits:
    """The resource limits of one run of one command."""

    def __init__(
        self, settings: Isolation, timeout: tuple[str, float], folders: Sequence[Path]
    ) -> None:
        """`timeout` is a setting's name and value. `folders` are where the command can write."""
        self._settings = settings
        self._timeout = timeout
        self._started = time.monotonic()
        self._disk = _Growth(folders)

    def passed_by_output(self, size: int) -> str | None:
        if size > (most := self._settings.output_mb) * MB:
            return _error(f"printed more than {most} MB", "output_mb")
        return None

    def passed_by_time(self) -> str | None:
        name, seconds = self._timeout
        if time.monotonic() - self._started > seconds:
            return _error(f"ran for more than {seconds:g} s", name, section="tests")
        return None

    def passed_by(self, family: Sequence[psutil.Process], in_memory: Sequence[Path]) -> str | None:
        if _total(family, psutil.Process.num_threads) > (most := self._settings.processes):
            return _error(f"had more than {most} processes and threads", "processes")
        most = self._settings.memory_mb
        # The first is quick, but counts a shared page once for each process that has it.
        if all(_total(family, measure) > most * MB for measure in (_resident, _proportional)):
            return _error(f"used more than {most} MB of memory", "memory_mb")
        most = self._settings.disk_mb
        if self._disk.exceeds(most * MB - _held_in_memory(family, in_memory)):
            return _error(f"wrote more than {most} MB of files", "disk_mb")
        return None


class _Growth:
    """The size of the files written since the start. Free space tells when they need counting."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        # File times come from a coarser clock, which may be a tick behind.
        self._since = time.time() - 0.02
        self._note(0)

    def exceeds(self, size: int) -> bool:
        estimate = self._counted + self._free - shutil.disk_usage(self._folders[0]).free
        if max(estimate, 0) > size or time.monotonic() - self._counted_at > _RECOUNT_S:
            self._note(sum(self._sizes()))
        return self._counted > size

    def _note(self, counted: int) -> None:
        self._counted, self._counted_at = counted, time.monotonic()
        self._free = shutil.disk_usage(self._folders[0]).free

    def _sizes(self) -> Iterator[int]:
        for top in self._folders:
            for parent, _, names in os.walk(top):
                for name in names:
                    with contextlib.suppress(OSError):
                        if (status := Path(parent, name).lstat()).st_ctime >= self._since:
                            yield status.st_blocks * 512


def _held_in_memory(family: Sequence[psutil.Process], folders: Sequence[Path]) -> int:
    """Such folders exist only in the sandbox, and are reached through one of its processes."""
    ours = {folder.stat().st_dev for folder in folders if folder.exists()}
    used = {}
    # The first may be the launcher, which is outside.
    for process in family[:3]:
        for folder in folders:
            with contextlib.suppress(OSError):
                inside = Path(f"/proc/{process.pid}/root{folder}")
                if (device := inside.stat().st_dev) not in ours:
                    used[device] = shutil.disk_usage(inside).used
    return sum(used.values())


def _total(family: Iterable[psutil.Process], measure: Callable[[psutil.Process], int]) -> int:
    total = 0
    for process in family:
        with contextlib.suppress(psutil.Error):
            total += measure(process)
    return total


def _resident(process: psutil.Process) -> int:
    return int(process.memory_info().rss)


def _proportional(process: psutil.Process) -> int:
    with contextlib.suppress(psutil.AccessDenied, AttributeError):
        return int(process.memory_full_info().pss)
    return _resident(process)


def _error(what: str, setting: str, section: str = "sandbox") -> str:
    return f"{what} and was ended (`{setting}` under [{section}] in faultlens.toml sets the limit)"
