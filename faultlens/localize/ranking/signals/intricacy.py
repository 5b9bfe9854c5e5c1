"""Lines that decide or compute much. Of the lines of a block, coverage tells none from another."""

import math
import re

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import by_line

_OPERATION = re.compile(r"\b(?:if|elif|while|and|or|not|in|is)\b|[<>=!]=|&&|\|\||[-+*/%<>(\[?|]")
_MANY = 8


def measure(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    def value(text: str) -> float:
        return math.sqrt(min(len(_OPERATION.findall(text)), _MANY) / _MANY)

    return by_line(inputs, lines, value).with_columns(reason=pl.lit(None, pl.String))
