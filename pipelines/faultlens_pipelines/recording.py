"""Makes a Dagster run of each logged job, with the times at which its steps were taken."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import dagster as dg

from faultlens.cases.context import Context
from faultlens.cases.store import CaseStore
from faultlens.core.home import Home
from faultlens.store import job_log
from faultlens.store.job_log import LoggedJob
from faultlens.store.store import Store
from faultlens_assets.cases import PARTITIONS
from faultlens_assets.earlier import RECORDED
from faultlens_pipelines.definitions import make_definitions
from faultlens_pipelines.first_attempts import is_in_a_burst
from faultlens_pipelines.instance import QUIET, open_instance
from faultlens_pipelines.retries import INTERRUPTED_TAG


def main() -> None:
    """The service's recorder."""
    home = Home.locate()
    with suppress(KeyboardInterrupt), job_log.recording(home), open_instance(home) as instance:
        definitions = make_definitions()
        while True:
            if job_log.files(home) and not is_in_a_burst(home):
                with Context(home) as ctx:
                    record_jobs(instance, ctx.store, definitions)
            time.sleep(1)


def record_jobs(instance: dg.DagsterInstance, store: Store, definitions: dg.Definitions) -> None:
    """Those that have ended, the oldest first."""
    for job in job_log.ended(store.home):
        if run := instance.get_run_by_id(job.run_id):
            if not run.is_finished:
                instance.report_run_failed(run, "The service stopped while it recorded this run.")
        elif not job.partition or CaseStore(store).find(job.partition):
            try:
                _record(instance, job, definitions.resolve_job_def(job.job))
            # Such as a job that another release has logged. The others must not wait behind it.
            except dg.DagsterError as error:
                said = store.redactor.text(str(error))
                logging.getLogger("faultlens").error("a job was not recorded: %s", said)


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
            tags=job.tags | ({} if job.steps else {INTERRUPTED_TAG: "true"}),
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
