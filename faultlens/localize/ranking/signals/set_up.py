"""Lines that ran only as the test's file was imported, which no test's coverage shows."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import over_traces


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    return over_traces(
        inputs,
        lines,
        lambda walk: walk.lines.with_columns(value=pl.col("last_step") == 0),
        "run by the top-level statements of the failing test's file",
    )
