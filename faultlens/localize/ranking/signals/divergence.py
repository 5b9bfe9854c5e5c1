"""Where a failing test first leaves the path of the passing test that is most like it."""

import polars as pl

from faultlens.localize.ranking.execution_trace import ExecutionTrace
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import over_traces
from faultlens.localize.ranking.spectra import LINE


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    def parting(walk: ExecutionTrace) -> pl.DataFrame:
        nearest = inputs.spectra.nearest_passing(walk.test, inputs.is_product)
        twin = inputs.spectra.lines_of(nearest) if nearest else pl.DataFrame(schema=LINE)
        steps = walk.lines.join(twin.with_columns(shared=True), on=list(LINE), how="left")
        apart = pl.col("shared").is_null()
        first = apart & (apart.cum_sum() == 1)
        # The line before is the one that chose the other way.
        value = first | first.shift(-1, fill_value=False)
        return steps.sort("first_step").with_columns(value=value & pl.lit(not twin.is_empty()))

    reason = "where the failing test parts from the passing test that is most like it"
    return over_traces(inputs, lines, parting, reason) if inputs.spectra.passing else None
