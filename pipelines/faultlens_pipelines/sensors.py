"""Sensors that carry a failure from the inbox to its report.

Each asks the store what is waiting, rather than listening for events, so a burst or a restart
loses nothing. They limit their own runs: in Dagster's queues and pools a killed run keeps its slot.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import dagster as dg

from faultlens.inbox import Inbox
from faultlens.workbench import Workbench
from faultlens_assets.cases import PARTITIONS, Run
from faultlens_assets.evidence import Files, Revision
from faultlens_assets.resources import WorkbenchParam
from faultlens_pipelines import jobs

# Names the piece of work that a run is an attempt at.
WORK_TAG = "faultlens/work"
UNFINISHED = [
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
_ATTEMPTS = 3
_ALWAYS_ON: dict[str, Any] = {
    "minimum_interval_seconds": 3,
    "default_status": dg.DefaultSensorStatus.RUNNING,
}
Context = dg.SensorEvaluationContext


@dg.sensor(job=jobs.ingest_evidence, **_ALWAYS_ON)
def new_evidence(context: Context, workbench: WorkbenchParam) -> dg.SensorResult:
    """Files were dropped into the inbox."""
    inbox = Inbox(workbench)

    def arguments(key: str) -> dict[str, Any]:
        ops = {
            "evidence_batches": Files(inbox_key=key),
            "git_history": Revision(repo=inbox.repository_of(key)),
        }
        return {"run_config": dg.RunConfig(ops)}

    attempts = dict(_next_attempts(context, jobs.ingest_evidence.name, inbox.take()))
    return dg.SensorResult(
        _requests(context, jobs.ingest_evidence.name, attempts, arguments, at_once=2)
    )


@dg.sensor(job=jobs.triage_run, **_ALWAYS_ON)
def failed_run(context: Context, workbench: WorkbenchParam) -> dg.SensorResult:
    """A run with failing tests was loaded."""

    def arguments(run_id: str) -> dict[str, Any]:
        return {"run_config": dg.RunConfig({"cases": Run(run_id=run_id)})}

    return _follow(context, workbench, jobs.triage_run.name, arguments, 1, "failed_runs_waiting")


@dg.sensor(job=jobs.localize_case, **_ALWAYS_ON)
def opened_case(context: Context, workbench: WorkbenchParam) -> dg.SensorResult:
    """A case was opened."""
    return _follow(
        context, workbench, jobs.localize_case.name, _partition, 2, "cases_waiting", stage="opened"
    )


@dg.sensor(job=jobs.repair_case, **_ALWAYS_ON)
def localized_case(context: Context, workbench: WorkbenchParam) -> dg.SensorResult:
    """A case was localized. One at a time, so that a patch can settle the cases that wait."""
    return _follow(
        context, workbench, jobs.repair_case.name, _partition, 1, "cases_waiting", stage="localized"
    )


SENSORS = (new_evidence, failed_run, opened_case, localized_case)


def _partition(case_id: str) -> dict[str, Any]:
    return {"partition_key": case_id}


def _follow(
    context: Context,
    workbench: Workbench,
    job: str,
    arguments: Callable[[str], dict[str, Any]],
    at_once: int,
    query: str,
    **parameters: object,
) -> dg.SensorResult:
    """The cursor is the store's batch number, and moves only past what is settled."""
    warehouse = workbench.store.warehouse
    [newest] = warehouse.rows("last_batch")
    cursor = int(context.cursor or 0)
    rows = warehouse.rows(query, cursor=cursor, **parameters) if newest["batch"] > cursor else []
    batches = {row["key"]: row["batch"] for row in rows}
    attempts = dict(_next_attempts(context, job, batches))
    requests = _requests(context, job, attempts, arguments, at_once)
    partitions = [request.partition_key for request in requests if request.partition_key]
    return dg.SensorResult(
        requests,
        cursor=str(min((batches[key] - 1 for key in attempts), default=newest["batch"])),
        dynamic_partitions_requests=[PARTITIONS.build_add_request(partitions)]
        if partitions
        else [],
    )


def _next_attempts(
    context: Context, job: str, keys: Iterable[str]
) -> Iterator[tuple[str, int | None]]:
    """Each piece of work that has not been given up, with None while a run of it is under way."""
    for key in keys:
        runs = context.instance.get_runs(dg.RunsFilter(job_name=job, tags={WORK_TAG: key}))
        if not all(run.is_finished for run in runs):
            yield key, None
        elif sum(not run.is_success for run in runs[:_ATTEMPTS]) < _ATTEMPTS:
            yield key, len(runs) + 1


def _requests(
    context: Context,
    job: str,
    attempts: dict[str, int | None],
    arguments: Callable[[str], dict[str, Any]],
    at_once: int,
) -> list[dg.RunRequest]:
    running = context.instance.get_runs(dg.RunsFilter(job_name=job, statuses=UNFINISHED))
    room = at_once - sum(WORK_TAG in run.tags for run in running)
    ready = [(key, attempt) for key, attempt in attempts.items() if attempt]
    # A failed run uses up its run key, so the attempt is part of the key.
    return [
        dg.RunRequest(run_key=f"{key}/{attempt}", tags={WORK_TAG: key}, **arguments(key))
        for key, attempt in ready[: max(room, 0)]
    ]
