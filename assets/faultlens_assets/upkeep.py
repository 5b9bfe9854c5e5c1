"""Assets that look back at what the store holds."""

import dagster as dg

from faultlens.service.outcomes.following import follow_outcomes
from faultlens.service.retention.pruning import prune
from faultlens_assets import metadata
from faultlens_assets.cases import conclusion
from faultlens_assets.evidence import git_history
from faultlens_assets.resources import ContextParam
from faultlens_assets.run_history import prune_run_history

GROUP = "upkeep"


@dg.asset(group_name=GROUP, deps=[conclusion, git_history], kinds={"git"})
def outcomes(ctx: ContextParam) -> dg.MaterializeResult[None]:
    """One row per verified patch, with whether it landed, and per case that went green again."""
    followed = follow_outcomes(ctx)
    return dg.MaterializeResult(metadata=metadata.of_followed(followed, ctx.store))


@dg.asset(group_name=GROUP)
def pruned_store(
    context: dg.AssetExecutionContext, ctx: ContextParam
) -> dg.MaterializeResult[None]:
    """The store without what is past the limits of `[retention]`, or was left by a kill."""
    pruning = prune(ctx.store, ctx.settings.retention, is_dry=False)
    prune_run_history(context.instance, ctx.store, pruning)
    return dg.MaterializeResult(metadata=metadata.of_pruning(pruning))
