"""Functions that the failing statement names, or a statement that gave it its values."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import by_symbol, with_reason
from faultlens.localize.ranking.words import called_as, identifiers


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    bearings: list[dict[str, float]] = []
    for test in filter(None, inputs.sources.values()):
        steps = sorted(test.steps, key=lambda step: step.bearing)
        bearings.append({name: step.bearing for step in steps for name in identifiers(step.text)})
    if not bearings:
        return None

    def value(_: str, symbol: str) -> float:
        return sum(names.get(called_as(symbol), 0) for names in bearings) / len(bearings)

    return with_reason(by_symbol(lines, value), "named in the statement of the test that failed")
