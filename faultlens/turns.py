"""A fair share for each of several groups, where only the first items will be taken."""

from collections.abc import Iterable, Iterator
from itertools import chain, zip_longest
from typing import TypeVar

_Item = TypeVar("_Item")


def in_turns(groups: Iterable[Iterable[_Item]]) -> Iterator[_Item]:
    """The first of each group, then the second of each, and so on."""
    return (item for item in chain.from_iterable(zip_longest(*groups)) if item is not None)
