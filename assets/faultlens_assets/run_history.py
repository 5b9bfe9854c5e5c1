"""Prunes Dagster's own records, which quote cases and file names."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import dagster as dg

from faultlens.service.retention.facts import staying_cases
from faultlens.service.retention.limits import GRACE_S, Pruning
from faultlens.store import job_log
from faultlens.store.store import Store
from faultlens_assets.cases import PARTITIONS

_PARTITION_TAG = "dagster/partition"
_WORK_TAG = "faultlens/work"


def prune_run_history(instance: dg.DagsterInstance, store: Store, pruning: Pruning) -> None:
    name = PARTITIONS.name or ""
    # The partitions first: one is added after its case, so none is taken for an orphan.
    partitions = instance.get_dynamic_partitions(name)
    orphans = set(partitions) - staying_cases(store, pruning)
    runs = _expired(instance, pruning, orphans)
    if runs and not pruning.is_dry:
        _forget_latest(instance, set(runs))
    # With SQLite each run's events are a file, which Dagster empties but leaves.
    shards = store.home.dagster / "history" / "runs"
    for run_id in runs:
        pruning.note("Dagster runs", *shards.glob(f"{run_id}.db*"))
        if not pruning.is_dry:
            # The run last, so that after a kill it is found again.
            instance.event_log_storage.delete_events(run_id)
            for file in shards.glob(f"{run_id}.db*"):
                file.unlink(missing_ok=True)
            instance.run_storage.delete_run(run_id)
    _prune_log(store, pruning)
    if orphans:
        pruning.note("Dagster partitions", count=len(orphans))
    if pruning.is_dry:
        return
    for key in orphans:
        instance.delete_dynamic_partition(name, key)
    if runs:
        _compact(shards / "index.db", shards.with_name("runs.db"))


def _prune_log(store: Store, pruning: Pruning) -> None:
    """The jobs that have not been recorded yet go as their runs would."""
    staying = {None, *staying_cases(store, pruning)}
    for file in job_log.files(store.home):
        job = job_log.read(file)
        if job and (job.partition not in staying or file.stat().st_mtime < pruning.cutoffs.runs):
            pruning.note("Dagster runs", file)
            if not pruning.is_dry:
                file.unlink(missing_ok=True)


def _expired(instance: dg.DagsterInstance, pruning: Pruning, orphans: set[str]) -> list[str]:
    if not pruning.cutoffs.runs and not orphans:
        return []
    going, live_work = [], set()
    for record in instance.get_run_records():
        run = record.dagster_run
        cutoff_s = pruning.cutoffs.runs - (0 if run.is_finished else GRACE_S)
        is_orphan = run.is_finished and run.tags.get(_PARTITION_TAG) in orphans
        if is_orphan or record.update_timestamp.timestamp() < cutoff_s:
            going.append(run)
        elif _WORK_TAG in run.tags:
            live_work.add((run.job_name, run.tags[_WORK_TAG]))
    # Sensors number an attempt by the runs before it. With one missing they would repeat a run key.
    return [run.run_id for run in going if (run.job_name, run.tags.get(_WORK_TAG)) not in live_work]


def _forget_latest(instance: dg.DagsterInstance, run_ids: set[str]) -> None:
    """An asset keeps a copy of its latest result, which would outlive the run that made it."""
    for record in instance.get_asset_records():
        entry = record.asset_entry
        if entry.last_materialization and entry.last_materialization.run_id in run_ids:
            instance.wipe_assets([entry.asset_key])


def _compact(*files: Path) -> None:
    for file in filter(Path.exists, files):
        # While a run is writing this may fail. The freed pages are then used again instead.
        with suppress(sqlite3.OperationalError), closing(sqlite3.connect(file)) as connection:
            connection.execute("VACUUM")
