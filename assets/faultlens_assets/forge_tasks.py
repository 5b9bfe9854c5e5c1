"""An asset's share of the queue of tasks for forges."""

from collections.abc import Callable, Collection
from functools import partial

import dagster as dg

from faultlens.cases.context import Context
from faultlens.service.forges.queue import Task, TaskKind, TaskQueue
from faultlens.store.problems import clear_problem, report_problem


def run_tasks(
    ctx: Context, kinds: Collection[TaskKind], do: Callable[[Context, Task], list[str]]
) -> dict[str, int]:
    log, counts = dg.get_dagster_logger(), {"tasks done": 0, "tasks failed": 0}
    for one in TaskQueue(ctx.store.home).run(kinds, partial(do, ctx)):
        counts["tasks failed" if one.failed else "tasks done"] += 1
        for line in one.lines:
            say = log.warning if one.failed else log.info
            say("%s", ctx.store.redactor.text(f"{one.task}: {line}"))
        if one.is_given_up:
            text = f"{one.task}: {one.lines[0]}"
            report_problem(ctx.store, str(one.task), one.task.repo, text)
        elif not one.failed:
            clear_problem(ctx.store, str(one.task), one.task.repo)
    return counts
