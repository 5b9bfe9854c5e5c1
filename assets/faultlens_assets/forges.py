"""Assets that talk to forges. Each works through its part of the queue of tasks."""

from collections.abc import Callable, Collection
from functools import partial

import dagster as dg

from faultlens.cases.context import Context
from faultlens.service.forges.fetching import FETCHES, fetch
from faultlens.service.forges.queue import Task, TaskKind, TaskQueue
from faultlens.service.publish.tasks import announce
from faultlens.store.problems import clear_problem, report_problem
from faultlens_assets.cases import report
from faultlens_assets.evidence import ci_files
from faultlens_assets.resources import ContextParam
from faultlens_assets.step_errors import redacting_errors

Result = dg.MaterializeResult[None]


@dg.asset(group_name="evidence", deps=[ci_files], kinds={"parquet"})
@redacting_errors
def forge_batches(ctx: ContextParam) -> Result:
    """One batch per build, artifact, log and pull request from a forge or a watched place."""
    return _run_tasks(ctx, FETCHES, fetch)


@dg.asset(group_name="publishing", deps=[report])
@redacting_errors
def publications(ctx: ContextParam) -> Result:
    """One row per comment, draft pull request, SARIF upload and message."""
    return _run_tasks(ctx, ["publish"], announce)


def _run_tasks(
    ctx: Context, kinds: Collection[TaskKind], do: Callable[[Context, Task], list[str]]
) -> Result:
    log, counts = dg.get_dagster_logger(), {"done": 0, "failed": 0}
    for one in TaskQueue(ctx.store.home).run(kinds, partial(do, ctx)):
        counts["failed" if one.failed else "done"] += 1
        for line in one.lines:
            say = log.warning if one.failed else log.info
            say("%s", ctx.store.redactor.text(f"{one.task}: {line}"))
        if one.is_given_up:
            text = f"{one.task}: {one.lines[0]}"
            report_problem(ctx.store, str(one.task), one.task.repo, text)
        elif not one.failed:
            clear_problem(ctx.store, str(one.task), one.task.repo)
    return dg.MaterializeResult(metadata=counts)
