"""Finds the runs whose worker has died. Celery would show them as started for ever.

A worker holds a lock on the shared folder for each run, and the OS drops it with the worker.
"""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import dagster as dg

from faultlens.core.home import Home
from faultlens_pipelines.retries import INTERRUPTED_TAG


@contextmanager
def at_work(home: Home, run_id: str) -> Iterator[None]:
    (folder := home.locks / "runs").mkdir(parents=True, exist_ok=True)
    with (draft := folder / f".{run_id}").open("w") as lock:
        # Locked before it is seen, or it would pass for abandoned.
        fcntl.flock(lock, fcntl.LOCK_EX)
        draft.rename(folder / run_id)
        yield


def fail_lost_runs(instance: dg.DagsterInstance, home: Home) -> None:
    for file in (home.locks / "runs").glob("[!.]*"):
        with suppress(BlockingIOError, FileNotFoundError), file.open("r+") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if (run := instance.get_run_by_id(file.name)) and not run.is_finished:
                instance.add_run_tags(run.run_id, {INTERRUPTED_TAG: "true"})
                instance.report_run_failed(run, "Its worker died.")
            file.unlink()
