"""The jobs that talk to forges, and their sensors. The queue of errands does the retrying."""

import uuid
from collections.abc import Collection

import dagster as dg

from faultlens.forges.errands import Errands, Kind
from faultlens.forges.fetching import FETCHES
from faultlens.forges.watching import look_around
from faultlens.problems import clear_problem, report_problem
from faultlens.publish.errands import queue_news
from faultlens.workbench import Workbench
from faultlens_assets import forges
from faultlens_assets.resources import WorkbenchParam
from faultlens_pipelines.attempts import Context, requests
from faultlens_pipelines.sensors import ALWAYS_ON

fetch_evidence = dg.define_asset_job(
    "fetch_evidence",
    [forges.forge_batches],
    description="Fetch the builds, pull requests and watched files that are waiting.",
)
publish_results = dg.define_asset_job(
    "publish_results",
    [forges.publications],
    description="Send what is new to the channels of `[publish]`.",
)


@dg.sensor(
    job=fetch_evidence, minimum_interval_seconds=60, default_status=dg.DefaultSensorStatus.RUNNING
)
def watched_place(context: Context, workbench: WorkbenchParam) -> dg.SkipReason:
    """Asks watched folders, buckets and polled forges what is new, and queues it."""
    store = workbench.store
    for name, entry in workbench.registry.all().items():
        polls = bool(entry.forge and entry.forge.poll)
        if problems := look_around(store.home, name, entry, ask_forge=polls):
            text = store.redactor.text(f"Could not look for new builds of {'; '.join(problems)}")
            context.log.warning("%s", text)
            report_problem(store, "watch", name, text)
        elif polls or entry.drops:
            clear_problem(store, "watch", name)
    return dg.SkipReason("What is new waits for `forge_event`.")


@dg.sensor(job=fetch_evidence, **ALWAYS_ON)
def forge_event(context: Context, workbench: WorkbenchParam) -> dg.SensorResult:
    """A webhook or a watched place has named something to fetch."""
    return dg.SensorResult(_if_due(context, workbench, fetch_evidence.name, FETCHES))


@dg.sensor(job=publish_results, **ALWAYS_ON)
def new_result(context: Context, workbench: WorkbenchParam) -> dg.SensorResult:
    """A case has suspects or a verdict, or a run has ended, and publishing is on."""
    cursor = queue_news(workbench, int(context.cursor or 0))
    asked = _if_due(context, workbench, publish_results.name, ["publish"])
    return dg.SensorResult(asked, cursor=str(cursor))


def _if_due(
    context: Context, workbench: Workbench, job: str, kinds: Collection[Kind]
) -> list[dg.RunRequest]:
    if not Errands(workbench.store.home).due(kinds):
        return []
    return requests(context, job, {uuid.uuid4().hex[:16]: 1}, lambda _: {}, at_once=1)


JOBS = (fetch_evidence, publish_results)
SENSORS = (watched_place, forge_event, new_result)
