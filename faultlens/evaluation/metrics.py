"""Scores of rankings: how often the right answer is among the first few, and its mean 1/rank."""

from collections.abc import Sequence

from faultlens.cases.base import FrozenModel
from faultlens.evaluation.intervals import Estimate, Rate, mean, rate

# One per bug. None is a bug that was not found, which is a miss.
RankList = Sequence[float | None]

TOPS = {"top_1": 1, "top_3": 3, "top_5": 5, "top_10": 10}


class Scores(FrozenModel):
    top_1: Rate
    top_3: Rate
    top_5: Rate
    top_10: Rate
    mrr: Estimate


class Difference(FrozenModel):
    """One ranking's scores less another's, bug by bug."""

    top_1: Estimate
    top_3: Estimate
    top_5: Estimate
    top_10: Estimate
    mrr: Estimate


def is_within(rank: float | None, top: float) -> bool:
    """Whether a rank is in the top N. A tie for first has rank 1.5, so is not in the top 1."""
    return rank is not None and rank <= top


def score(ranks: RankList) -> Scores:
    tops = {name: rate([is_within(rank, top) for rank in ranks]) for name, top in TOPS.items()}
    return Scores(**tops, mrr=mean([_reciprocal(rank) for rank in ranks]))


def difference(ranks: RankList, others: RankList) -> Difference:
    pairs = list(zip(ranks, others, strict=True))
    tops = {
        name: mean([is_within(rank, top) - is_within(other, top) for rank, other in pairs])
        for name, top in TOPS.items()
    }
    return Difference(**tops, mrr=mean([_reciprocal(a) - _reciprocal(b) for a, b in pairs]))


def _reciprocal(rank: float | None) -> float:
    return 1 / rank if rank else 0.0
