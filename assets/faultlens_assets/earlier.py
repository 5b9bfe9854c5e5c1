"""Lets a run record a job whose work was done earlier, outside Dagster."""

from collections.abc import Callable
from contextvars import ContextVar

import dagster as dg

from faultlens.store.job_log import LoggedJob

# The job that the run in this thread records, if any.
RECORDED: ContextVar[LoggedJob | None] = ContextVar("recorded", default=None)


def once(work: Callable[[], list[str]]) -> list[str]:
    """Does the running asset's work, unless that is done. Returns its notes."""
    if not (job := RECORDED.get()):
        return work()
    name = dg.AssetExecutionContext.get().op_def.name
    step = next((step for step in job.steps if step.name == name), None)
    if not step or step.error:
        raise dg.Failure(step.error if step else "its process was killed")
    return step.notes
