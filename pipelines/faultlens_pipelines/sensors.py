"""Sensors that carry a failure from its delivery to its report.

Each asks the store what is waiting, rather than listening for events, so a burst or a restart
loses nothing. A cursor is the store's batch number, and moves only past what is settled.
"""

import time
from collections.abc import Callable
from typing import Any

import dagster as dg

from faultlens.cases.context import Context
from faultlens.core.hashing import digest
from faultlens.core.settings.service import Service
from faultlens.investigation import remaining
from faultlens.localize.triage.production import Outlook, look_at_production, look_for_slowdowns
from faultlens.service.giving_up import give_up, give_up_alert, give_up_triage
from faultlens.service.intake.inbox import Inbox
from faultlens.service.outcomes.closing import close_by_news
from faultlens.store import job_log
from faultlens.store.problems import report_problem
from faultlens.store.rows.service import TELEMETRY
from faultlens_assets.arrivals import Arrivals
from faultlens_assets.batches import Delivered
from faultlens_assets.cases import PARTITIONS, Waiting
from faultlens_assets.repositories import Revision, Revisions
from faultlens_assets.resources import ContextParam
from faultlens_pipelines import first_attempts, jobs
from faultlens_pipelines.cluster.liveness import fail_lost_runs
from faultlens_pipelines.retries import (
    WORK_TAG,
    SensorContext,
    next_attempts,
    requests,
    unsuccessful,
    why_given_up,
)

# A service exports every few seconds, and each run costs a process.
_TELEMETRY_EVERY_S = 300
# The first asset of the job and the last: a run may fail in between, and other jobs have the last.
_UNACCOUNTED = (("evidence_batches", "http"), ("debug_facts", "http"), ("debug_facts", "sandbox"))
ALWAYS_ON: dict[str, Any] = {
    "minimum_interval_seconds": 3,
    "default_status": dg.DefaultSensorStatus.RUNNING,
}
# For those on the way to the first suspects.
_PROMPT: dict[str, Any] = ALWAYS_ON | {"minimum_interval_seconds": 1}


@dg.sensor(job=jobs.ingest_evidence, **ALWAYS_ON)
def new_evidence(context: SensorContext, ctx: ContextParam) -> dg.SensorResult:
    """Files were dropped into the inbox."""
    inbox = Inbox(ctx)

    def arguments(key: str) -> dict[str, Any]:
        repo = inbox.repository_of(key)
        return _ingesting(Delivered(inbox_key=key), [Revision(repo=repo)] if repo else [])

    keys, job = inbox.take(), jobs.ingest_evidence.name
    attempts = dict(next_attempts(context, job, keys))
    for key in (key for key in keys if key not in attempts):
        why = f"Faultlens gave up on a run in the inbox: {why_given_up(context, job, key)}"
        report_problem(ctx.store, f"inbox {key}", inbox.repository_of(key), why)
        inbox.refuse(key, [ctx.store.redactor.text(why)])
    return dg.SensorResult(requests(context, job, attempts, arguments, at_once=2))


@dg.sensor(job=jobs.ingest_evidence, **ALWAYS_ON)
def received_evidence(context: SensorContext, ctx: ContextParam) -> dg.SensorResult:
    """Evidence was stored outside these jobs: it came by HTTP, or a case traced its tests.

    It can be triaged at once. This gives it its lineage and its checks.
    """
    batches = [
        batch
        for asset, via in _UNACCOUNTED
        for batch in Arrivals(context.instance, ctx.store, asset).batches
        if batch["via"] == via
    ]
    is_telemetry = all(batch["origin"] == TELEMETRY for batch in batches)
    is_early = is_telemetry and time.time() < float(context.cursor or 0)
    if not batches or is_early or first_attempts.is_in_a_burst(ctx.store.home):
        return dg.SensorResult([], cursor=context.cursor)
    uploads = (
        batch for batch in reversed(batches) if batch["has_tests"] and batch["via"] == "http"
    )
    tested = {batch["repo"]: batch["commit_sha"] for batch in uploads}
    revisions = [Revision(repo=repo, commit=sha) for repo, sha in tested.items() if repo and sha]
    job = jobs.ingest_evidence.name
    attempts = dict(next_attempts(context, job, [f"received-{max(b['batch'] for b in batches)}"]))
    asked = requests(
        context, job, attempts, lambda _: _ingesting(Delivered(), revisions), at_once=1
    )
    pause = str(time.time() + _TELEMETRY_EVERY_S) if asked and is_telemetry else context.cursor
    return dg.SensorResult(asked, cursor=pause)


