"""The service's publishing, through the queue of tasks."""

import time

from faultlens.cases.context import Context
from faultlens.core.errors import FaultlensError
from faultlens.service.forges.queue import Task, TaskQueue
from faultlens.service.publish.commit_status import commit_status_of
from faultlens.service.publish.sending import publish

# So that a service which is started on an old store does not announce all its past.
_NEWS_NS = 86_400 * 10**9


def queue_news(ctx: Context, cursor: int) -> int:
    """Of the batches after the cursor. Returns the next one."""
    rows, tasks = ctx.store.warehouse.rows, TaskQueue(ctx.store.home)
    [newest] = rows("last_batch")
    if ctx.settings.publish.channels and newest["batch"] > cursor:
        registered = ctx.registry.all()
        for row in rows("commits_with_news", cursor=cursor, since_ns=time.time_ns() - _NEWS_NS):
            if row["repo"] in registered:
                tasks.add(Task(row["repo"], "publish", row["commit_sha"]))
    return int(newest["batch"])


def announce(ctx: Context, task: Task) -> list[str]:
    """Raises if a channel failed, so that it is tried again. What was sent is not sent twice."""
    standing = commit_status_of(ctx, task.repo, task.what)
    results = publish(ctx, standing, ctx.settings.publish)
    if failures := [result.what for result in results if result.fate == "failed"]:
        raise FaultlensError("; ".join(failures))
    return list(map(str, results))
