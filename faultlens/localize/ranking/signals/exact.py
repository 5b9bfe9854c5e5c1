"""Code that the issue names: by a symbol or a key, by a path or a module, and by its class."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.retrieved import channels_of, valued
from faultlens.localize.search.graph_propagation import members

_CLASSES = 40


def names(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    if not (channels := channels_of(inputs)):
        return None
    return valued(lines, channels.names, most=1)


def paths(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    if not (channels := channels_of(inputs)):
        return None
    return valued(lines, channels.paths, most=1)


def classes(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    if not (channels := channels_of(inputs)):
        return None
    return valued(lines, members(channels.edges, channels.names[:_CLASSES]), most=1)
