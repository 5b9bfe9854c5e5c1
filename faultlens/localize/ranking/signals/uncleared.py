"""Lines that a failing test reached only when it failed. Its earlier checks are passing tests."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import over_traces


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    value = (pl.col("bearing") > 0) / (1 + pl.col("cleared")).sqrt()
    return over_traces(
        inputs,
        lines,
        lambda walk: walk.lines.with_columns(value=value),
        "not run by the test's earlier checks, which held",
    )
