"""Delta debugging (Zeller and Hildebrandt's ddmin)."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import TypeVar

Item = TypeVar("Item")


def minimize(items: Sequence[Item], suffices: Callable[[list[Item]], bool]) -> list[Item]:
    """A sublist that suffices and from which no single item can be dropped.

    All of `items` must suffice, and none of them must not.
    """
    kept, parts = list(items), 2
    while len(kept) > 1:
        bounds = [len(kept) * index // parts for index in range(parts + 1)]
        cuts = list(pairwise(bounds))
        pieces = (kept[start:end] for start, end in cuts)
        # With two parts, the complements are the pieces themselves.
        rests = (kept[:start] + kept[end:] for start, end in cuts if parts > 2)
        if piece := next(filter(suffices, pieces), None):
            kept, parts = piece, 2
        elif rest := next(filter(suffices, rests), None):
            kept, parts = rest, parts - 1
        elif parts < len(kept):
            parts = min(2 * parts, len(kept))
        else:
            break
    return kept
