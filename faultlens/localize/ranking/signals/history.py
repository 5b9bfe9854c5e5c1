"""Signals from the git history."""

import polars as pl

from faultlens.core.text import count, short
from faultlens.ingest.git_history.blame import blame
from faultlens.localize.ranking.signals.base import NEARBY, SYMBOL, Cases, joined, table
from faultlens.localize.ranking.spectra import LINE

_BUSY = 0.8
# Blame takes up to a second a file in a long history.
_BLAMED_FILES = 12
_DAY_NS = 86_400 * 10**9


def changed(cases: Cases, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Lines that changed since the tests last passed."""
    rows = ([(*line, it.changed[1]) for line in it.changed[0]] for it in cases)
    here = pl.col("when").is_not_null()
    nearby, when = here.any().over("case", *SYMBOL), pl.col("when").max().over("case")
    return joined(lines, table(rows, LINE | {"when": pl.String}), *LINE).with_columns(
        value=pl.when(here).then(1.0).when(nearby).then(NEARBY),
        reason=pl.when(here)
        .then(pl.format("changed {}", when))
        .when(nearby)
        .then(pl.format("beside a line changed {}", when)),
    )


def churn(cases: Cases, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Files with many recent commits, as a share of the busiest candidate file's churn."""
    files = cases[0].run.churn
    if files.is_empty():
        return None
    value = (pl.col("churn") / pl.col("churn").max().over("case")).fill_nan(0)
    has_rivals = pl.col("path").n_unique().over("case") > 1
    stands_out = (value >= _BUSY) & (pl.col("commits") > 2) & has_rivals
    return lines.join(files, on="path", how="left").with_columns(
        value=value,
        reason=pl.when(stands_out).then(
            pl.format("in a busy file: {} commits changed it", "commits")
        ),
    )


def recency(cases: Cases, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Lines that were written shortly before the commit under test."""
    inputs = cases[0]
    best = (
        lines.group_by("case", "path")
        .agg(pl.max("score"))
        .sort("score", "path", descending=[True, False])
        .group_by("case")
        .head(_BLAMED_FILES)
        .drop("score")
    )
    now = int(inputs.repository.git.text("log", "-1", "--format=%ct", inputs.commit) or 0) * 10**9
    half_life = inputs.settings.ranking.half_life_days
    first_commits = inputs.repository.ancestors(inputs.commit, 100, "--max-parents=0")
    rows = []
    for written in blame(inputs.store, inputs.repository, inputs.commit, best["path"]):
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
    return joined(lines, best.join(ages, on="path"), *LINE)
