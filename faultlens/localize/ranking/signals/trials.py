"""Lines at which the patch search found that a small edit helps."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.spectra import LINE

# By the best that any edit of the line achieved. An edit that only hides a symptom breaks others.
_WORTH = (
    ("survived", 1.0, "an edit here makes the failing tests pass, and breaks no other"),
    ("mended_all", 0.5, "an edit here makes the failing tests pass"),
    ("mended_some", 0.2, "an edit here makes some of the failing tests pass"),
)


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    search = inputs.case.repair.search if inputs.case.repair else None
    rows = [
        (tried.path, tried.line, *achieved[0])
        for tried in (search.lines if search else ())
        if (achieved := [worth for count, *worth in _WORTH if getattr(tried, count)])
    ]
    if not rows:
        return None
    found = pl.DataFrame(rows, LINE | {"value": pl.Float64, "reason": pl.String}, orient="row")
    return lines.join(found, on=list(LINE), how="left")
