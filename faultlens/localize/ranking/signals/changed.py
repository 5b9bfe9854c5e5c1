"""Lines that changed since the tests last passed."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import NEARBY, SYMBOL


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    changed, when = inputs.changed
    if changed.is_empty():
        return None
    here = pl.col("is_changed").fill_null(False)
    nearby = here.any().over(SYMBOL)
    marked = changed.with_columns(is_changed=True)
    return lines.join(marked, on=["path", "line"], how="left").with_columns(
        value=pl.when(here).then(1.0).when(nearby).then(NEARBY),
        reason=pl.when(here)
        .then(pl.lit(f"changed {when}"))
        .when(nearby)
        .then(pl.lit(f"beside a line changed {when}")),
    )
