"""Starts runs for pieces of work: a few at a time, and each until it succeeds or fails three times.

Sensors limit their own runs, because in Dagster's queues and pools a killed run keeps its slot.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from typing import Any

import dagster as dg

# Names the piece of work that a run is an attempt at.
WORK_TAG = "faultlens/work"
# The service stopped under it. That says nothing against the work, and costs it no attempt.
INTERRUPTED_TAG = "faultlens/interrupted"
_WORKER_TAG = "dagster-celery/task_id"
UNFINISHED = [
    dg.DagsterRunStatus.NOT_STARTED,
    dg.DagsterRunStatus.QUEUED,
    dg.DagsterRunStatus.STARTING,
    dg.DagsterRunStatus.STARTED,
    dg.DagsterRunStatus.CANCELING,
]
ATTEMPTS = 3
# Unless the work is what brings the machine down.
_INTERRUPTIONS = 10

SensorContext = dg.SensorEvaluationContext
Arguments = Callable[[str], dict[str, Any]]


def next_attempts(
    context: SensorContext, job: str, keys: Iterable[str]
) -> Iterator[tuple[str, int | None]]:
    """Each piece of work that has not been given up, with None while a run of it is under way."""
    for key, runs in _runs(context, job, keys).items():
        if not all(run.is_finished for run in runs):
            yield key, None
        elif not _is_hopeless(runs):
            yield key, len(runs) + 1


def unsuccessful(context: SensorContext, job: str, keys: Iterable[str]) -> set[str]:
    """The pieces of work whose latest run failed, or is still under way."""
    return {
        key for key, runs in _runs(context, job, keys).items() if runs and not runs[0].is_success
    }


def why_given_up(context: SensorContext, job: str, key: str) -> str:
    """A sentence with the last error. It is not redacted."""
    runs = _runs(context, job, [key])[key]
    failed = list(takewhile(lambda run: not run.is_success, runs))
    events = context.instance.all_logs(runs[0].run_id, of_type=dg.DagsterEventType.STEP_FAILURE)
    steps = (entry.get_dagster_event() for entry in events)
    last = "with no error, as when its process is killed"
    if (step := next(steps, None)) and (error := step.step_failure_data.error):
        message = (error.cause or error).message.strip().partition("\n")[0]
        last = f"in `{step.step_key}` with {message.rstrip('.')}"
    return f"the job `{job}` failed {len(failed)} times, last {last}."


def requests(
    context: SensorContext,
    job: str,
    attempts: dict[str, int | None],
    arguments: Arguments,
    at_once: int,
) -> list[dg.RunRequest]:
    if not (ready := [(key, attempt) for key, attempt in attempts.items() if attempt]):
        return []
    running = context.instance.get_runs(dg.RunsFilter(job_name=job, statuses=UNFINISHED))
    room = at_once - sum(WORK_TAG in run.tags for run in running)
    # A failed run uses up its run key, so the attempt is part of the key.
    return [
        dg.RunRequest(run_key=f"{key}/{attempt}", tags={WORK_TAG: key}, **arguments(key))
        for key, attempt in ready[: max(room, 0)]
    ]


def interrupt_runs(instance: dg.DagsterInstance) -> list[dg.DagsterRun]:
    """Marks the sensors' unfinished runs as cut short, and returns them. A worker's go on."""
    unfinished = instance.get_runs(dg.RunsFilter(statuses=UNFINISHED))
    runs = [run for run in unfinished if WORK_TAG in run.tags and _WORKER_TAG not in run.tags]
    for run in runs:
        instance.add_run_tags(run.run_id, {INTERRUPTED_TAG: "true"})
    return runs


def _runs(context: SensorContext, job: str, keys: Iterable[str]) -> dict[str, list[dg.DagsterRun]]:
    """The newest first."""
    tried: dict[str, list[dg.DagsterRun]] = {key: [] for key in keys}
    wanted = dg.RunsFilter(job_name=job, tags={WORK_TAG: list(tried)}) if tried else None
    for run in context.instance.get_runs(wanted) if wanted else ():
        tried[run.tags[WORK_TAG]].append(run)
    return tried


def _is_hopeless(newest_first: list[dg.DagsterRun]) -> bool:
    own = [run for run in newest_first if run.is_success or INTERRUPTED_TAG not in run.tags]
    return any(
        sum(not run.is_success for run in runs[:most]) == most
        for runs, most in ((own, ATTEMPTS), (newest_first, _INTERRUPTIONS))
    )
