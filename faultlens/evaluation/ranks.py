"""Where the right answer stands in a ranking."""

from collections.abc import Mapping, Sequence

import numpy as np
import numpy.typing as npt
import polars as pl

from faultlens.evaluation.results import Ranks
from faultlens.evaluation.truth import Truth
from faultlens.localize.ranking.signals.base import SYMBOL
from faultlens.localize.ranking.weights import Floats

# The columns that identify a place at each level.
PLACES = {"file": ("path",), "function": SYMBOL, "line": ("path", "line")}
# Sums of floats differ in their last digits, which must not break a tie.
_DIGITS = 6


def labelled(lines: pl.DataFrame, truth: Truth) -> pl.DataFrame:
    """The lines with a column `faulty_LEVEL` for each level, sorted by place."""
    right: dict[str, Sequence[tuple[object, ...]]] = {
        "file": [(path,) for path in truth.files],
        "function": truth.functions,
        "line": truth.lines,
    }
    return lines.with_columns(
        pl.Series(
            f"faulty_{level}",
            list(map(set(right[level]).__contains__, lines.select(columns).iter_rows())),
            pl.Boolean,
        )
        for level, columns in PLACES.items()
    ).sort(*SYMBOL, "line")


class Sample:
    """One bug's labelled lines as arrays, so that they can be ranked many times over."""

    def __init__(self, lines: pl.DataFrame) -> None:
        self.lines = lines
        self.signals = [c.removesuffix("_value") for c in lines.columns if c.endswith("_value")]
        self._values = lines.select("^.*_value$").to_numpy() if self.signals else None
        # For each level, the row at which each place begins, and whether that place is faulty.
        self.starts = {
            level: np.flatnonzero(lines.select(pl.struct(columns).is_first_distinct()).to_series())
            for level, columns in PLACES.items()
        }
        self.faulty = {
            level: lines[f"faulty_{level}"].to_numpy()[starts]
            for level, starts in self.starts.items()
        }

    def scores(self, weights: Mapping[str, float]) -> Floats:
        if self._values is None:
            return np.zeros(self.lines.height)
        scores: Floats = self._values @ np.array([weights.get(name, 0.0) for name in self.signals])
        return scores

    def best(self, scores: Floats, level: str) -> Floats:
        """The score of each place at this level, which is that of its best line."""
        return np.maximum.reduceat(scores, self.starts[level]) if len(scores) else scores

    def ranks(self, scores: Floats) -> Ranks:
        return Ranks(
            **{
                level: middle_rank(self.best(scores, level).round(_DIGITS), self.faulty[level])
                for level in PLACES
            }
        )


def middle_rank(scores: npt.ArrayLike, is_right: npt.ArrayLike) -> float | None:
    """The rank of the best right answer. A tie gets its middle rank, so names decide nothing."""
    values = np.asarray(scores, dtype=np.float64)
    right = values[np.asarray(is_right, dtype=np.bool_)]
    if not len(right):
        return None
    best = right.max()
    return float((values > best).sum() + ((values == best).sum() + 1) / 2)
