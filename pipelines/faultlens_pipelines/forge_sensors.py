"""The sensors of the jobs that talk to forges. The queue of tasks does the retrying."""

import uuid
from collections.abc import Collection

import dagster as dg

from faultlens.cases.context import Context
from faultlens.service.forges.fetching import FETCHES
from faultlens.service.forges.queue import TaskKind, TaskQueue
from faultlens.service.forges.watching import look_around
from faultlens.service.publish.tasks import queue_news
from faultlens.store.problems import clear_problem, report_problem
from faultlens_assets.resources import ContextParam
from faultlens_pipelines.jobs import fetch_evidence, publish_results
from faultlens_pipelines.retries import SensorContext, requests
from faultlens_pipelines.sensors import ALWAYS_ON
from faultlens_pipelines.upkeep import uptime_s


@dg.sensor(
    job=fetch_evidence, minimum_interval_seconds=60, default_status=dg.DefaultSensorStatus.RUNNING
)
def watched_place(context: SensorContext, ctx: ContextParam) -> dg.SkipReason:
    """Asks watched folders, buckets and forges what is new, and queues it."""
    store = ctx.store
    for name, entry in ctx.registry.all().items():
        if problems := look_around(store, name, entry, asked_ago_s=uptime_s(store.home)):
            text = store.redactor.text(f"Could not look for new builds of {'; '.join(problems)}")
            context.log.warning("%s", text)
            report_problem(store, "watch", name, text)
        elif entry.forge or entry.drops:
            clear_problem(store, "watch", name)
    return dg.SkipReason("What is new waits for `forge_event`.")


@dg.sensor(job=fetch_evidence, **ALWAYS_ON)
def forge_event(context: SensorContext, ctx: ContextParam) -> dg.SensorResult:
    """A webhook or a watched place has named something to fetch."""
    return dg.SensorResult(_if_due(context, ctx, fetch_evidence.name, FETCHES))


@dg.sensor(job=publish_results, **ALWAYS_ON)
def new_result(context: SensorContext, ctx: ContextParam) -> dg.SensorResult:
    """A case has suspects or a verdict, or a run has ended, and publishing is on."""
    cursor = queue_news(ctx, int(context.cursor or 0))
    asked = _if_due(context, ctx, publish_results.name, ["publish"])
    return dg.SensorResult(asked, cursor=str(cursor))


def _if_due(
    context: SensorContext, ctx: Context, job: str, kinds: Collection[TaskKind]
) -> list[dg.RunRequest]:
    if not TaskQueue(ctx.store.home).due(kinds):
        return []
    return requests(context, job, {uuid.uuid4().hex[:16]: 1}, lambda _: {}, at_once=1)


SENSORS = (watched_place, forge_event, new_result)
