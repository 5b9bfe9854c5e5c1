"""Makes a Dagster run of each logged job, with the times at which its steps were taken."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg

from faultlens.store import job_log
from faultlens.store.job_log import LoggedJob
from faultlens.store.store import Store
from faultlens_assets.cases import PARTITIONS
from faultlens_assets.earlier import RECORDED
from faultlens_pipelines.instance import QUIET


def record_jobs(
    instance: dg.DagsterInstance,
    store: Store,
    job_named: Callable[[str], dg.JobDefinition],
    limit_s: float,
) -> bool:
    """Returns whether it got through all that have ended."""
    deadline = time.monotonic() + limit_s
    cases = {row["case_id"] for row in store.warehouse.rows("case_ids")}
    for job in job_log.ended(store.home):
        if time.monotonic() > deadline:
            return False
        if run := instance.get_run_by_id(job.run_id):
            if not run.is_finished:
                instance.report_run_failed(run, "The service stopped while it recorded this run.")
        elif job.partition in (None, *cases):
            _record(instance, job, job_named(job.job))
    return True


def _record(instance: dg.DagsterInstance, job: LoggedJob, definition: dg.JobDefinition) -> None:
    ran = {step.name for step in job.steps}
    layer = definition.asset_layer
    assets = [
        it for it in layer.asset_graph.assets_defs if it.keys & {*layer.executable_asset_keys}
    ]
    # A job that was killed in its first step has logged none.
    taken = [it for it in assets if it.op.name in ran or not ran]
    ops = {it.op.name: {"config": job.ops[it.op.name]} for it in taken if it.op.name in job.ops}
    if job.partition:
        instance.add_dynamic_partitions(PARTITIONS.name or "", [job.partition])
    with _as_it_happened(instance, job):
        definition.execute_in_process(
            {"ops": ops, "loggers": QUIET},
            instance=instance,
            partition_key=job.partition,
            raise_on_error=False,
            asset_selection=[key for it in taken for key in it.keys],
            run_id=job.run_id,
            tags=job.tags,
        )


@contextmanager
def _as_it_happened(instance: dg.DagsterInstance, job: LoggedJob) -> Iterator[None]:
    """Dagster has no option for an event's time, so each is dated on its way to the log."""
    store_event, steps = instance.handle_new_event, {step.name: step for step in job.steps}
    now = min((step.start_s for step in job.steps), default=time.time())

    def dated(event: dg.EventLogEntry, **options: Any) -> None:
        nonlocal now
        if step := steps.get(event.step_key or ""):
            is_start = event.dagster_event_type == dg.DagsterEventType.STEP_START
            now = max(now, step.end_s)
            event = event._replace(timestamp=step.start_s if is_start else step.end_s)
        store_event(event if step else event._replace(timestamp=now), **options)

    vars(instance)["handle_new_event"], before = dated, RECORDED.set(job)
    try:
        yield
    finally:
        RECORDED.reset(before)
        del vars(instance)["handle_new_event"]