def _ingesting(files: Delivered, revisions: list[Revision]) -> dict[str, Any]:
    history = Revisions(revisions=revisions)
    ops = {"evidence_batches": files, "git_history": history, "churn_scores": history}
    return {"run_config": dg.RunConfig(ops)}


@dg.sensor(job=jobs.triage_run, **_PROMPT)
def failed_run(context: SensorContext, ctx: ContextParam) -> dg.SensorResult:
    """Runs with failing tests were loaded, and no more of their shards are expected."""
    rows, newest = _waiting(context, ctx, "failed_runs_waiting")
    job = jobs.triage_run.name
    logged = first_attempts.under_way(ctx, job) if rows else set()
    ready = [it["key"] for it in rows if _has_settled(it, ctx.settings.service)]
    ready = [run_id for run_id in ready if run_id not in logged]
    untried = [run_id for run_id, attempt in next_attempts(context, job, ready) if attempt == 1]
    taken = first_attempts.triage(ctx, untried)
    run_ids = [run_id for run_id in ready if run_id not in taken]
    # Those that were triaged leave the list, so what is tried three times is what fails.
    keys = run_ids if len(run_ids) < 2 else [f"{len(run_ids)}-runs-{digest(*sorted(run_ids))}"]
    # One run may have killed the process each time, so each then gets attempts of its own.
    attempts = dict(next_attempts(context, job, keys))
    if not attempts:
        attempts = dict(next_attempts(context, job, run_ids))
        for run_id in (run_id for run_id in run_ids if run_id not in attempts):
            give_up_triage(ctx, run_id, why_given_up(context, job, run_id))

    def arguments(key: str) -> dict[str, Any]:
        # A burst is taken in one go, since starting a job costs more than a triage does.
        run = Waiting(run_ids=[key] if key in run_ids else run_ids, production=False)
        return {"run_config": dg.RunConfig({"cases": run})}

    pending = rows if attempts else [row for row in rows if row["key"] not in run_ids]
    return dg.SensorResult(
        requests(context, job, attempts, arguments, at_once=1), cursor=_cursor(pending, newest)
    )


@dg.sensor(**ALWAYS_ON)
def passed_run(context: SensorContext, ctx: ContextParam) -> dg.SensorResult:
    """A run may have passed the tests of open cases. A job would take longer than closing them."""
    return dg.SensorResult([], cursor=str(close_by_news(ctx, int(context.cursor or 0))))


@dg.sensor(job=jobs.triage_production, **ALWAYS_ON)
def production_error(context: SensorContext, ctx: ContextParam) -> dg.SensorResult:
    """Production reported an error that is new, or its requests began to fail more often."""
    return _alerting(context, ctx, look_at_production)


@dg.sensor(
    job=jobs.triage_production,
    minimum_interval_seconds=30,
    default_status=ALWAYS_ON["default_status"],
)
def production_slowdown(context: SensorContext, ctx: ContextParam) -> dg.SensorResult:
    """An operation of production has become slower, or repeats a span many times."""
    return _alerting(context, ctx, look_for_slowdowns)


def _alerting(
    context: SensorContext, ctx: Context, look: Callable[[Context], Outlook]
) -> dg.SensorResult:
    [newest] = ctx.store.warehouse.rows("last_telemetry")
    if newest["batch"] <= int(context.cursor or 0):
        return dg.SensorResult([], cursor=context.cursor)
    outlook, job = look(ctx), jobs.triage_production.name
    keys = [digest(*sorted(str(alert.key) for alert in outlook.due))] if outlook.due else []
    attempts = dict(next_attempts(context, job, keys))
    for alert in () if attempts else outlook.due:
        give_up_alert(ctx, alert, why_given_up(context, job, keys[0]))
    arguments = {"run_config": dg.RunConfig({"cases": Waiting(run_ids=[])})}
    return dg.SensorResult(
        requests(context, job, attempts, lambda _: arguments, at_once=1),
        cursor=context.cursor if attempts or outlook.held_back else str(newest["batch"]),
    )


