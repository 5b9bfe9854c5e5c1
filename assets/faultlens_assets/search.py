"""The search index."""

from collections import Counter
from functools import partial

import dagster as dg

from faultlens.localize.search.encoders import what_is_off
from faultlens.localize.search.refresh import refresh_index
from faultlens_assets.evidence import GROUP, git_history
from faultlens_assets.repositories import for_each_repository
from faultlens_assets.resources import ContextParam


@dg.asset(group_name=GROUP, deps=[git_history], kinds={"tantivy"})
def search_index(ctx: ContextParam) -> dg.MaterializeResult[None]:
    """One entry per symbol, file, commit and hunk at the head of each registered repository."""
    done = for_each_repository(ctx, "index the code", partial(refresh_index, ctx))
    counts: Counter[str] = Counter()
    for one in done:
        counts.update(one)
    off = " ".join(what_is_off(ctx.settings.retrieval))
    return dg.MaterializeResult(metadata={**counts, "off": off})
