"""Brings a repository's index up to date ahead of any query."""

from collections import Counter
from contextlib import suppress

from faultlens.cases.context import Context
from faultlens.localize.index.building import open_index
from faultlens.localize.search.embeddings import embed_index
from faultlens.localize.search.encoders import ModelError, is_usable


def refresh_index(ctx: Context, repo: str) -> Counter[str]:
    """Indexes HEAD, embeds its symbols if there is a model, and counts what was done."""
    store, settings, repository = (
        ctx.store,
        ctx.settings,
        ctx.registry.named(repo),
    )
    if not (commit := repository.find("HEAD")):
        return Counter()
    index = open_index(store, settings, repository, commit)
    counts = Counter(
        {
            "symbols": len(index.symbols),
            "commits and hunks": len(index.history),
            "new files": index.new_files,
            "new commits": index.new_commits,
        }
    )
    if is_usable(model := settings.retrieval.embedding_model):
        with suppress(ModelError):
            counts["embedded symbols"] = embed_index(store, model, index)
    return counts
