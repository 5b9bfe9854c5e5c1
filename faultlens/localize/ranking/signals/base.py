"""What makes something a ranking signal."""

from collections.abc import Callable

import polars as pl

from faultlens.localize.ranking.execution_trace import ExecutionTrace
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.spectra import LINE

# The columns that tell one function, or one module-level statement, from another.
SYMBOL = ("path", "symbol", "first_line")
# What a sign on one line says of the other lines of its function.
NEARBY = 0.5
_COMMON = 0.8

# Returns the candidate lines with `value`, from 0 to 1, and `reason`, in plain words. Either may
# be null. Returns None when it has no evidence to go on.
Measure = Callable[[RankingInputs, pl.DataFrame], pl.DataFrame | None]


def over_traces(
    inputs: RankingInputs,
    lines: pl.DataFrame,
    value: Callable[[ExecutionTrace], pl.DataFrame],
    reason: str,
) -> pl.DataFrame | None:
    """The mean, over the failing tests that were followed, of a `value` for each line."""
    found = [
        value(walk).select(*LINE, pl.col("value").cast(pl.Float64))
        for walk in inputs.execution_traces
    ]
    if not found:
        return None
    mean = pl.concat(found).group_by(*LINE).agg(pl.sum("value") / len(found))
    return with_reason(lines.join(mean, on=list(LINE), how="left"), reason)


def with_reason(lines: pl.DataFrame, reason: str, at_least: float = 0.99) -> pl.DataFrame:
    """Gives the reason to lines of a high value, unless nearly all have that."""
    holds = pl.col("value").fill_null(0) >= at_least
    return lines.with_columns(
        reason=pl.when(holds & (holds.mean() <= _COMMON)).then(pl.lit(reason))
    )


def by_symbol(lines: pl.DataFrame, value: Callable[[str, str], float]) -> pl.DataFrame:
    """For a `value` that depends only on the path and the symbol."""
    rows = [(*key, value(*key)) for key in lines.select("path", "symbol").unique().iter_rows()]
    schema = {"path": pl.String, "symbol": pl.String, "value": pl.Float64}
    return lines.join(pl.DataFrame(rows, schema=schema, orient="row"), on=["path", "symbol"])


def by_line(
    inputs: RankingInputs, lines: pl.DataFrame, value: Callable[[str], float]
) -> pl.DataFrame:
    """For a `value` that depends only on the line's text."""
    return lines.with_columns(
        value=pl.Series(list(map(value, inputs.texts(lines))), dtype=pl.Float64)
    )
