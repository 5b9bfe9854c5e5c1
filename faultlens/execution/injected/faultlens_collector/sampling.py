"""Samples the calls that tests make to some functions, and tries each with inputs near its own.

The first run chooses the calls and inputs. Runs of other versions are told which those were.
"""

from __future__ import annotations

import collections
import functools
import inspect
import json
import os
import threading
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from faultlens_collector import trials
from faultlens_collector.observer import Observer
from faultlens_collector.printing import printed
from faultlens_collector.snapshots import Place, Snapshot, exact, is_plain
from faultlens_collector.variations import Change, changes, variations

# Calls of one function: those tried in a failing test, in another test, and varied in all.
_IN_FAILING, _IN_PASSING, _VARIED = 40, 5, 8
# Inputs with one change and with two, for a call that changes nothing and for one that does.
_MANY, _FEW = (60, 20), (16, 4)
_CALL_S, _LEAST_S, _RUN_S = 1.0, 0.05, 10.0
# Tests replace these with mocks.
_open, _write, _close, _dumps, _clock = os.open, os.write, os.close, json.dumps, time.perf_counter
# The watched functions that a thread is in, the outermost first.
_under_way = threading.local()


def watcher(plan: str, changed: list[int]) -> Callable[[str], Callable[[Any], Any]]:
    """Gives a module its decorator, which takes the function's name. `changed` are its lines."""
    sampler = _sampler(plan)

    def watch(name: str, function: Any) -> Any:
        sampler.changed[function.__code__.co_filename] = frozenset(changed)
        return functools.wraps(function)(_wrapper(sampler, name, function))

    return lambda name: functools.partial(watch, name)


def _wrapper(sampler: _Sampler, name: str, function: Any) -> Any:
    """Of the function's own kind, which frameworks look at."""

    def start(arguments: Any, keywords: Any) -> Any:
        outer = getattr(_under_way, "names", ())
        if name in outer:
            return function(*arguments, **keywords)
        _under_way.names = (*outer, name)
        try:
            sampler.see(name, function, arguments, keywords)
            return function(*arguments, **keywords)
        finally:
            _under_way.names = outer

    async def coroutine(*arguments: Any, **keywords: Any) -> Any:
        return await start(arguments, keywords)

    def generator(*arguments: Any, **keywords: Any) -> Any:
        return (yield from start(arguments, keywords))

    if inspect.isasyncgenfunction(function):
        return function
    if inspect.iscoroutinefunction(function):
        return coroutine
    if inspect.isgeneratorfunction(function):
        return generator
    return lambda *arguments, **keywords: start(arguments, keywords)


@functools.lru_cache(maxsize=None)
def _sampler(plan: str) -> _Sampler:
    return _Sampler(json.loads(Path(plan).read_bytes()))


class _Sampler:
    def __init__(self, plan: dict[str, Any]) -> None:
        self.changed: dict[str, frozenset[int]] = {}
        self._plan, self._busy, self._spent_s = plan, threading.Lock(), 0.0
        self._counts: collections.Counter[object] = collections.Counter()

    def see(self, name: str, function: Any, arguments: Any, keywords: Any) -> None:
        # A fork inherits the lock as it is, and so samples nothing itself.
        if self._spent_s > _RUN_S or not self._busy.acquire(blocking=False):
            return
        started = _clock()
        try:
            # Such as arguments that do not fit, which the real call is about to report.
            with suppress(Exception):
                self._sample(
                    name, function, inspect.signature(function).bind(*arguments, **keywords)
                )
        finally:
            self._spent_s += _clock() - started
            self._busy.release()

    def _is_within(self, limit: int, *what: object) -> bool:
        self._counts[what] += 1
        return self._counts[what] <= limit

    def _sample(self, name: str, function: Any, bound: inspect.BoundArguments) -> None:
        test, chosen = Observer.running, self._plan["chosen"]
        limit = _IN_FAILING if test in self._plan["failing"] else _IN_PASSING
        if chosen is None and self._counts["tried", test, name] >= limit:
            return
        stated = [exact(value) for value in bound.arguments.values() if is_plain(value)]
        digest = zlib.crc32(ascii((test, name, stated)).encode())
        self._counts[digest] += 1
        key = f"{digest:08x}.{self._counts[digest]}"
        if chosen is not None and key not in chosen:
            return
        bound.apply_defaults()
        places, names = _arguments(bound)
        given = Snapshot(places)
        if chosen is None:
            if not self._is_within(1, name, *given.texts.items(), test in self._plan["failing"]):
                return
            self._counts["tried", test, name] += 1
        call = trials.Call(function, bound, places, self.changed)
        [real] = trials.run(call, [[]], _CALL_S)
        shown = {place.path: printed(place.value) for place in places}
        facts = {"key": key, "test": test, "function": name, "names": names, "arguments": shown}
        is_inner = len(_under_way.names) > 1
        self._note(
            {"call": {**facts, "given": given.texts, "is_inner": is_inner}, "key": key, **real}
        )

        found = changes(given.places, names, self._plan["literals"], self._plan["pool"])
        if chosen is None:
            labels = self._choose(name, real, found, is_pure=given.is_whole)
        else:
            labels = [one for one in chosen[key] if found.keys() >= set(one.split("+"))]
        inputs = [[found[part] for part in label.split("+")] for label in labels]
        cpu_s = _LEAST_S + 10 * real.get("cpu_s", 0)
        for label, made, result in zip(labels, inputs, trials.run(call, inputs, cpu_s)):
            changed = {change.place.path: printed(change.value) for change in made}
            is_far = any(change.is_far for change in made)
            self._note({"key": key, "label": label, "changed": changed, "is_far": is_far, **result})

    def _choose(
        self, name: str, real: dict[str, Any], found: dict[str, Change], *, is_pure: bool
    ) -> list[str]:
        """Calls that take the same way through the function soon have nothing new to show."""
        is_failing, has_reached = Observer.running in self._plan["failing"], real.get("has_reached")
        kind = (name, is_failing, has_reached)
        if not (
            self._is_within(3 if has_reached else 1, *kind, *real.get("lines", ()))
            and self._is_within(_VARIED if has_reached else _VARIED // 2, "varied", *kind)
        ):
            return []
        # Each input of a call that changes its objects needs a process of its own.
        is_pure &= not any(path[0] in "#$" and "." in path for path in real["effects"])
        is_cheap = is_pure and real.get("cpu_s", _CALL_S) < 0.01
        return variations(found, *(_MANY if is_cheap else _FEW))

    def _note(self, trial: dict[str, Any]) -> None:
        descriptor = _open(self._plan["file"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        _write(descriptor, _dumps(trial).encode() + b"\n")
        _close(descriptor)


def _arguments(bound: inspect.BoundArguments) -> tuple[list[Place], dict[str, str]]:
    """A place for each parameter, and the parameters' names by their paths."""
    places, names = [], {}
    for number, (name, parameter) in enumerate(bound.signature.parameters.items()):
        is_named = parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD)
        path = f"#{name if is_named else number}"
        put = functools.partial(bound.arguments.__setitem__, name)
        places.append(Place(path, bound.arguments[name], put))
        names[path] = name
    return places, names
