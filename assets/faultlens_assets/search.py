"""The search index."""

from collections import Counter
from functools import partial

import dagster as dg

from faultlens.retrieval.models import what_is_off
from faultlens.retrieval.refresh import refresh_index
from faultlens_assets.evidence import GROUP, git_history
from faultlens_assets.repositories import for_each_repository
from faultlens_assets.resources import WorkbenchParam


@dg.asset(group_name=GROUP, deps=[git_history], kinds={"tantivy"})
def search_index(workbench: WorkbenchParam) -> dg.MaterializeResult[None]:
    """One entry per symbol, file, commit and hunk at the head of each registered repository."""
    done = for_each_repository(workbench, "index the code", partial(refresh_index, workbench))
    counts: Counter[str] = Counter()
    for one in done:
        counts.update(one)
    off = " ".join(what_is_off(workbench.settings.retrieval))
    return dg.MaterializeResult(metadata={**counts, "off": off})
