"""Lines that were written shortly before the commit under test."""

import polars as pl

from faultlens.core.text import count, short
from faultlens.ingest.git_history.blame import blame
from faultlens.localize.ranking.inputs import RankingInputs

# Blame takes up to a second a file in a long history.
_FILES = 12
_DAY_NS = 86_400 * 10**9


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    best = (
        lines.group_by("path").agg(pl.max("score")).sort("score", "path", descending=[True, False])
    )
    now = int(inputs.repository.git.text("log", "-1", "--format=%ct", inputs.commit) or 0) * 10**9
    half_life = inputs.settings.ranking.half_life_days
    first_commits = inputs.repository.ancestors(inputs.commit, 100, "--max-parents=0")
    rows = []
    for written in blame(inputs.store, inputs.repository, inputs.commit, best["path"].head(_FILES)):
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
