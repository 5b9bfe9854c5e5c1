"""Case assets. They share one dynamic partition per case."""

import dagster as dg
from pydantic import Field

from faultlens import investigation
from faultlens.cases.models import Case, Subject
from faultlens.cases.report.pages import write_report
from faultlens.localize.triage.opening import open_cases
from faultlens.localize.triage.service_triage import with_late_failures
from faultlens.service.triage_rounds import triage_production, triage_runs
from faultlens_assets import metadata
from faultlens_assets.evidence import debug_facts
from faultlens_assets.resources import ContextParam
from faultlens_assets.step_errors import redacting_errors

PARTITIONS = dg.DynamicPartitionsDefinition(name="case")

AssetContext = dg.AssetExecutionContext
Result = dg.MaterializeResult[None]


class Run(dg.Config):
    run_id: str = ""
    # From the command line, as JSON. Without it the run is the service's to follow up.
    subject: str | None = None
    # The service takes a burst in one go, since starting a job costs more than a triage does.
    more_run_ids: list[str] = Field(default=[])
    # In place of a run: the new errors and the jumps in error rate that are due.
    production: bool = False


def case_of(context: AssetContext | dg.AssetCheckExecutionContext, ctx: ContextParam) -> Case:
    return ctx.cases.load(context.run.tags["dagster/partition"])


@dg.asset(group_name="triage", deps=[debug_facts])
@redacting_errors
def cases(config: Run, ctx: ContextParam) -> Result:
    """One case per likely cause among the failures of a run."""
    if config.subject:
        opened = open_cases(ctx, Subject.model_validate_json(config.subject), config.run_id)
    elif config.production:
        opened = triage_production(ctx)
    else:
        opened = triage_runs(ctx, [config.run_id, *config.more_run_ids])
    return dg.MaterializeResult(metadata=metadata.of_cases(opened))


@dg.asset(deps=[cases], kinds={"polars"}, partitions_def=PARTITIONS, group_name="case")
@redacting_errors
def suspects(context: AssetContext, ctx: ContextParam) -> Result:
    """The functions most likely to hold the fault, from the evidence alone."""
    case = with_late_failures(ctx, case_of(context, ctx))
    case = investigation.localize(ctx, case)
    return dg.MaterializeResult(metadata=metadata.of_ranking(case))


@dg.asset(deps=[suspects], partitions_def=PARTITIONS, group_name="case")
@redacting_errors
def reproduction(context: AssetContext, ctx: ContextParam) -> Result:
    """How often the tests fail in the sandbox with the reported signature."""
    case = with_late_failures(ctx, case_of(context, ctx))
    case = investigation.rerun(ctx, case)
    return dg.MaterializeResult(metadata=metadata.of_reproduction(case))


@dg.asset(deps=[reproduction], kinds={"git"}, partitions_def=PARTITIONS, group_name="case")
@redacting_errors
def culprit(context: AssetContext, ctx: ContextParam) -> Result:
    """The commit that always fails and whose parent always passes, or why there is none."""
    case = investigation.find_culprit(ctx, case_of(context, ctx))
    return dg.MaterializeResult(metadata=metadata.of_bisection(case))


@dg.asset(deps=[culprit], partitions_def=PARTITIONS, group_name="case")
@redacting_errors
def minimal_request(context: AssetContext, ctx: ContextParam) -> Result:
    """For an error from production, the least request that causes it, and a test that sends it."""
    case = investigation.minimize_request(ctx, case_of(context, ctx))
    return dg.MaterializeResult(metadata=metadata.of_minimal(case))


@dg.asset(deps=[minimal_request], partitions_def=PARTITIONS, group_name="case")
@redacting_errors
def patch(context: AssetContext, ctx: ContextParam) -> Result:
    """Candidate patches, none of them trusted yet."""
    case = investigation.find_patches(ctx, case_of(context, ctx))
    return dg.MaterializeResult(metadata=metadata.of_repair(case))


@dg.asset(deps=[patch], partitions_def=PARTITIONS, group_name="case")
@redacting_errors
def verification(context: AssetContext, ctx: ContextParam) -> Result:
    """The result of each gate for each candidate."""
    case = investigation.verify_patches(ctx, case_of(context, ctx))
    return dg.MaterializeResult(metadata=metadata.of_attempts(case))


@dg.asset(deps=[verification], partitions_def=PARTITIONS, group_name="case")
@redacting_errors
def conclusion(context: AssetContext, ctx: ContextParam) -> Result:
    """The case with its tests regrouped by what was measured, and ranked once more."""
    case = investigation.conclude(ctx, case_of(context, ctx))
    return dg.MaterializeResult(metadata={"verdict": case.verdict, **metadata.of_ranking(case)})


# It depends on `suspects` too, so that a first report can be written before any rerun.
@dg.asset(deps=[suspects, conclusion], kinds={"html"}, partitions_def=PARTITIONS, group_name="case")
@redacting_errors
def report(context: AssetContext, ctx: ContextParam) -> Result:
    """One self-contained HTML page, with the same in Markdown beside it."""
    case = case_of(context, ctx)
    path = write_report(ctx, case)
    return dg.MaterializeResult(metadata=metadata.of_report(case, path, ctx.store.home))
