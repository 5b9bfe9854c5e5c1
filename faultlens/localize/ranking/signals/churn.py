"""Files that have changed often of late."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs

_WORTH_SAYING = 0.8


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    files = inputs.churn
    if files.is_empty():
        return None
    value = (pl.col("churn") / pl.col("churn").max()).fill_nan(0)
    stands_out = (
        (value >= _WORTH_SAYING) & (pl.col("commits") > 2) & (pl.col("path").n_unique() > 1)
    )
    return lines.join(files, on="path", how="left").with_columns(
        value=value,
        reason=pl.when(stands_out).then(
            pl.format("in a busy file: {} commits changed it", "commits")
        ),
    )
