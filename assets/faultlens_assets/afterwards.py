"""The assets that follow a report: publishing it, following its patch, and pruning the store."""

from collections import Counter
from dataclasses import asdict

import dagster as dg

from faultlens.service.outcomes.following import follow_outcomes
from faultlens.service.publish.tasks import announce
from faultlens.service.retention.pruning import prune
from faultlens_assets import metadata
from faultlens_assets.cases import report
from faultlens_assets.forge_tasks import run_tasks
from faultlens_assets.resources import AssetContext, ContextParam
from faultlens_assets.run_history import prune_run_history
from faultlens_assets.sources import repository
from faultlens_assets.step_errors import redacting_errors

GROUP = "afterwards"

Result = dg.MaterializeResult[None]


@dg.asset(group_name=GROUP, deps=[report, "test_results", "builds", repository])
@redacting_errors
def publications(ctx: ContextParam) -> Result:
    """One row per comment, draft pull request, SARIF upload and message."""
    tasks = run_tasks(ctx, ["publish"], announce)
    return dg.MaterializeResult(
        metadata=tasks | metadata.of_view(ctx.store.warehouse, "publications")
    )


@dg.asset(
    group_name=GROUP,
    deps=[report, publications, "test_results", "builds", repository],
    kinds={"git"},
)
@redacting_errors
def outcomes(ctx: ContextParam) -> Result:
    """One row per case: whether its patch landed, and when its tests passed again."""
    followed, warehouse = follow_outcomes(ctx), ctx.store.warehouse
    patches = Counter(row["outcome"] for row in warehouse.rows("patch_outcomes", repos=None))
    shown = {
        "cases followed": followed.cases,
        "changed": followed.changed,
        **patches,
        **metadata.table("warnings", ({"warning": text} for text in followed.warnings)),
    }
    return dg.MaterializeResult(metadata=shown | metadata.of_view(warehouse, "case_outcomes"))


@dg.asset(group_name=GROUP)
def pruned_store(context: AssetContext, ctx: ContextParam) -> Result:
    """The store without what is past the limits of `[retention]`, or was left by a kill."""
    pruning = prune(ctx.store, ctx.settings.retention, is_dry=False)
    prune_run_history(context.instance, ctx.store, pruning)
    removed = ({"what": kind, **asdict(amount)} for kind, amount in pruning.removed.items())
    spared = ({"what": reason, "count": number} for reason, number in pruning.spared.items())
    shown = metadata.table("removed", removed) | metadata.table("kept past their limit", spared)
    return dg.MaterializeResult(metadata=shown)
