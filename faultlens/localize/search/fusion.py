"""Rank fusion: merges the hits of several search channels into one list."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import groupby

from faultlens.localize.index.corpus import best_first
from faultlens.localize.index.entries import Hit, IndexEntry

# Lower than the usual 60, under which the best commit, which only one channel can name, would
# stand below every symbol that two channels have anywhere in their first sixty.
_RANK_OFFSET = 10


def summed(votes: Iterable[Hit]) -> list[Hit]:
    """Each entry once, with the reason of its largest vote."""
    by_entry: defaultdict[IndexEntry, list[Hit]] = defaultdict(list)
    for vote in votes:
        by_entry[vote.entry].append(vote)
    return best_first(
        max(its, key=lambda vote: vote.score)._replace(score=sum(vote.score for vote in its))
        for its in by_entry.values()
    )


def reciprocal_ranks(hits: list[Hit]) -> dict[IndexEntry, float]:
    """Each entry's reciprocal rank, 1 for the first. A tie shares its middle rank."""
    shares: dict[IndexEntry, float] = {}
    for _, group in groupby(hits, lambda hit: round(hit.score, 5)):
        tied = [hit.entry for hit in group]
        rank = len(shares) + (len(tied) - 1) / 2
        shares |= dict.fromkeys(tied, _RANK_OFFSET / (_RANK_OFFSET + rank))
    return shares


def fused(channels: Mapping[str, list[Hit]], weights: Mapping[str, float]) -> list[Hit]:
    """Reciprocal rank fusion. What a channel says of a file also holds for its symbols.

    A rank counts for less the further its score lies below the channel's best. By ranks alone, a
    distant second would be nearly as good as the first.
    """
    reasons = {hit.entry: hit.reason for hits in channels.values() for hit in hits if hit.reason}
    scores: defaultdict[IndexEntry, float] = defaultdict(float)
    for name, hits in channels.items():
        shares = reciprocal_ranks(hits)
        for entry, score, _ in hits:
            if score > 0:
                scores[entry] += weights[name] * shares[entry] * (score / hits[0].score) ** 0.5
    files = {entry.path: score for entry, score in scores.items() if entry.kind == "file"}
    return best_first(
        Hit(entry, score + files.get(entry.path, 0) * (entry.kind == "symbol"), reasons.get(entry))
        for entry, score in scores.items()
    )
