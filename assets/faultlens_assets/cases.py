"""The case assets: triage, and one for each stage, with a dynamic partition per case."""

from collections.abc import Callable, Iterator

import dagster as dg

from faultlens import investigation
from faultlens.cases.models import Case, Subject
from faultlens.cases.report.divergence import lead
from faultlens.cases.report.links import report_url
from faultlens.cases.report.markdown import fenced, markdown
from faultlens.localize.triage.opening import open_cases
from faultlens.service.triage_rounds import triage_production, triage_runs, waiting_runs
from faultlens_assets import metadata
from faultlens_assets.arrivals import provenance
from faultlens_assets.earlier import once
from faultlens_assets.metadata import Metadata
from faultlens_assets.resources import AssetContext, ContextParam
from faultlens_assets.sources import past_cases, repository
from faultlens_assets.step_errors import redacting_errors

GROUP = "case"
PARTITIONS = dg.DynamicPartitionsDefinition(name="case")
# To run the project's code as the failing run did.
_TO_RUN = ["cases", "repository", "test_results"]
_TO_RANK = [*_TO_RUN, "coverage", "commits", "churn_scores", "ranking_weights"]
_INCIDENT = ["errors", "spans"]
# A request is replayed from these, and a patch is checked against the values in them.
_TELEMETRY = ["errors", "spans", "logs"]

Result = dg.MaterializeResult[None]


class Waiting(dg.Config):
    """By default, every run and every error from production that waits."""

    run_ids: list[str] | None = None
    production: bool = True
    # From the command line, as JSON. Without it the runs are the service's to follow up.
    subject: str | None = None


@dg.asset(
    group_name=GROUP,
    deps=["debug_facts", "test_results", "coverage", *_TELEMETRY, "commits", repository],
)
@redacting_errors
def cases(config: Waiting, ctx: ContextParam) -> Result:
    """One case per likely cause among the failures of a run."""

    def triage() -> list[str]:
        run_ids = waiting_runs(ctx) if config.run_ids is None else config.run_ids
        if config.subject:
            subject = Subject.model_validate_json(config.subject)
            opened = [case for run_id in run_ids for case in open_cases(ctx, subject, run_id)]
        else:
            opened = triage_runs(ctx, run_ids) + (
                triage_production(ctx) if config.production else []
            )
        return [case.id for case in opened]

    opened = (case for case_id in once(triage) for case in ctx.cases.find(case_id))
    rows = ({"case": c.id, "run_id": c.run_id, "failures": len(c.failures)} for c in opened)
    shown = metadata.table("opened", rows)
    return dg.MaterializeResult(metadata=metadata.of_view(ctx.store.warehouse, "cases") | shown)


@dg.asset(
    deps=["cases", "coverage", "test_results"],
    kinds={"polars"},
    partitions_def=PARTITIONS,
    group_name=GROUP,
)
def spectra(context: AssetContext, ctx: ContextParam) -> Result:
    """One row per line that a failing test ran, with the counts of failing and passing tests."""
    return _run(context, ctx, "spectra")


@dg.asset(
    deps=[*_TO_RANK, *_INCIDENT, spectra, "static_alerts", "search_index", past_cases],
    kinds={"polars"},
    check_specs=[
        dg.AssetCheckSpec(
            "evidence_points_somewhere",
            asset="suspects",
            description="The evidence reaches at least one line of the project's own code.",
        )
    ],
    partitions_def=PARTITIONS,
    group_name=GROUP,
)
def suspects(context: AssetContext, ctx: ContextParam) -> Iterator[Result]:
    """The functions most likely to hold the fault, from the evidence alone."""
    shown = _run(context, ctx, "first_suspects").metadata or {}
    check = dg.AssetCheckResult(
        passed=bool(shown.get(metadata.ROW_COUNT)), severity=dg.AssetCheckSeverity.WARN
    )
    yield dg.MaterializeResult(metadata=shown, check_results=[check])


@dg.asset(
    deps=[*_TO_RUN, "coverage", *_TELEMETRY, spectra, suspects, "search_index"],
    partitions_def=PARTITIONS,
    group_name=GROUP,
)
def reproduction(context: AssetContext, ctx: ContextParam) -> Result:
    """How often the tests fail in the sandbox with the reported signature."""

    def describe(case: Case) -> Metadata:
        found = case.reproduction
        return found.model_dump(include={"outcome", "reason", "command", "notes"}) if found else {}

    return _run(context, ctx, "reruns", describe)


