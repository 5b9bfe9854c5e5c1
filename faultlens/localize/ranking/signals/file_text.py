"""Files that share rare words with the issue."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.retrieved import channels_of, explained, valued


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    if not (channels := channels_of(inputs)):
        return None
    return valued(lines, explained(channels.file_text, "its file matches the issue"))
