"""How much of the machine is free for another run of the tests."""

import os
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import psutil

# Of the memory. Below the first no further run begins, and below the second one is ended.
_AMPLE, _SCARCE = 0.4, 0.15


@cache
def cores() -> float:
    """Those that this process may use, within its container's quota."""
    found = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else 1
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(found, quota / period)
    return found


class Load:
    """The use of the whole machine since this was made."""

    def __init__(self) -> None:
        self._began, self._busy_s = time.monotonic(), _busy_s()

    def busy_cores(self) -> float:
        return (_busy_s() - self._busy_s) / (time.monotonic() - self._began)

    def copies_that_fit(self) -> int:
        """How many times over the machine could have done that work, with nothing waiting."""
        return int(cores() / max(self.busy_cores(), 1) + 0.4) if _free_memory() > _AMPLE else 1


def is_short_of_memory() -> bool:
    return _free_memory() < _SCARCE


def _free_memory() -> float:
    """As a share of all, within its container's limit."""
    share = 1 - float(psutil.virtual_memory().percent) / 100
    with suppress(OSError, ValueError):
        used, most = (
            int(Path(f"/sys/fs/cgroup/memory.{it}").read_text()) for it in ("current", "max")
        )
        return min(share, 1 - used / most)
    return share


def _busy_s() -> float:
    times = psutil.cpu_times()
    return float(times.user + times.nice + times.system)