@dg.asset(
    deps=[*_TO_RUN, suspects, reproduction],
    kinds={"git"},
    partitions_def=PARTITIONS,
    group_name=GROUP,
)
def culprit(context: AssetContext, ctx: ContextParam) -> Result:
    """The commit that always fails and whose parent always passes, or why there is none."""

    def describe(case: Case) -> Metadata:
        found = case.bisection.model_dump(include={"reason", "notes"}) if case.bisection else {}
        return {"culprit": case.culprit.commit if case.culprit else "none", **found}

    return _run(context, ctx, "bisection_steps", describe)


@dg.asset(
    deps=[*_TO_RUN, "coverage", reproduction, culprit], partitions_def=PARTITIONS, group_name=GROUP
)
def divergence(context: AssetContext, ctx: ContextParam) -> Result:
    """The values that the test fails with, and the first that differs from a passing run."""

    def describe(case: Case) -> Metadata:
        reason = case.explanation and case.explanation.reason
        said = lead(case.divergence) if case.divergence else reason or "nothing was recorded"
        return {"divergence": said, "frames": len(case.values)}

    return _run(context, ctx, None, describe)


@dg.asset(deps=[*_TO_RUN, reproduction, culprit], partitions_def=PARTITIONS, group_name=GROUP)
def minimal_request(context: AssetContext, ctx: ContextParam) -> Result:
    """For an error from production, the least request that causes it, and a test that sends it."""

    def describe(case: Case) -> Metadata:
        if not (found := case.minimal):
            return {}
        test = {"test": dg.MetadataValue.md(fenced(found.test.source))} if found.test else {}
        return {"request": found.request.request, "summary": found.summary, **test}

    return _run(context, ctx, None, describe)


# Fix templates go by the ranking, and a model is shown what a search finds.
_TO_PATCH = [*_TO_RANK, "spectra", "suspects", "reproduction", "culprit", "divergence"]
_TO_PATCH += ["search_index"]


@dg.asset(deps=_TO_PATCH, partitions_def=PARTITIONS, group_name=GROUP)
def patch(context: AssetContext, ctx: ContextParam) -> Result:
    """Candidate patches, none of them trusted yet."""
    return _run(context, ctx, "patch_candidates", lambda c: {"notes": c.repair and c.repair.notes})


@dg.asset(
    deps=[*_TO_PATCH, patch, "debug_facts", *_TELEMETRY],
    partitions_def=PARTITIONS,
    group_name=GROUP,
)
def verification(context: AssetContext, ctx: ContextParam) -> Result:
    """One row per gate and attempt."""
    return _run(context, ctx, "gate_results", lambda case: {"verified": bool(case.verified)})


_RESULTS = [suspects, reproduction, culprit, divergence, minimal_request, patch, verification]


@dg.asset(
    deps=[*_TO_RANK, *_INCIDENT, spectra, "static_alerts", *_RESULTS],
    kinds={"polars"},
    partitions_def=PARTITIONS,
    group_name=GROUP,
)
def conclusion(context: AssetContext, ctx: ContextParam) -> Result:
    """The suspects with all that was measured, once the tests are regrouped by their cause."""
    return _run(context, ctx, "suspects", lambda case: {"verdict": case.verdict})


@dg.asset(
    deps=["cases", repository, *_RESULTS, conclusion],
    kinds={"html"},
    partitions_def=PARTITIONS,
    group_name=GROUP,
)
def report(context: AssetContext, ctx: ContextParam) -> Result:
    """One self-contained HTML page, with the same in Markdown beside it."""

    def describe(case: Case) -> Metadata:
        return {
            "verdict": case.verdict,
            "open": dg.MetadataValue.url(report_url(ctx.store.home, case.id)),
            "file": dg.MetadataValue.path(ctx.cases.report_path(case)),
            "summary": dg.MetadataValue.md(markdown(case)),
            **provenance(context.instance, ctx.store, case.run_id),
        }

    return _run(context, ctx, None, describe)


@redacting_errors
def _run(
    context: AssetContext,
    ctx: ContextParam,
    view: str | None,
    describe: Callable[[Case], Metadata] = lambda case: {},
) -> Result:
    """Runs the asset's stage, and shows the case's rows in the view of its result."""
    [stage] = (one for one in investigation.STAGES if one.name == context.asset_key.path[-1])
    case = ctx.cases.load(context.partition_key)
    if why := once(
        lambda: [] if investigation.run(ctx, stage, case) else [stage.why_skipped(case)]
    ):
        return dg.MaterializeResult(metadata={"skipped": why[0]})
    rows = metadata.of_view(ctx.store.warehouse, view, case.id) if view else {}
    return dg.MaterializeResult(metadata=describe(ctx.cases.load(case.id)) | rows)
