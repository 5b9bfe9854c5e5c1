"""Runs the steps of a job in this process, without Dagster, and logs them for it to record."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import TYPE_CHECKING, TypeVar

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.service import self_tracing
from faultlens.store import job_log
from faultlens.store.job_log import LoggedJob, Step
from faultlens.store.redaction.errors import with_errors_redacted

if TYPE_CHECKING:
    from faultlens.investigation import Stage

Result = TypeVar("Result")
# So many cases are ranked in one pass. It bounds the memory, and the wait for the first of them.
RANKED_AT_ONCE = 100


class Logged(ExitStack):
    """Jobs whose steps are taken together."""

    def __init__(self, ctx: Context, *jobs: LoggedJob) -> None:
        super().__init__()
        self._redactor, self._jobs = ctx.store.redactor, jobs
        self.enter_context(ctx.store.warehouse.busy())
        self._files = [self.enter_context(job_log.opened(ctx.store.home, job)) for job in jobs]
        self.callback(self._trace)

    def step(
        self,
        name: str,
        work: Callable[[], Result],
        notes: Callable[[Result, int], list[str]] = lambda _result, _job: [],
    ) -> Result:
        """`notes` is given the result, and the position of a job."""
        started = time.time()
        try:
            result = with_errors_redacted(work, self._redactor)
        except BaseException as error:
            said = "it was interrupted" if isinstance(error, KeyboardInterrupt) else str(error)
            self._add(name, started, lambda _: [], said or type(error).__name__)
            raise
        self._add(name, started, lambda job: notes(result, job), None)
        return result

    def _add(
        self, name: str, start_s: float, notes: Callable[[int], list[str]], error: str | None
    ) -> None:
        step = Step(name=name, start_s=start_s, end_s=time.time(), error=error)
        for position, (job, file) in enumerate(zip(self._jobs, self._files, strict=True)):
            job.steps.append(step.model_copy(update={"notes": notes(position)}))
            job_log.note(file, job)

    def _trace(self) -> None:
        for job in self._jobs if (address := self_tracing.endpoint()) else ():
            steps = [
                self_tracing.Timed(s.name, s.start_s, s.end_s, bool(s.error)) for s in job.steps
            ]
            self_tracing.export(address or "", job.job, job.run_id, job.partition, steps)


def run_stages(
    ctx: Context,
    job: str,
    cases: Sequence[Case],
    stages: Sequence["Stage"],
    tags: Callable[[Case], Mapping[str, str]] = lambda _: {},
) -> list[Case]:
    """Returns the cases as they are afterwards."""
    from faultlens.investigation import run_each

    jobs = [LoggedJob(job=job, partition=case.id, tags=dict(tags(case))) for case in cases]
    cases = list(cases)
    with Logged(ctx, *jobs) as logged:
        for stage in stages:
            done = logged.step(
                stage.name,
                lambda: run_each(ctx, stage, cases),  # noqa: B023
                lambda done, at: [] if done[at] else [stage.why_skipped(cases[at])],  # noqa: B023
            )
            cases = [after or before for after, before in zip(done, cases, strict=True)]
    return cases
