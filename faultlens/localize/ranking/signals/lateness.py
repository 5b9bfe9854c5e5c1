"""Lines that ran shortly before the failure."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import over_traces


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    # What tidies up after the test, and so has no bearing, does not count as coming later.
    step = pl.when(pl.col("bearing").fill_null(1) > 0).then("last_step")
    value = 1 / (1 + step.rank(descending=True).log())
    return over_traces(
        inputs,
        lines,
        lambda walk: walk.lines.with_columns(value=value),
        "the last line of the project to run before the failure",
    )
