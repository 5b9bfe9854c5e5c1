"""What a ranking needs of a repository, whatever the failure."""

from collections import Counter

import dagster as dg

from faultlens.localize.history import score_churn
from faultlens.localize.search.encoders import what_is_off
from faultlens.localize.search.refresh import refresh_index
from faultlens_assets import metadata
from faultlens_assets.earlier import once
from faultlens_assets.repositories import Revisions, for_each_revision
from faultlens_assets.resources import ContextParam
from faultlens_assets.sources import repository
from faultlens_assets.step_errors import redacting_errors

GROUP = "scoring"


@dg.asset(group_name=GROUP, deps=["commits", repository], kinds={"polars"})
@redacting_errors
def churn_scores(config: Revisions, ctx: ContextParam) -> dg.MaterializeResult[None]:
    """One row per file of a repository: how much it has been changing, recent commits the most."""

    def score() -> list[str]:
        for_each_revision(
            ctx, config, "score the churn", lambda r: score_churn(ctx, r.repo, r.commit)
        )
        return []

    once(score)
    return dg.MaterializeResult(metadata=metadata.of_view(ctx.store.warehouse, "churn_scores"))


@dg.asset(group_name=GROUP, deps=[repository], kinds={"tantivy"})
@redacting_errors
def search_index(ctx: ContextParam) -> dg.MaterializeResult[None]:
    """One entry per symbol, file, commit and hunk at the head of each registered repository."""
    done = for_each_revision(
        ctx, Revisions(), "index the code", lambda r: refresh_index(ctx, r.repo)
    )
    counts: Counter[str] = Counter()
    for one in done:
        counts.update(one)
    off = " ".join(what_is_off(ctx.settings.retrieval))
    return dg.MaterializeResult(metadata={**counts, "off": off})
