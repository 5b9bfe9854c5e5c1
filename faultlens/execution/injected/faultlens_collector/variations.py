"""Inputs near those of a call. The same call gives the same ones in every version of the code."""

from __future__ import annotations

import datetime
import decimal
import zlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from faultlens_collector.printing import printed
from faultlens_collector.snapshots import Place, exact, is_plain

_PLACES, _DEPTH = 24, 2


class Change(NamedTuple):
    """Another value for one place among a call's arguments."""

    place: Place
    value: Any
    # It may well be input that the function was never meant for: an object's fields were set from
    # outside, a number changed its sign, or a sorted list is no longer so.
    is_far: bool


def changes(
    places: Sequence[Place], names: dict[str, str], literals: list[Any], pool: dict[str, list[Any]]
) -> dict[str, Change]:
    """By labels whose order is a shuffle. `pool` has values by the name of a parameter."""
    usable = [place for place in places if place.put and _can_vary(place.value)][:_PLACES]
    # Conditions turn where a value meets a constant of the code, or another argument.
    hints = [*literals, *(place.value for place in usable if type(place.value) in (int, str))]
    found = {}
    for place in usable:
        value, seen = place.value, pool.get(names.get(place.path, ""), ())
        others = [*(other for other in seen if type(other) is type(value)), *_near(value, hints)]
        for other in others:
            text = exact(other) if is_plain(other) else printed(other)
            if type(other) is not type(value) or text != printed(value):
                label = f"{zlib.crc32(ascii((place.path, text)).encode()):08x}"
                is_far = place.path not in names or not _is_alike(value, other)
                found[label] = Change(place, other, is_far)
    return dict(sorted(found.items()))


def variations(found: dict[str, Change], singles: int, pairs: int) -> list[str]:
    """Each is the label of a change, or those of two with a plus between them."""
    by_place: dict[str, list[str]] = {}
    for label, change in found.items():
        by_place.setdefault(change.place.path, []).append(label)
    # Each place has its turn before any has a second, and a flag is not crowded out by a list.
    turns = {label: turn for labels in by_place.values() for turn, label in enumerate(labels)}
    arguments_first = sorted(found, key=lambda label: turns[label] * (1 + found[label].is_far))
    labels = list(found)
    both = [
        f"{one}+{other}"
        for one, other in zip(labels, labels[1:])
        if not _overlap(found[one].place.path, found[other].place.path)
    ]
    return arguments_first[:singles] + both[:pairs]


def _overlap(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def _can_vary(value: Any) -> bool:
    return next(_near(value, []), None) is not None


def _near(value: Any, hints: list[Any], depth: int = 0) -> Iterator[Any]:
    kind = type(value)
    if kind is bool:
        yield not value
    elif kind in (int, float, decimal.Decimal):
        yield from _numbers(value, hints)
    elif kind in (datetime.date, datetime.datetime):
        days = (1, -1, 30, -30, 365) if 2 < value.year < 9998 else ()
        yield from (value + datetime.timedelta(days=number) for number in days)
    elif kind in (str, bytes):
        yield from _cut(value)
        yield from (value.upper(), value.lower(), value * 2)
        for hint in (hint for hint in [" ", *hints] if type(hint) is kind):
            middle = len(value) // 2
            yield from (hint, hint + value, value + hint, value[:middle] + hint + value[middle:])
    elif kind in (list, tuple, dict, set, frozenset):
        yield from _containers(value, hints, depth)


def _numbers(value: Any, hints: list[Any]) -> Iterator[Any]:
    kind = type(value)
    if not abs(float(str(value))) < 1e18:
        return
    yield from (value + 1, value - 1, value + 2, value * 2, value * 10 + 7, -value)
    yield from (value - 2, value + 3, value + 4, value * 2 + 1, value * 3, value * 3 - 1)
    yield from map(kind, (0, 1, 2, 3, 5, 10, -1, value // 2, value // 3, value * 3 // 2))
    if kind is not int:
        yield from (value / 3, value + kind("0.5"), value + kind("0.01"))
    for hint in hints:
        if type(hint) is int or (type(hint) is float and kind is float):
            yield from map(kind, (hint - 1, hint, hint + 1))


def _cut(value: Any) -> Iterator[Any]:
    yield from (value[1:], value[:-1], value[:1], value[:2], value[:0], value[::-1])
    yield from (value + value[-1:], value[:1] + value, value[1:] + value[:1])


def _containers(value: Any, hints: list[Any], depth: int) -> Iterator[Any]:
    kind = type(value)
    if kind is dict:
        items = list(value.items())
    else:
        items = list(value) if kind in (list, tuple) else sorted(value, key=printed)
    yield from map(kind, _cut(items))
    if depth == _DEPTH or not is_plain(value):
        return
    for index in sorted({0, len(items) // 2, len(items) - 1}) if items else ():
        item = items[index][1] if kind is dict else items[index]
        for other in _near(item, hints[:4], depth + 1):
            entry = (items[index][0], other) if kind is dict else other
            yield kind([*items[:index], entry, *items[index + 1 :]])


def _is_alike(value: Any, other: Any) -> bool:
    """Whether the other keeps what a function may take for granted of such a value."""
    kind = type(value)
    if kind in (int, float, decimal.Decimal):
        return bool((value > 0) == (other > 0) and (value < 0) == (other < 0))
    if kind in (str, bytes, list, dict, set, frozenset) and bool(value) != bool(other):
        return False
    if kind is tuple and len(value) != len(other):
        return False
    if kind is dict:
        return value.keys() == other.keys() and all(_is_alike(value[k], other[k]) for k in value)
    if kind not in (list, tuple):
        return True
    if _is_sorted(value) and not _is_sorted(other):
        return False
    return len(value) != len(other) or all(
        type(a) is type(b) and _is_alike(a, b) for a, b in zip(value, other)
    )


def _is_sorted(items: Any) -> bool:
    kinds = set(map(type, items))
    return (kinds <= {int, float} or kinds == {str}) and list(items) == sorted(items)
