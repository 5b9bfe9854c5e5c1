"""Figures with 95% intervals: Wilson's for a rate, a percentile bootstrap for all else."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from faultlens.cases.base import FrozenModel
from faultlens.core.intervals import TAIL, wilson

Samples = NDArray[np.float64]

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
    low, high = wilson(count, total)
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
    low, high = np.quantile(statistic(*data[:, drawn]), [TAIL, 1 - TAIL])
    return Estimate(value=value, low=low, high=high)
