"""The jobs and their schedules. The command line, the sensors and the UI all start these."""

from collections.abc import Iterable

import dagster as dg

from faultlens import investigation
from faultlens.investigation import Stage
from faultlens_assets import afterwards, batches, cases, evaluations, scoring, tables

_FACTS = [tables.evidence_tables, tables.debug_facts]
_HISTORY = [batches.git_history, scoring.churn_scores]
_RANKING, _ALL = investigation.RANKING, investigation.STAGES
REPAIR_STAGES = [stage for stage in _ALL if stage not in _RANKING[:-1]]


def keys_of(stages: Iterable[Stage]) -> list[dg.AssetKey]:
    return [dg.AssetKey(stage.name) for stage in stages]


ingest_evidence = dg.define_asset_job(
    "ingest_evidence",
    [batches.evidence_batches, *_HISTORY, *_FACTS],
    description="Load a delivery of files, and whatever came by HTTP, into the fact table.",
)
run_tests = dg.define_asset_job(
    "run_tests",
    [batches.test_run, *_HISTORY, *_FACTS],
    description="Run a project's suite in the sandbox and load what it did.",
)
triage_run = dg.define_asset_job(
    "triage_run",
    [cases.cases],
    config=dg.RunConfig({"cases": cases.Waiting(production=False)}),
    description="Open one case per cause among a run's failures.",
)
triage_production = dg.define_asset_job(
    "triage_production",
    [cases.cases],
    config=dg.RunConfig({"cases": cases.Waiting(run_ids=[])}),
    description="Open a case for each new error and each jump in error rate that is due.",
)
localize_case = dg.define_asset_job(
    "localize_case",
    keys_of(_RANKING),
    description="Rank a case's suspects and write a first report.",
)
repair_case = dg.define_asset_job(
    "repair_case",
    keys_of(REPAIR_STAGES),
    description="Reproduce, bisect, patch and verify a case that has been localized.",
)
investigate_case = dg.define_asset_job(
    "investigate_case", keys_of(_ALL), description="Every stage of a case in one run."
)
refresh = dg.define_asset_job(
    "refresh",
    [*_HISTORY, *_FACTS, scoring.search_index],
    description="Fetch the registered repositories, and load, score and index whatever is new.",
)
fetch_evidence = dg.define_asset_job(
    "fetch_evidence",
    [batches.forge_batches, *_FACTS],
    description="Fetch the builds, pull requests and watched files that are waiting.",
)
publish_results = dg.define_asset_job(
    "publish_results",
    [afterwards.publications],
    description="Send what is new to the channels of `[publish]`.",
)
follow_outcomes = dg.define_asset_job(
    "follow_outcomes", [afterwards.outcomes], description="See which patches have landed."
)
prune_store = dg.define_asset_job(
    "prune_store", [afterwards.pruned_store], description="Remove what is past its retention."
)
evaluate_bug = dg.define_asset_job(
    "evaluate_bug",
    [evaluations.bug_result],
    description="Investigate one bug whose fix is known, and judge the answer.",
)
report_evaluation = dg.define_asset_job(
    "report_evaluation",
    [evaluations.evaluation_report],
    description="Sum up an evaluation's bugs, with ablations from their stored signals.",
)
fit_weights = dg.define_asset_job(
    "fit_weights",
    [evaluations.ranking_weights],
    description="Fit the ranking's weights to the stored signals of evaluations.",
)

JOBS = (
    ingest_evidence,
    run_tests,
    triage_run,
    triage_production,
    localize_case,
    repair_case,
    investigate_case,
    refresh,
    fetch_evidence,
    publish_results,
    follow_outcomes,
    prune_store,
    evaluate_bug,
    report_evaluation,
    fit_weights,
)

SCHEDULES = tuple(
    dg.ScheduleDefinition(
        name=name, job=job, cron_schedule=cron, default_status=dg.DefaultScheduleStatus.RUNNING
    )
    for name, job, cron in (
        ("nightly_refresh", refresh, "0 3 * * *"),
        ("hourly_outcomes", follow_outcomes, "40 * * * *"),
        ("nightly_prune", prune_store, "0 4 * * *"),
    )
)
