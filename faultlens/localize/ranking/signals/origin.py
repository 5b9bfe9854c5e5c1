"""Lines that made the value which the failing statement found wrong."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import over_traces


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    return over_traces(
        inputs,
        lines,
        lambda walk: walk.lines.with_columns(value="bearing"),
        "run by the very statement of the test that failed",
    )
