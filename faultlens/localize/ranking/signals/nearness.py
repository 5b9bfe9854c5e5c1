"""Code that the failing test reaches in few calls. A test is about what it calls itself."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import over_traces


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    value = 1 / pl.col("depth").rank("dense")
    return over_traces(
        inputs,
        lines,
        lambda walk: walk.lines.with_columns(value=value),
        "called directly by the failing test",
    )
