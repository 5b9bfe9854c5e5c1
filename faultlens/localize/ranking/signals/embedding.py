"""Functions that a model finds close in meaning to the issue, or to the failure and its test."""

from contextlib import suppress

import polars as pl

from faultlens.localize.index.entries import Hit
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.retrieved import (
    best_symbols,
    channels_of,
    explained,
    query_of,
    valued,
)
from faultlens.localize.search.embeddings import by_meaning
from faultlens.localize.search.encoders import ModelError, is_usable


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    hits = _closest(inputs, lines)
    # Cosines lie close together, and where differs by model, so the farthest is taken for zero.
    spread = [hit._replace(score=hit.score - hits[-1].score) for hit in hits]
    what = "issue" if inputs.case.issue else "failure"
    return valued(lines, explained(spread, f"close in meaning to the {what}"))


def _closest(inputs: RankingInputs, lines: pl.DataFrame) -> list[Hit]:
    if channels := channels_of(inputs):
        return channels.embedding
    settings = inputs.settings.retrieval
    if is_usable(model := settings.embedding_model):
        symbols = best_symbols(inputs, lines, settings.embed_best)
        with suppress(ModelError):
            return by_meaning(inputs.store, model, inputs.tree, query_of(inputs), symbols)
    return []
