"""The one factory of Dagster definitions, for the UI, the daemon, the command line and tests."""

import dagster as dg

from faultlens.cases.context import Context
from faultlens_assets import afterwards, batches, cases, evaluations, scoring, sources, tables
from faultlens_assets.resources import context_resource
from faultlens_pipelines import forge_sensors, jobs, sensors


def make_definitions(ctx: Context | None = None) -> dg.Definitions:
    """Given a context, every run shares it, and with it the clones and test runs made so far."""
    return dg.Definitions(
        assets=dg.load_assets_from_modules(
            [sources, batches, tables, scoring, cases, afterwards, evaluations], include_specs=True
        ),
        jobs=jobs.JOBS,
        sensors=[*sensors.SENSORS, *forge_sensors.SENSORS],
        schedules=jobs.SCHEDULES,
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
