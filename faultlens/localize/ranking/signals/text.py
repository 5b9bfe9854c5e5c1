"""Functions that share rare words with the issue, or with the failure and its test."""

from collections.abc import Iterator

import polars as pl

from faultlens.localize.index.blobs import title_of
from faultlens.localize.index.corpus import Corpus
from faultlens.localize.index.entries import Passage
from faultlens.localize.index.terms import terms
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.retrieved import (
    best_symbols,
    channels_of,
    explained,
    query_of,
    valued,
)

_FUNCTIONS = 300
_LINES = 200


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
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
