"""The type of a ranking signal, and helpers that several signals use."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs

# The columns that tell one function, or one module-level statement, from another.
SYMBOL = ("path", "symbol", "first_line")
# The share of a line's value that the other lines of its function get.
NEARBY = 0.5
_COMMON = 0.8

# The cases that are ranked together. The column `case` of a line is its case's position here.
Cases = Sequence[RankingInputs]
# Returns the candidate lines with `value`, from 0 to 1, and `reason`, in plain words. Either may
# be null. It leaves out the cases for which it has no evidence, and may return None for all.
Measure = Callable[[Cases, pl.DataFrame], pl.DataFrame | None]


def with_reason(lines: pl.DataFrame, reason: str, at_least: float = 0.99) -> pl.DataFrame:
    """Gives the reason to lines of a high value, unless nearly all of their case have that."""
    holds = pl.col("value").fill_null(0) >= at_least
    return lines.with_columns(
        reason=pl.when(holds & (holds.mean().over("case") <= _COMMON)).then(pl.lit(reason))
    )


def of_cases(lines: pl.DataFrame, evidence: Iterable[object]) -> pl.DataFrame:
    """The lines of the cases whose entry in `evidence` is not empty."""
    return lines.filter(pl.col("case").is_in([case for case, it in enumerate(evidence) if it]))


def table(rows: Iterable[Iterable[Sequence[Any]]], schema: Mapping[str, Any]) -> pl.DataFrame:
    """The rows of each case in turn, with the column `case`."""
    numbered = [(case, *row) for case, own in enumerate(rows) for row in own]
    return pl.DataFrame(numbered, {"case": pl.Int64, **schema}, orient="row")


def joined(lines: pl.DataFrame, found: pl.DataFrame, *on: str) -> pl.DataFrame:
    """The lines of the cases that have any row in `found`, with its columns."""
    return lines.join(found, on="case", how="semi").join(found, on=["case", *on], how="left")


def by_symbol(lines: pl.DataFrame, value: Callable[[int, str, str], float]) -> pl.DataFrame:
    """The lines with a `value` that depends only on the case, the path and the symbol."""
    symbols = lines.select("case", "path", "symbol").unique()
    values = pl.Series([value(*key) for key in symbols.iter_rows()], dtype=pl.Float64)
    return lines.join(symbols.with_columns(value=values), on=symbols.columns)


def by_line(lines: pl.DataFrame, value: Callable[[int, str], float]) -> pl.DataFrame:
    """The lines with a `value` that depends only on the case and each line's text."""
    values = [value(*key) for key in lines.select("case", "text").iter_rows()]
    return lines.with_columns(value=pl.Series(values, dtype=pl.Float64))


def case_by_case(measure: Callable[[RankingInputs, pl.DataFrame], pl.DataFrame | None]) -> Measure:
    """For a signal whose work is a search, which no two cases can share."""

    def of_all(cases: Cases, lines: pl.DataFrame) -> pl.DataFrame | None:
        parts = (measure(cases[own["case"][0]], own) for own in lines.partition_by("case"))
        found = [part for part in parts if part is not None]
        return pl.concat(found) if found else None

    return of_all
