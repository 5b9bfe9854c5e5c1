"""Files in which a change has had to be taken back."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import with_reason


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    reverts = inputs.store.warehouse.frame("reverting_commits", repo=inputs.repository.name)
    files = inputs.file_changes.join(reverts, on="commit_sha", how="semi")["path"]
    if files.is_empty():
        return None
    value = pl.col("path").is_in(files.implode()).cast(pl.Float64)
    return with_reason(lines.with_columns(value=value), "a change to its file was reverted before")
