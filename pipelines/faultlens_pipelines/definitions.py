"""The one factory of Dagster definitions, for the UI, the daemon, the command line and tests."""

import dagster as dg

from faultlens.cases.context import Context
from faultlens_assets import cases, checks, evaluations, evidence, forges, search, upkeep
from faultlens_assets.resources import context_resource
from faultlens_pipelines import forge_jobs, upkeep_jobs
from faultlens_pipelines.jobs import JOBS, nightly_refresh
from faultlens_pipelines.sensors import SENSORS


def make_definitions(ctx: Context | None = None) -> dg.Definitions:
    """Given a context, every run shares it, and with it the clones and test runs made so far."""
    return dg.Definitions(
        assets=dg.load_assets_from_modules(
            [evidence, search, cases, evaluations, forges, upkeep], include_specs=True
        ),
        asset_checks=dg.load_asset_checks_from_modules([checks]),
        jobs=[*JOBS, *forge_jobs.JOBS, *upkeep_jobs.JOBS],
        sensors=[*SENSORS, *forge_jobs.SENSORS],
        schedules=[nightly_refresh, *upkeep_jobs.SCHEDULES],
        resources={
            "ctx": context_resource(ctx),
            # Results live in the store. What an asset returns is only for its caller.
            "io_manager": dg.mem_io_manager,
        },
        # A process per asset would cost seconds each. Parallelism comes from several runs at once.
        executor=dg.in_process_executor,
    )


def job_named(name: str) -> dg.JobDefinition:
    """By this a worker finds a job that the command line has sent it."""
    return make_definitions().resolve_job_def(name)


@dg.definitions
def definitions() -> dg.Definitions:
    return make_definitions()
