"""Files that commits have changed together with the failing test's file."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs

_WORTH_SAYING = 0.5


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    # A commit that touches everything says little of any two files.
    changes = inputs.file_changes.with_columns(weight=1 / pl.len().over("commit_sha"))
    of_tests = changes.filter(pl.col("path").is_in(inputs.test_files))["commit_sha"].implode()
    together = (
        changes.filter(pl.col("commit_sha").is_in(of_tests))
        .join(lines.select("path").unique(), on="path")
        .group_by("path")
        .agg(value=pl.sum("weight"), commits=pl.len())
    )
    if together.is_empty():
        return None
    value = pl.col("value") / (pl.max("value") + 0.5)
    reason = pl.format("{} commits changed its file together with the test's", "commits")
    together = together.select("path", value, reason=pl.when(value > _WORTH_SAYING).then(reason))
    return lines.join(together, on="path", how="left")
