"""What can be reached from some values, as a printed text for each path such as `#0.items[1]`."""

from __future__ import annotations

import collections
import functools
import io
import types
import zlib
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from faultlens_collector.printing import is_code, printed

_PLACES, _ITEMS, _PLAIN_PARTS = 300, 60, 5000
# Where Linux maps a 64-bit process's heap and libraries.
_ADDRESSES = range(0x5500_0000_0000, 0x8000_0000_0000, 8)
_SCALARS = (type(None), bool, int, float, str, bytes)
_PLAIN = (list, tuple, set, frozenset, dict)
_SEQUENCES: tuple[Any, ...] = (list, tuple, collections.deque)
# `printed` says all that matters of these. Their fields lead to the whole process, or are caches.
_LEAVES = frozenset({
    "_pytest", "pluggy", "unittest", "logging", "threading", "asyncio", "os", "enum", "pathlib",
    "decimal", "fractions", "datetime", "uuid", "ipaddress", "re", "zoneinfo",
})  # fmt: skip


class Place(NamedTuple):
    path: str
    value: Any
    # Puts another value there, where that can be done.
    put: Callable[[Any], None] | None


class Snapshot:
    def __init__(self, roots: list[Place]) -> None:
        self.texts: dict[str, str] = {}
        self.places: list[Place] = []
        # False if there is state that the texts do not show.
        self.is_whole = True
        seen: set[int] = set()
        waiting = collections.deque(roots)
        while waiting and len(self.places) < _PLACES:
            place = waiting.popleft()
            self.places.append(place)
            self.texts[place.path], parts = self._open(place)
            if id(place.value) not in seen:
                seen.add(id(place.value))
                waiting += parts[:_ITEMS]
                self.is_whole &= len(parts) <= _ITEMS
        self.is_whole &= not waiting

    def _open(self, place: Place) -> tuple[str, list[Place]]:
        value, kind = place.value, type(place.value)
        if is_plain(value):
            return exact(value), []
        if kind in (io.StringIO, io.BytesIO) and not value.closed:
            return f"{kind.__name__}({exact(value.getvalue())}) at {value.tell()}", []
        if is_code(value) or str(kind.__module__).partition(".")[0] in _LEAVES:
            return printed(value), []
        items, fields = _items(place), list(_fields(place))
        if items is not None:
            return f"{kind.__name__} of {len(items)}", items + fields
        if fields and not issubclass(kind, (*_SCALARS[2:], *_PLAIN, BaseException)):
            return f"{kind.__name__}(…)", fields
        self.is_whole &= kind is object
        return printed(value), fields


def is_plain(value: Any) -> bool:
    """Whether it is made of Python's own numbers, strings and containers, and is not vast."""
    waiting, left = [value], _PLAIN_PARTS
    while waiting:
        part = waiting.pop()
        if type(part) in _PLAIN and (len(part) < left):
            left -= len(part) + 1
            waiting += [*part, *part.values()] if type(part) is dict else part
        elif type(part) not in _SCALARS:
            return False
    return True


def exact(plain: Any) -> str:
    """Printed, with a checksum if that leaves something out."""
    text = printed(plain)
    if "…" not in text:
        return text
    return f"{text} #{zlib.crc32(ascii(plain).encode()):08x}"


def _items(place: Place) -> list[Place] | None:
    """Read through the built-in class, whose methods a subclass may override."""
    path, value, kind = place.path, place.value, type(place.value)
    base: Any = next((b for b in (collections.OrderedDict, dict) if issubclass(kind, b)), None)
    if base:
        put = functools.partial(functools.partial, base.__setitem__, value)
        pairs = islice(base.items(value), _PLAIN_PARTS)
        return [Place(f"{path}[{_subscript(key)}]", item, put(key)) for key, item in pairs]
    base = next((b for b in _SEQUENCES if issubclass(kind, b)), None)
    if base is None:
        return None
    return [
        Place(
            f"{path}[{index}]",
            item,
            None if base is tuple else functools.partial(base.__setitem__, value, index),
        )
        for index, item in enumerate(islice(base.__iter__(value), _PLAIN_PARTS))
    ]


def _subscript(key: Any) -> str:
    """An object's `id` is another in each process, and would make every run look different."""
    is_an_address = type(key) is int and key in _ADDRESSES
    return "id(…)" if is_an_address else printed(key)


def _fields(place: Place) -> Iterator[Place]:
    path, owner = place.path, place.value
    for base in type(owner).__mro__:
        members = vars(base)
        for name, member in members.items() if "__slots__" in members else ():
            if type(member) is types.MemberDescriptorType:
                try:
                    value = member.__get__(owner)
                except AttributeError:
                    continue
                yield Place(f"{path}.{name}", value, functools.partial(member.__set__, owner))
    try:
        fields = object.__getattribute__(owner, "__dict__")
    except AttributeError:
        return
    for name, value in list(fields.items()):
        yield Place(f"{path}.{name}", value, functools.partial(fields.__setitem__, name))
