"""Signals from the git history."""

import polars as pl

from faultlens.core.text import count, short
from faultlens.ingest.git_history.blame import blame
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import NEARBY, SYMBOL

_BUSY = 0.8
# Blame takes up to a second a file in a long history.
_BLAMED_FILES = 12
_DAY_NS = 86_400 * 10**9


def changed(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Lines that changed since the tests last passed."""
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


def churn(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Files with many recent commits, as a share of the busiest candidate file's churn."""
    files = inputs.churn
    if files.is_empty():
        return None
    value = (pl.col("churn") / pl.col("churn").max()).fill_nan(0)
    stands_out = (value >= _BUSY) & (pl.col("commits") > 2) & (pl.col("path").n_unique() > 1)
    return lines.join(files, on="path", how="left").with_columns(
        value=value,
        reason=pl.when(stands_out).then(
            pl.format("in a busy file: {} commits changed it", "commits")
        ),
    )


def recency(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Lines that were written shortly before the commit under test."""
    best = (
        lines.group_by("path").agg(pl.max("score")).sort("score", "path", descending=[True, False])
    )
    now = int(inputs.repository.git.text("log", "-1", "--format=%ct", inputs.commit) or 0) * 10**9
    half_life = inputs.settings.ranking.half_life_days
    first_commits = inputs.repository.ancestors(inputs.commit, 100, "--max-parents=0")
    rows = []
    for written in blame(
        inputs.store, inputs.repository, inputs.commit, best["path"].head(_BLAMED_FILES)
    ):
        if written.sha is None or written.committed_ns is None:
            continue
        age = max(0, now - written.committed_ns) / _DAY_NS
        when = f"{count(round(age), 'day')} before" if round(age) else "on the day of"
        reason = f"written {when} the tested commit, in {short(written.sha)}"
        if written.sha == inputs.commit:
            reason = "" if inputs.case.subject.uncommitted else "written in the tested commit"
        # Git gives every line of a history's first commit to that commit, whenever it was written.
        reason = "" if written.sha in first_commits else reason
        span = list(range(written.first_line, written.last_line + 1))
        rows.append(
            (written.path, span, 0.5 ** (age / half_life), (age <= half_life and reason) or None)
        )
    if not rows:
        return None
    schema = pl.Schema(
        {
            "path": pl.String(),
            "line": pl.List(pl.Int64),
            "value": pl.Float64(),
            "reason": pl.String(),
        }
    )
    ages = pl.DataFrame(rows, schema=schema, orient="row").explode("line")
    return lines.join(ages, on=["path", "line"], how="left")
