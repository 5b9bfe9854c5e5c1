"""Whether a stated confidence is the chance that it claims to be."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from faultlens.cases.base import FrozenModel
from faultlens.evaluation.intervals import Estimate, Rate, Samples, bootstrap, mean, rate

# With a hundred bugs, finer bins would hold too few to say anything.
_BINS = 5


class Bin(FrozenModel):
    """One bar of a reliability diagram: the bugs with a confidence in one range."""

    start: float
    end: float
    # The mean of what was stated, and how often the first suspect was in fact faulty.
    stated: float
    right: Rate


class Calibration(FrozenModel):
    bugs: int
    # Only those that hold a bug.
    bins: list[Bin]
    expected_error: Estimate
    brier: Estimate


def calibrate(stated: Sequence[float], right: Sequence[bool]) -> Calibration:
    places = _bin_of(np.array(stated))
    bins = []
    for place in np.unique(places):
        members = np.flatnonzero(places == place).tolist()
        bins.append(
            Bin(
                start=place / _BINS,
                end=(place + 1) / _BINS,
                stated=fmean(stated[member] for member in members),
                right=rate([right[member] for member in members]),
            )
        )
    return Calibration(
        bugs=len(stated),
        bins=bins,
        expected_error=bootstrap(_expected_error, stated, right),
        brier=mean([(chance - hit) ** 2 for chance, hit in zip(stated, right, strict=True)]),
    )


def _bin_of(stated: Samples) -> Samples:
    return np.minimum(np.floor(stated * _BINS), _BINS - 1)


def _expected_error(stated: Samples, right: Samples) -> Samples:
    """The gap between stated and seen in each bin, weighted by the bin's share of the bugs."""
    places, excess = _bin_of(stated), stated - right
    gaps = [np.abs(np.mean(excess * (places == place), axis=1)) for place in range(_BINS)]
    return np.asarray(np.sum(gaps, axis=0))
