"""Conditions that sent the failing tests one way, where passing tests also go the other."""

import polars as pl

from faultlens.core.source.statements import statements
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import with_reason
from faultlens.localize.ranking.spectra import LINE

_CONDITIONS = ("if_statement", "elif_clause", "while_statement")


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Every test runs a wrong condition. It is the block behind it that only failures reach."""
    if "spectrum_value" not in lines.columns:
        return None
    rows = []
    for path, numbers, values in lines.group_by("path").agg("line", "spectrum_value").iter_rows():
        known, suspicion = (
            statements(path, inputs.tree.read(path)),
            dict(zip(numbers, values, strict=True)),
        )
        for line in numbers:
            if (statement := known.get(line)) and statement.kind in _CONDITIONS:
                behind = range(statement.first_line, statement.last_line + 1)
                rows.append((path, line, max(suspicion.get(other, 0.0) for other in behind)))
    guards = pl.DataFrame(rows, schema=LINE | {"value": pl.Float64}, orient="row")
    return with_reason(
        lines.join(guards, on=list(LINE), how="left"),
        "a condition that guards the lines most typical of the failure",
    )
