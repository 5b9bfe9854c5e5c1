"""Moves the clock that a command and its children read. It keeps running from there.

Only the time of day moves. The monotonic clock and the times of files stay real, so time-outs work
and a build tool still compares like with like.
"""

import dataclasses
import os
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

from faultlens.core.errors import CannotRunError
from faultlens.execution.sandboxes.job import Job

# The variable of a job that says at what time it starts, in ISO 8601.
CLOCK = "FAULTLENS_CLOCK"
# The ways of reading the clock that leave a file behind, to show that they were moved.
LIBC, GO = "libc", "go"
_FILES = ("shift.sh", "shift.c", "shift.go", "shift.cjs", "sitecustomize.py")
# The shift is in whole seconds, and file times come from a coarser clock.
_SLACK_S, _TICK_S = 2, 0.02


def setting(when: datetime) -> dict[str, str]:
    return {CLOCK: when.isoformat(timespec="seconds")}


def prologue(folder: Path, offset_s: int) -> str:
    """Shell that moves the clock for all that follows it. It works in `folder`."""
    for name in _FILES:
        shutil.copyfile(Path(__file__).with_name(name), folder / name)
    variables = (
        f"FAULTLENS_CLOCK_FOLDER={shlex.quote(str(folder))} FAULTLENS_CLOCK_SHIFT={offset_s}"
    )
    return f'export {variables}; . "$FAULTLENS_CLOCK_FOLDER/shift.sh"'


def offset_to(when: datetime) -> int:
    return int(when.timestamp()) - int(time.time())


@contextmanager
def moved(job: Job, exchange: Path, readers: set[str]) -> Iterator[Job]:
    """The job at the time that it names, if any. Adds to `readers` what was seen to be moved."""
    if CLOCK not in job.env:
        yield job
        return
    try:
        offset_s, start = offset_to(datetime.fromisoformat(job.env[CLOCK])), time.time()
    except ValueError:
        raise CannotRunError(f"{CLOCK} is not a time such as 2024-06-30T12:00:00Z") from None
    with tempfile.TemporaryDirectory(dir=exchange, ignore_cleanup_errors=True) as name:
        # The job may run as another user.
        (folder := Path(name)).chmod(0o777)
        yield dataclasses.replace(job, command=f"{prologue(folder, offset_s)}\n{job.command}")
        readers.update(way for way in (LIBC, GO) if os.path.lexists(folder / f"{way}.read"))
    _restore_file_times(exchange, start, offset_s)


def _restore_file_times(folder: Path, start: float, offset_s: int) -> None:
    """Build folders outlive a job. A file stamped with the moved time would pass for up to date."""
    end = time.time()
    if abs(offset_s) <= end - start + _SLACK_S:
        return
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names):
            with suppress(OSError):
                status = path.lstat()
                real = status.st_mtime - offset_s
                if status.st_ctime >= start - _TICK_S and start - _SLACK_S <= real <= end:
                    os.utime(path, (real, real), follow_symlinks=False)
