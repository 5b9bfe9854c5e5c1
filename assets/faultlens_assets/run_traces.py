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
    # An evaluation's partition names a project.
    partition = run.tags.get("dagster/partition", "")
    case_id = partition if partition.isalnum() else None
    self_tracing.export(address, run.job_name, run.run_id, case_id, stages)
