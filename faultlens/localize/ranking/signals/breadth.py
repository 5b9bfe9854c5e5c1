"""Functions of which much was run. There is more to get wrong in a parser than in a getter."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import SYMBOL

_LARGE = 60


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    written = pl.col("last_line") - pl.col("first_line") + 1
    size = (pl.col("failed") > 0).sum().over(SYMBOL) if inputs.trust else written
    return lines.with_columns(
        value=size.clip(1, _LARGE).log(_LARGE), reason=pl.lit(None, pl.String)
    )
