"""Records what functions are given and give back, and tries them on inputs near those."""

from __future__ import annotations

import copy
import functools
import inspect
import json
import os
import random
import signal
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from faultlens_collector.forking import cap_memory

_RECORDED, _VARIED, _VARIATIONS = 60, 6, 24
_LONGEST, _SECONDS = 200, 1.0
_DEFERRED = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
# Tests replace these with mocks.
_open, _write, _close, _fork, _wait, _dumps = (
    os.open, os.write, os.close, os.fork, os.waitpid, json.dumps
)  # fmt: skip


def watch(module: dict[str, Any], names: list[str], file: str, pool: dict[str, list[Any]]) -> None:
    """Called at the end of a module. `pool` has more values to try, by a parameter's name."""
    for name in names:
        outer, _, own = name.rpartition(".")
        owner = module.get(outer)
        found = (vars(owner) if isinstance(owner, type) else {} if outer else module).get(own)
        kind = type(found) if isinstance(found, (staticmethod, classmethod)) else None
        function = getattr(found, "__func__", found)
        # What a generator or a coroutine gives is not known when the call returns.
        if not inspect.isfunction(function) or function.__code__.co_flags & _DEFERRED:
            continue
        wrapper = _Sampler(f"{module['__name__']}.{name}", function, file, pool).wrapper()
        if outer:
            setattr(owner, own, kind(wrapper) if kind else wrapper)
        else:
            module[own] = wrapper


class _Sampler:
    def __init__(
        self, name: str, function: Callable[..., Any], file: str, pool: dict[str, list[Any]]
    ) -> None:
        self._name, self._function, self._file, self._pool = name, function, file, pool
        self._signature = inspect.signature(function)
        self._seen: set[str] = set()
        self._is_busy = False

    def wrapper(self) -> Callable[..., Any]:
        @functools.wraps(self._function)
        def sampled(*arguments: Any, **keywords: Any) -> Any:
            call = self._new_call(arguments, keywords)
            if not call:
                return self._function(*arguments, **keywords)
            self._is_busy = True
            try:
                if len(self._seen) <= _VARIED:
                    self._vary_in_a_fork(call)
                return self._record(call, None)
            finally:
                self._is_busy = False

        return sampled

    def _new_call(self, arguments: Any, keywords: Any) -> inspect.BoundArguments | None:
        if self._is_busy or len(self._seen) >= _RECORDED:
            return None
        try:
            call = self._signature.bind(*arguments, **keywords)
        except TypeError:
            return None
        given = _dumps(_plain_of(call))
        if given in self._seen:
            return None
        self._seen.add(given)
        return call

    def _record(self, call: inspect.BoundArguments, near: dict[str, Any] | None) -> Any:
        sample = {"function": self._name, "given": _plain_of(call), "near": near}
        try:
            result = self._function(*call.args, **call.kwargs)
        except Exception as error:
            self._note({**sample, "raised": type(error).__name__})
            raise
        value = result if _is_plain(result) else None
        self._note({**sample, "type": type(result).__name__, "value": value})
        return result

    def _note(self, sample: dict[str, Any]) -> None:
        descriptor = _open(self._file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        _write(descriptor, _dumps(sample).encode() + b"\n")
        _close(descriptor)

    def _vary_in_a_fork(self, call: inspect.BoundArguments) -> None:
        """So that the test goes on with its objects as they were."""
        child = _fork()
        if child:
            with suppress(ChildProcessError):
                _wait(child, 0)
            return
        try:
            cap_memory()
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_REAL, _SECONDS)
            given = _plain_of(call)
            for name, value in self._variations(given):
                call.arguments.update(copy.deepcopy({**given, name: value}))
                with suppress(Exception):
                    self._record(call, given)
        finally:
            os._exit(0)

    def _variations(self, given: dict[str, Any]) -> list[tuple[str, Any]]:
        """The same ones for the same call, so that two versions can be compared."""
        seen = [
            (name, other)
            for name, value in given.items()
            for other in self._pool.get(name, ())
            if type(other) is type(value)
        ]
        near = [(name, other) for name, value in given.items() for other in _near(value)]
        order = random.Random(_dumps(given))
        order.shuffle(seen)
        order.shuffle(near)
        return [*seen[: _VARIATIONS // 2], *near][:_VARIATIONS]


def _near(value: Any) -> Iterator[Any]:
    if isinstance(value, bool):
        yield not value
    elif isinstance(value, (int, float)):
        yield from (value + 1, value - 1, value * 2, value // 2, value * 10, value * 0)
    elif isinstance(value, (str, list, tuple)):
        yield from (value[1:], value[:-1], value[:1], value[:0], value[::-1], value + value[:1])


def _plain_of(call: inspect.BoundArguments) -> dict[str, Any]:
    return {name: copy.deepcopy(v) for name, v in call.arguments.items() if _is_plain(v)}


def _is_plain(value: Any, depth: int = 2) -> bool:
    kind = type(value)
    if kind in (list, tuple):
        return depth > 0 and len(value) <= _LONGEST and all(_is_plain(v, depth - 1) for v in value)
    if kind is str:
        return len(value) <= _LONGEST
    return value is None or kind is bool or (kind in (int, float) and abs(value) < 1e100)
