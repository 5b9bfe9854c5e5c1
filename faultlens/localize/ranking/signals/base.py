"""The type of a ranking signal, and helpers that several signals use."""

from collections.abc import Callable

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs

# The columns that tell one function, or one module-level statement, from another.
SYMBOL = ("path", "symbol", "first_line")
# The share of a line's value that the other lines of its function get.
NEARBY = 0.5
_COMMON = 0.8

# Returns the candidate lines with `value`, from 0 to 1, and `reason`, in plain words. Either may
# be null. Returns None when it has no evidence to go on.
Measure = Callable[[RankingInputs, pl.DataFrame], pl.DataFrame | None]


def with_reason(lines: pl.DataFrame, reason: str, at_least: float = 0.99) -> pl.DataFrame:
    """Gives the reason to lines of a high value, unless nearly all have that."""
    holds = pl.col("value").fill_null(0) >= at_least
    return lines.with_columns(
        reason=pl.when(holds & (holds.mean() <= _COMMON)).then(pl.lit(reason))
    )


def by_symbol(lines: pl.DataFrame, value: Callable[[str, str], float]) -> pl.DataFrame:
    """The lines with a `value` that depends only on the path and the symbol."""
    rows = [(*key, value(*key)) for key in lines.select("path", "symbol").unique().iter_rows()]
    schema = {"path": pl.String, "symbol": pl.String, "value": pl.Float64}
    return lines.join(pl.DataFrame(rows, schema=schema, orient="row"), on=["path", "symbol"])


def by_line(
    inputs: RankingInputs, lines: pl.DataFrame, value: Callable[[str], float]
) -> pl.DataFrame:
    """The lines with a `value` that depends only on each line's text."""
    return lines.with_columns(
        value=pl.Series(list(map(value, inputs.texts(lines))), dtype=pl.Float64)
    )
