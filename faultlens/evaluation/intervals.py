"""Figures with 95% intervals: Wilson's for a rate, a percentile bootstrap for all else."""

import math
from collections.abc import Callable, Sequence
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from faultlens.cases.base import FrozenModel

Samples = NDArray[np.float64]

_TAIL = 0.025
_RESAMPLES = 2000


class Estimate(FrozenModel):
    value: float
    # None where a single bug leaves nothing to resample.
    low: float | None
    high: float | None


class Rate(Estimate):
    count: int
    of: int


def rate(hits: Sequence[bool]) -> Rate:
    count, total = sum(hits), len(hits)
    z = NormalDist().inv_cdf(1 - _TAIL)
    centre = (count + z * z / 2) / (total + z * z)
    reach = z * math.sqrt(count * (total - count) / total + z * z / 4) / (total + z * z)
    # Rounding must not leave a rate of 0 or 1 outside its own interval.
    low = centre - reach if count else 0.0
    high = centre + reach if count < total else 1.0
    return Rate(value=count / total, low=low, high=high, count=count, of=total)


def mean(values: Sequence[float]) -> Estimate:
    return bootstrap(lambda samples: samples.mean(axis=1), values)


def median(values: Sequence[float]) -> Estimate:
    return bootstrap(lambda samples: np.median(samples, axis=1), values)


def bootstrap(statistic: Callable[..., Samples], *columns: Sequence[float]) -> Estimate:
    """A statistic with its percentile bootstrap interval, resampling bugs.

    Each column has one value per bug, and a bug's values are drawn together. `statistic` takes one
    matrix per column, with a sample in each row, and gives a figure per row.
    """
    data = np.array(columns, dtype=np.float64)
    bugs = data.shape[1]
    value = float(statistic(*data[:, np.newaxis])[0])
    if bugs == 1:
        return Estimate(value=value, low=None, high=None)
    drawn = np.random.default_rng(0).integers(bugs, size=(_RESAMPLES, bugs))
    low, high = np.quantile(statistic(*data[:, drawn]), [_TAIL, 1 - _TAIL])
    return Estimate(value=value, low=low, high=high)
