"""Code that was changed by commits whose messages, or whose hunks, match the issue."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.retrieved import channels_of, valued


def messages(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    if not (channels := channels_of(inputs)):
        return None
    return valued(lines, channels.messages)
