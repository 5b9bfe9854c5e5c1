"""Lines that have words of the error or of the failing statement, the rarer the better."""

import math
from collections import Counter

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import by_line, with_reason
from faultlens.localize.ranking.words import words

# Words that are each on one line in a hundred: so many make the most that a line can have.
_ENOUGH = 3 * math.log(100)


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    asked: set[str] = set()
    for test, failure in inputs.failures.items():
        source = inputs.sources.get(test)
        failed = [step.text for step in source.steps if step.bearing == 1] if source else []
        name = (failure.test or "").rpartition("::")[2]
        asked |= words(" ".join([failure.headline, name, *failed]))
    lines_with = Counter(word for text in inputs.texts(lines) for word in words(text) & asked)
    if not lines_with:
        return None

    def value(text: str) -> float:
        rarity = sum(math.log(max(lines.height, 30) / lines_with[w]) for w in words(text) & asked)
        return min(rarity / _ENOUGH, 1)

    return with_reason(by_line(inputs, lines, value), "has words of the failure", 0.6)
