"""Namespaces and collections as they were, so that a change to one can be seen and undone."""

from __future__ import annotations

import collections
import os
import types
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Callable

PLAIN = (str, bytes, int, float, bool, type(None))
SEQUENCES = (list, set, collections.deque)
_ABSENT = object()


class Change:
    """Something that can be changed, with how it was."""

    def __init__(self, read: Callable[[], object], undo: Callable[[], object]) -> None:
        self.read, self.undo = read, undo


class Holder:
    """A namespace or a collection, with a copy of what it held."""

    def __init__(self, name: str, owner: Any) -> None:
        self.name, self._owner = name, owner
        self.then = self._now()

    def _now(self) -> Any:
        owner = self._owner
        if isinstance(owner, SEQUENCES):
            return list(owner)
        slots = slots_of(type(owner))
        if slots:
            return {
                name: slot.__get__(owner) for name, slot in slots.items() if _is_set(slot, owner)
            }
        return dict(owner if _is_mapping(owner) else vars(owner))

    def anew(self) -> Holder:
        return Holder(self.name, self._owner)

    def name_of(self, key: object) -> str:
        if not _is_mapping(self._owner):
            return f"{self.name}.{key}"
        return f"{self.name}[{key!r}]" if type(key) in PLAIN else self.name

    def changes(self) -> dict[str, Change]:
        now, then = self._now(), self.then
        if isinstance(then, list):
            is_same = len(now) == len(then) and all(map(_is_same, now, then))
            return {} if is_same else {self.name: Change(lambda: _marks(self._owner), self._refill)}
        keys: dict[str, list[object]] = {}
        for key in {**then, **now}:
            if not _is_same(then.get(key, _ABSENT), now.get(key, _ABSENT)):
                keys.setdefault(self.name_of(key), []).append(key)
        return {name: self._of_keys(own) for name, own in keys.items()}

    def _of_keys(self, keys: list[object]) -> Change:
        def read() -> object:
            space = self._now()
            return _marks(space.get(key, _ABSENT) for key in keys)

        return Change(read, lambda: [self._put(key) for key in keys])

    def _put(self, key: Any) -> None:
        owner, value = self._owner, self.then.get(key, _ABSENT)
        base: Any = type if isinstance(owner, type) else slots_of(type(owner)) and object
        if base and value is _ABSENT:
            base.__delattr__(owner, key)
        elif base:
            base.__setattr__(owner, key, value)
        elif value is _ABSENT:
            del (owner if _is_mapping(owner) else vars(owner))[key]
        else:
            (owner if _is_mapping(owner) else vars(owner))[key] = value

    def _refill(self) -> None:
        self._owner.clear()
        (self._owner.update if isinstance(self._owner, set) else self._owner.extend)(self.then)


def slots_of(kind: type) -> dict[str, Any]:
    """Of a class whose instances have nothing else."""
    if kind.__dictoffset__ or issubclass(kind, (dict, *SEQUENCES)):
        return {}
    members = (
        each for base in kind.__mro__ if "__slots__" in vars(base) for each in vars(base).items()
    )
    return {name: it for name, it in members if type(it) is types.MemberDescriptorType}


def _marks(values: Iterable[object]) -> list[object]:
    """They compare without running the project's code."""
    return [value if type(value) in PLAIN else id(value) for value in values]


def _is_set(slot: Any, owner: object) -> bool:
    with suppress(AttributeError):
        slot.__get__(owner)
        return True
    return False


def _is_mapping(value: object) -> bool:
    return issubclass(type(value), dict) or value is os.environ


def _is_same(one: object, other: object) -> bool:
    return one is other or (type(one) in PLAIN and type(one) is type(other) and one == other)


def inside(holder: Holder) -> list[tuple[str, Any]]:
    if isinstance(holder.then, list):
        return [(f"{holder.name}[{at}]", value) for at, value in enumerate(holder.then)]
    found = []
    for key, value in holder.then.items():
        name = holder.name_of(key)
        function = value.__func__ if type(value) in (classmethod, staticmethod) else value
        if type(function) is types.FunctionType:
            # A mutable default, or a variable of the function that made this one.
            found += [(f"{name}.__defaults__[{at}]", it) for at, it in _defaults(function)]
            found += [(f"{name}.<{variable}>", it) for variable, it in _captured(function)]
        if not str(key).startswith("__") or not str(key).endswith("__"):
            found.append((name, value))
    return found


def _defaults(function: types.FunctionType) -> list[tuple[int, Any]]:
    return list(enumerate(function.__defaults__ or ()))


def _captured(function: types.FunctionType) -> list[tuple[str, Any]]:
    captured = []
    for variable, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with suppress(ValueError):
            captured.append((variable, cell.cell_contents))
    return captured
