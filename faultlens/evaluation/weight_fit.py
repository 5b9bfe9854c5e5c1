"""Fits the weights under which the faulty function, and the faulty line, most likely come first.

This is a conditional logit: the chance of each place is its share of exp(score). No weight may be
negative, so that every reason in a report speaks for its suspect.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import numpy.typing as npt
import polars as pl

from faultlens.evaluation.ranks import Sample
from faultlens.localize.ranking.weights import Floats

Ints = npt.NDArray[np.intp]

# What the line counts for, beside the function.
_LINE_SHARE = 0.5
# How strongly a weight is drawn to its prior, in bugs' worth of evidence.
_PULL = 1.0
# The lines of a bug that are fitted to. The rest are too far down to have a share.
_KEPT = 400
_ROUNDS = 30
_CLOSE_ENOUGH = 0.01


class WeightFit:
    def __init__(self, samples: Sequence[Sample], signals: Sequence[str]) -> None:
        self._signals = list(signals)
        kept = [_likeliest(sample) for sample in samples]
        columns = [f"{name}_value" for name in signals]
        blank = pl.DataFrame(schema=dict.fromkeys(columns, pl.Float64))
        lines = pl.concat([blank, *(s.lines for s in kept)], how="diagonal_relaxed")
        self._values: Floats = lines.select(columns).fill_null(0).to_numpy(order="c")
        first_rows = np.cumsum([0, *(sample.lines.height for sample in kept)])
        self._levels = [
            _Level(kept, first_rows, level, share)
            for level, share in (("function", 1.0), ("line", _LINE_SHARE))
        ]

    def fit(
        self, prior: Mapping[str, float], bugs: Sequence[bool], start: Mapping[str, float]
    ) -> dict[str, float]:
        """To the chosen `bugs`, by Newton's method. A signal that `prior` lacks stays off."""
        wanted = np.array([prior.get(name, 0.0) for name in self._signals])
        allowed = np.array([name in prior for name in self._signals])
        weights = allowed * np.array([start.get(name, 0.0) for name in self._signals])
        chosen = np.array(bugs, dtype=np.float64)
        for _ in range(_ROUNDS):
            slope, curvature = _PULL * (weights - wanted), _PULL * np.eye(len(weights))
            for level in self._levels:
                more_slope, more_curvature = level.derivatives(self._values, weights, chosen)
                slope, curvature = slope + more_slope, curvature + more_curvature
            free = allowed & ((weights > 0) | (slope < 0))
            step = np.zeros_like(weights)
            step[free] = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
            # Far from the optimum the curvature says little, and a whole step would overshoot.
            moved = np.maximum(weights - step / max(1, np.abs(step).max(initial=0)), 0)
            weights, change = moved, np.abs(moved - weights).max(initial=0)
            if change < _CLOSE_ENOUGH:
                break
        fitted = zip(self._signals, weights.round(2).tolist(), strict=True)
        return {name: weight for name, weight in fitted if weight}


class _Level:
    def __init__(
        self, samples: Sequence[Sample], first_rows: Ints, name: str, share: float
    ) -> None:
        sizes = [len(sample.starts[name]) for sample in samples]
        starts = [s.starts[name] + row for s, row in zip(samples, first_rows, strict=False)]
        self._starts = np.concatenate(starts)
        self._place = np.repeat(np.arange(sum(sizes)), np.diff([*self._starts, first_rows[-1]]))
        self._faulty = np.concatenate([sample.faulty[name] for sample in samples])
        self._bug = np.repeat(np.arange(len(samples)), sizes)
        self._bug_starts = np.cumsum([0, *sizes[:-1]])
        self._shares = share * np.array([sample.faulty[name].any() for sample in samples])

    def derivatives(self, values: Floats, weights: Floats, chosen: Floats) -> tuple[Floats, Floats]:
        """Of the loss, which is minus the log of the chance that the first place is faulty."""
        scores = values @ weights
        if len(self._starts) < len(scores):
            best = np.maximum.reduceat(scores, self._starts)
            rows = np.where(scores == best[self._place], np.arange(len(scores)), 0)
            values, scores = values[np.maximum.reduceat(rows, self._starts)], best
        odds = np.exp(scores - np.maximum.reduceat(scores, self._bug_starts)[self._bug])
        counts = chosen * self._shares
        chance, if_faulty = self._normal(odds), self._normal(odds * self._faulty)
        means = np.add.reduceat(values * chance[:, None], self._bug_starts)
        slope = (counts[self._bug] * (chance - if_faulty)) @ values
        spread = (values * (counts[self._bug] * chance)[:, None]).T @ values
        return slope, spread - (means * counts[:, None]).T @ means

    def _normal(self, odds: Floats) -> Floats:
        total = np.add.reduceat(odds, self._bug_starts)
        shares: Floats = odds / np.maximum(total, 1e-300)[self._bug]
        return shares


def _likeliest(sample: Sample) -> Sample:
    """Chosen by all signals alike, so that no fitted weight has a say in it."""
    place = pl.sum_horizontal("^.*_value$").rank("ordinal", descending=True)
    return Sample(sample.lines.filter((place <= _KEPT) | pl.col("faulty_function")))


def calibrate(leads: Sequence[float], right: Sequence[bool]) -> tuple[float, float]:
    """The slope and intercept of a logistic regression, drawn towards the lead as it is."""
    inputs = np.column_stack([leads, np.ones(len(leads))])
    prior = np.array([1.0, 0.0])
    fitted = np.zeros(2)
    for _ in range(_ROUNDS):
        chance = 1 / (1 + np.exp(-inputs @ fitted))
        slope = inputs.T @ (chance - np.array(right)) + fitted - prior
        curvature = (inputs * (chance * (1 - chance))[:, None]).T @ inputs + np.eye(2)
        fitted -= np.linalg.solve(curvature, slope)
    return round(float(fitted[0]), 2), round(float(fitted[1]), 2)
