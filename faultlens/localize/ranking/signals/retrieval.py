"""Signals from text retrieval. All but `text` and `embedding` need an issue's text."""

from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from faultlens.localize.index.blobs import title_of
from faultlens.localize.index.corpus import Corpus
from faultlens.localize.index.entries import Hit, Passage
from faultlens.localize.index.terms import terms
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.retrieved import (
    best_symbols,
    channels_of,
    explained,
    query_of,
    valued,
)
from faultlens.localize.ranking.signals.base import case_by_case
from faultlens.localize.search.embeddings import by_meaning
from faultlens.localize.search.encoders import ModelError, is_usable
from faultlens.localize.search.graph_propagation import members

_FUNCTIONS = 300
_LINES = 200
_CLASSES = 40


@case_by_case
def text(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Functions that match the issue, or the failure and its test, by BM25."""
    if channels := channels_of(inputs):
        return valued(lines, explained(channels.text, "its words match the issue"))
    # The candidates alone are compared, in memory, so that no index has to be built.
    hits = Corpus.of(_passages(inputs, lines)).search(query_of(inputs).terms, _FUNCTIONS)
    return valued(lines, explained(hits, "its words match the failure"))


def _passages(inputs: RankingInputs, lines: pl.DataFrame) -> Iterator[Passage]:
    symbols = best_symbols(inputs, lines, _FUNCTIONS)
    texts = {path: inputs.tree.lines(path) for path in {entry.path or "" for entry in symbols}}
    for entry in symbols:
        path, (first, last) = entry.path or "", entry.lines
        own = texts[path][first - 1 : last][:_LINES]
        yield Passage(entry, title_of(path, entry.symbol or ""), terms("\n".join(own)))


@case_by_case
def embedding(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Functions whose embedding is close to that of the issue, or of the failure and its test."""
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


@case_by_case
def file_text(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Files that match the issue, by BM25."""
    if not (channels := channels_of(inputs)):
        return None
    return valued(lines, explained(channels.file_text, "its file matches the issue"))


@case_by_case
def names(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Symbols that the issue names, and those with a key that it names."""
    if not (channels := channels_of(inputs)):
        return None
    return valued(lines, channels.names, most=1)


@case_by_case
def paths(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Code that the issue names by its path or module, or in a stack trace."""
    if not (channels := channels_of(inputs)):
        return None
    return valued(lines, channels.paths, most=1)


@case_by_case
def quotes(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Code with a message, an option or another string that the issue quotes."""
    if not (channels := channels_of(inputs)):
        return None
    return valued(lines, channels.quotes, most=1)


@case_by_case
def classes(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Members of the classes that the issue names."""
    if not (channels := channels_of(inputs)):
        return None
    return valued(lines, members(channels.edges, channels.names[:_CLASSES]), most=1)


@case_by_case
def messages(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Files that were changed by commits whose messages match the issue."""
    if not (channels := channels_of(inputs)):
        return None
    return valued(lines, channels.messages)
