"""Lines that an exception passed through, also one that was caught and so is on no stack."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import over_traces


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    return over_traces(
        inputs,
        lines,
        lambda walk: walk.lines.with_columns(value="raised"),
        "an exception passed through it",
    )