@dg.sensor(job=jobs.localize_case, **_PROMPT)
def opened_case(context: SensorContext, ctx: ContextParam) -> dg.SensorResult:
    """A case was opened."""
    return _follow(context, ctx, "opened", jobs.localize_case.name, at_once=2)


@dg.sensor(job=jobs.repair_case, **ALWAYS_ON)
def localized_case(context: SensorContext, ctx: ContextParam) -> dg.SensorResult:
    """A case was localized."""
    fail_lost_runs(context.instance, ctx.store.home)
    if first_attempts.is_in_a_burst(ctx.store.home):
        return dg.SensorResult([], cursor=context.cursor)
    at_once = ctx.settings.service.repairs_at_once
    return _follow(context, ctx, "localized", jobs.repair_case.name, at_once)


SENSORS = (
    new_evidence,
    received_evidence,
    failed_run,
    passed_run,
    production_error,
    production_slowdown,
    opened_case,
    localized_case,
)


def _has_settled(run: dict[str, Any], settings: Service) -> bool:
    waits = {None: settings.settle_s, 0: 0}
    patience_s = waits.get(run["missing_shards"], settings.shard_wait_s)
    return bool(time.time() - run["evidence_ns"] / 1e9 >= patience_s)


def _follow(
    context: SensorContext, ctx: Context, stage: str, job: str, at_once: int
) -> dg.SensorResult:
    rows, newest = _waiting(context, ctx, "cases_waiting", stage=stage)
    if stage == "localized":
        # A case is closed one step before its report is written, and that step can fail too.
        closed, _ = _waiting(context, ctx, "cases_waiting", stage="closed")
        unreported = unsuccessful(context, job, (row["key"] for row in closed))
        rows += (row for row in closed if row["key"] in unreported)
    case_ids = {row["key"]: row["case_id"] for row in rows}
    logged = first_attempts.under_way(ctx, job) & case_ids.keys() if rows else set()
    attempts = dict(next_attempts(context, job, case_ids)) | dict.fromkeys(logged)
    for key, case_id in case_ids.items():
        if key not in attempts and not _was_resumed(context, ctx, case_id):
            give_up(ctx, case_id, why_given_up(context, job, key))
    if stage == "opened":
        untried = {case_ids[key]: key for key, attempt in attempts.items() if attempt == 1}
        attempts |= dict.fromkeys(first_attempts.rank(ctx, untried) if untried else ())

    def arguments(key: str) -> dict[str, Any]:
        """A second attempt at a repair goes on from the last result that was stored."""
        stages = [s for s in remaining(ctx.cases.load(case_ids[key])) if s in jobs.REPAIR_STAGES]
        left = jobs.keys_of(stages) if stage == "localized" else None
        return {"partition_key": case_ids[key], "asset_selection": left}

    asked = requests(context, job, attempts, arguments, at_once)
    partitions = [request.partition_key for request in asked if request.partition_key]
    return dg.SensorResult(
        asked,
        cursor=_cursor([row for row in rows if row["key"] in attempts], newest),
        dynamic_partitions_requests=[PARTITIONS.build_add_request(partitions)] * bool(partitions),
    )


def _was_resumed(context: SensorContext, ctx: Context, case_id: str) -> bool:
    """Whether a person started the case's latest run. The failures before it are then history."""
    logged = [job.tags for job in job_log.unrecorded(ctx.store.home) if job.partition == case_id]
    latest = context.instance.get_runs(dg.RunsFilter(tags={"dagster/partition": case_id}), limit=1)
    return any(WORK_TAG not in tags for tags in logged[-1:] or [{**run.tags} for run in latest])


def _waiting(
    context: SensorContext, ctx: Context, query: str, **parameters: object
) -> tuple[list[dict[str, Any]], int]:
    """And the number of the newest batch, which was read first."""
    warehouse, cursor = ctx.store.warehouse, int(context.cursor or 0)
    [newest] = warehouse.rows("last_batch")
    rows = warehouse.rows(query, cursor=cursor, **parameters) if newest["batch"] > cursor else []
    return rows, newest["batch"]


def _cursor(pending: list[dict[str, Any]], newest: int) -> str:
    return str(min([newest, *(row["batch"] - 1 for row in pending)]))
