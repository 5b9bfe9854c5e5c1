"""Turns a run's own record of its steps into a trace, so that no stage has to mention tracing."""

import time

import dagster as dg

from faultlens.service import self_tracing

# Telemetry is loaded by these. Traced into our own intake, each would start the next.
_UNTRACED = ("ingest_evidence",)


def trace_run(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    is_intake = run.job_name in _UNTRACED and "dagster/sensor_name" in run.tags
    if is_intake or not (address := self_tracing.endpoint()):
        return
    now = time.time()
    stages = [
        self_tracing.Timed(
            step.step_key,
            step.start_time,
            step.end_time or now,
            has_failed=not step.status or step.status.value != "SUCCESS",
        )
        for step in instance.get_run_step_stats(run.run_id)
        if step.start_time
    ]
    start_s = min((stage.start_s for stage in stages), default=now)
    job = self_tracing.Timed(run.job_name, start_s, now, any(stage.has_failed for stage in stages))
    ids = {"faultlens.job": run.job_name, "faultlens.run.id": run.run_id}
    # An evaluation's partition names a project.
    if (partition := run.tags.get("dagster/partition", "")).isalnum():
        ids["faultlens.case.id"] = partition
    self_tracing.export(address, job, stages, ids)
