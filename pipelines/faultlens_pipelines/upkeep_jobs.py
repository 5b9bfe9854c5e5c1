"""The jobs that look after the store, and when the service runs them."""

import dagster as dg

from faultlens_assets import upkeep

follow_outcomes = dg.define_asset_job(
    "follow_outcomes", [upkeep.outcomes], description="See which patches have landed."
)
prune_store = dg.define_asset_job(
    "prune_store", [upkeep.pruned_store], description="Remove what is past its retention."
)

JOBS = (follow_outcomes, prune_store)
SCHEDULES = tuple(
    dg.ScheduleDefinition(
        name=name, job=job, cron_schedule=cron, default_status=dg.DefaultScheduleStatus.RUNNING
    )
    for name, job, cron in (
        ("hourly_outcomes", follow_outcomes, "40 * * * *"),
        ("nightly_prune", prune_store, "0 4 * * *"),
    )
)
