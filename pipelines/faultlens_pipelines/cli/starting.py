"""Loads Dagster, which only the commands that run a job need."""

from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from faultlens.cases.context import Context
    from faultlens_pipelines.local import LocalJobs


def local_jobs(ctx: "Context") -> "LocalJobs":
    with ThreadPoolExecutor(1) as meanwhile:
        # A new store has tables to make, for which DuckDB needs no GIL. The job meets any error.
        meanwhile.submit(ctx.store.warehouse.refresh)
        from faultlens_pipelines.local import LocalJobs

        return LocalJobs(ctx)
