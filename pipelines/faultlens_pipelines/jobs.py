"""The jobs. The command line, the sensors and the UI all start these same ones."""

import dagster as dg

from faultlens_assets import cases, evaluations, evidence, search

_REPAIR = [
    cases.reproduction,
    cases.culprit,
    cases.minimal_request,
    cases.patch,
    cases.verification,
    cases.conclusion,
]

ingest_evidence = dg.define_asset_job(
    "ingest_evidence",
    [evidence.evidence_batches, evidence.git_history, evidence.debug_facts],
    description="Load one delivery of files into the fact table.",
)
run_tests = dg.define_asset_job(
    "run_tests",
    [evidence.test_run, evidence.git_history, evidence.debug_facts],
    description="Run a project's suite in the sandbox and load what it did.",
)
triage_run = dg.define_asset_job(
    "triage_run", [cases.cases], description="Open one case per cause among a run's failures."
)
triage_production = dg.define_asset_job(
    "triage_production",
    [cases.cases],
    description="Open a case for each new error and each jump in error rate that is due.",
)
localize_case = dg.define_asset_job(
    "localize_case",
    [cases.suspects, cases.report],
    description="Rank a case's suspects and write a first report. No code of the project runs.",
)
repair_case = dg.define_asset_job(
    "repair_case",
    [*_REPAIR, cases.report],
    description="Reproduce, bisect, patch and verify a case that has been localized.",
)
investigate_case = dg.define_asset_job(
    "investigate_case",
    [cases.suspects, *_REPAIR, cases.report],
    description="Every stage of a case in one run.",
)
refresh = dg.define_asset_job(
    "refresh",
    [evidence.git_history, evidence.debug_facts, search.search_index],
    config=dg.RunConfig({"git_history": evidence.Revision(registered=True)}),
    description="Fetch the registered repositories, and load and index whatever is new.",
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
    evaluate_bug,
    report_evaluation,
    fit_weights,
)

nightly_refresh = dg.ScheduleDefinition(
    name="nightly_refresh",
    job=refresh,
    cron_schedule="0 3 * * *",
    default_status=dg.DefaultScheduleStatus.RUNNING,
)
