"""A sensor's first attempt at a triage or a ranking, which it makes itself.

Starting a run's process takes several times as long as either. A later attempt is a run, and so is
any attempt on a large run of tests, which could exhaust the memory that all sensors share.
"""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from typing import TypeVar

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.core.home import Home
from faultlens.investigation import RANKING
from faultlens.service.triage_rounds import triage_runs
from faultlens.store import job_log
from faultlens.store.job_log import LoggedJob
from faultlens_pipelines import jobs
from faultlens_pipelines.logged import RANKED_AT_ONCE, Logged, run_stages
from faultlens_pipelines.retries import WORK_TAG

_Piece = TypeVar("_Piece")
_MOST_ROWS = 200_000
# After so long a sensor begins nothing more. Dagster gives it a minute, and then asks it again.
_TURN_S = 5
# More attempts than the triage and ranking of one run with a few causes.
_BURST = 4
_QUIET_S, _LATEST_S = 3, 60


def under_way(ctx: Context, job: str) -> set[str]:
    """The pieces of work with an attempt of which Dagster has no run yet."""
    logged = job_log.unrecorded(ctx.store.home) if job_log.has_recorder(ctx.store.home) else []
    return {it.tags[WORK_TAG] for it in logged if it.job == job and WORK_TAG in it.tags}


def is_in_a_burst(home: Home) -> bool:
    """Other work then leaves the processor to the first suspects, but for no more than a minute."""
    logged = job_log.unrecorded(home)
    ages = [time.time() - s.end_s for it in logged if WORK_TAG in it.tags for s in it.steps[-1:]]
    return len(ages) > _BURST and min(ages) < _QUIET_S and max(ages) < _LATEST_S


def triage(ctx: Context, untried: Iterable[str]) -> list[str]:
    """Returns the runs that need no job for now."""
    fitting = [run_id for run_id in untried if _fits(ctx, run_id)]
    for run_id in _for_a_turn(fitting):
        ops = {"cases": {"run_ids": [run_id], "production": False}}
        job = LoggedJob(job=jobs.triage_run.name, ops=ops, tags={WORK_TAG: run_id})
        # The log has the error, and the next attempt follows from it.
        with suppress(Exception), Logged(ctx, job) as logged:
            logged.step("cases", lambda: [case.id for case in triage_runs(ctx, [run_id])], _same)  # noqa: B023
    return fitting


def rank(ctx: Context, untried: Mapping[str, str]) -> list[str]:
    """Takes the key of each case's piece of work, and returns those that need no job for now."""
    by_run: defaultdict[str, list[Case]] = defaultdict(list)
    for case in ctx.cases.load_each(list(untried)):
        if case.tests and not case.replay:
            by_run[case.run_id].append(case)
    fitting = [cases for run_id, cases in by_run.items() if _fits(ctx, run_id)]
    for cases in _for_a_turn(fitting):
        with suppress(Exception):
            some, job = cases[:RANKED_AT_ONCE], jobs.localize_case.name
            run_stages(ctx, job, some, RANKING, lambda case: {WORK_TAG: untried[case.id]})
    return [untried[case.id] for cases in fitting for case in cases]


def _for_a_turn(pieces: Iterable[_Piece]) -> Iterator[_Piece]:
    deadline = time.monotonic() + _TURN_S
    return takewhile(lambda _: time.monotonic() < deadline, pieces)


def _fits(ctx: Context, run_id: str) -> bool:
    if not job_log.has_recorder(ctx.store.home):
        return False
    batches = ctx.store.warehouse.rows("run_batches", run_id=run_id)
    return bool(sum(batch["row_count"] for batch in batches) <= _MOST_ROWS)


def _same(notes: list[str], _job: int) -> list[str]:
    return notes
