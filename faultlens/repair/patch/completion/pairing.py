"""Which definition of the old code became which of the new."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from faultlens.core.source.nodes import field, spelling
from faultlens.repair.patch.completion.definitions import Definition
from faultlens.repair.patch.completion.imports import dialect_of

# How alike two definitions must be, by how many of their name and module differ.
_LEAST_ALIKE = (0.0, 0.6, 0.8)
_MOST_PAIRS = 40_000

_Key = tuple[str, str, str]


class Pair(NamedTuple):
    old: Definition
    new: Definition
    # Others have its name, so a call by that name may be meant for one of them.
    is_overloaded: bool = False


def pair_up(old: Sequence[Definition], new: Sequence[Definition]) -> list[Pair]:
    """Those of a module first, and then their members."""
    tops = _pairs((it for it in old if not it.owner), (it for it in new if not it.owner), {})
    owners = {(a.module, a.name): (b.module, b.name) for a, b, _ in tops}
    return tops + _pairs((it for it in old if it.owner), (it for it in new if it.owner), owners)


def _pairs(
    old: Iterable[Definition],
    new: Iterable[Definition],
    owners: Mapping[tuple[str, str], tuple[str, str]],
) -> list[Pair]:
    before, after = (
        defaultdict[_Key, list[Definition]](list),
        defaultdict[_Key, list[Definition]](list),
    )
    for it in old:
        before[*owners.get((it.module, it.owner), (it.module, it.owner)), it.name].append(it)
    for it in new:
        after[it.module, it.owner, it.name].append(it)
    pairs = [pair for key in before if key in after for pair in _kept(before[key], after[key])]
    gone = [(key, found[0]) for key, found in before.items() if key not in after]
    fresh = [(key, found[0]) for key, found in after.items() if key not in before]
    possible = [
        (a, b)
        for was, a in gone[: _MOST_PAIRS // max(len(fresh), 1)]
        for now, b in fresh
        if a.kind == b.kind and dialect_of(a.path) is dialect_of(b.path)
        if (not a.owner or was[:2] == now[:2]) and _is_alike(a, b)
    ]
    taken: set[Definition] = set()
    for a, b in sorted(possible, key=lambda pair: _closeness(*pair), reverse=True):
        if taken.isdisjoint((a, b)):
            taken |= {a, b}
            pairs.append(Pair(a, b))
    return pairs


def _kept(old: list[Definition], new: list[Definition]) -> Iterator[Pair]:
    """Of overloads, the one whose parameters have changed."""
    if len(old) == len(new) == 1:
        yield Pair(old[0], new[0])
        return
    had, has = ({spelling(field(it.node, "parameters")): it for it in side} for side in (old, new))
    gone, fresh = had.keys() - has.keys(), has.keys() - had.keys()
    if len(gone) == len(fresh) == 1:
        yield Pair(had[gone.pop()], has[fresh.pop()], is_overloaded=True)


def _is_alike(old: Definition, new: Definition) -> bool:
    differences = (old.name != new.name) + (old.module != new.module and not old.owner)
    return _likeness(old, new) >= _LEAST_ALIKE[differences]


def _likeness(old: Definition, new: Definition) -> float:
    had = Counter(new.name if token == old.name else token for token in old.tokens)
    return 2 * (had & Counter(new.tokens)).total() / (len(old.tokens) + len(new.tokens))


def _closeness(old: Definition, new: Definition) -> tuple[bool, float, float, int]:
    names = SequenceMatcher(None, old.name, new.name).ratio()
    distance = abs(old.node.start_point[0] - new.node.start_point[0])
    return old.name == new.name, _likeness(old, new), names, -distance
