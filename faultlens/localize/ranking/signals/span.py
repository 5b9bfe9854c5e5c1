"""Code that started the span in which the error began, or a span above that."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import by_symbol, with_reason


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    places = inputs.span_places
    if not places:
        return None
    closeness: dict[tuple[str, str], float] = {}
    for distance, (path, line) in enumerate(places):
        if symbol := inputs.outline(path).at(line):
            closeness.setdefault((path, symbol.name), 1 / (1 + distance))
    measured = by_symbol(lines, lambda path, symbol: closeness.get((path, symbol), 0))
    return with_reason(
        measured, "started the innermost span of the project on the way to the error"
    )
