"""Code that the error names. A call that is refused for its arguments runs none of its lines."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.words import identifiers


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    names: set[str] = set()
    for failure in inputs.case.failures:
        names |= identifiers(f"{failure.headline} {failure.signature.statement or ''}")
    named = pl.col("symbol").str.split(".").list.last().is_in(sorted(names))
    if lines.filter(named).is_empty():
        return None
    return lines.with_columns(
        value=named.cast(pl.Float64),
        reason=pl.when(named).then(pl.lit("named in the error or the failing statement")),
    )
