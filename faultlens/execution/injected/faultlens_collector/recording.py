"""Records a test's calls, lines and values, in the form that `execution.recording` describes."""

from __future__ import annotations

import dis
import inspect
import itertools
import linecache
import re
import sys
import threading
import traceback
from collections.abc import Collection
from types import CodeType, FrameType
from typing import Any, Callable

from faultlens_collector.printing import LONGEST, MISSING, attribute, is_code, printed
from faultlens_collector.tracing import Tracer

# In events, of which 30,000 take about a second. Beyond its share a function loses its lines, and
# then its calls. Beyond the soft limit only those in focus go on, if they have had little so far.
_SHARE, _SHARE_IN_FOCUS, _LAST_SHARE = 2_000, 6_000, 300
_SOFT_LIMIT, _LIMIT = 15_000, 60_000
_MAX_FRAMES = 20
_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*(?:\.[^\W\d]\w*)*")
_ENDINGS = (StopIteration, StopAsyncIteration)
_RETURNS = {code for name, code in dis.opmap.items() if name.startswith("RETURN_")}
_ORDERLY = _RETURNS | {c for name, c in dis.opmap.items() if name.startswith(("YIELD_", "RESUME"))}
# Tests replace these with mocks.
_source_of, _thread_id = linecache.getline, threading.get_ident


class _Function:
    def __init__(self, code: CodeType, path: str, share: int) -> None:
        self.code, self.path, self.share = code, path, share
        self.symbol = code.co_name
        starred = (code.co_flags & flag for flag in (inspect.CO_VARARGS, inspect.CO_VARKEYWORDS))
        number = code.co_argcount + code.co_kwonlyargcount + sum(map(bool, starred))
        self.arguments = [name for name in code.co_varnames[:number] if name.isidentifier()]
        self.events, self.is_skipped = 0, False
        self._names = {*code.co_varnames, *code.co_cellvars, *code.co_freevars, *code.co_names}
        self._mentions: dict[int, list[list[str]]] = {}

    def mentions(self, line: int) -> list[list[str]]:
        if line not in self._mentions:
            text = _source_of(self.code.co_filename, line or 0)[:LONGEST]
            names = (name.split(".") for name in dict.fromkeys(_NAME.findall(text)))
            self._mentions[line] = [parts for parts in names if parts[0] in self._names]
        return self._mentions[line]


class Recorder(Tracer):
    def __init__(self, locate: Callable[[str], str | None], focus: Collection[str]) -> None:
        super().__init__(locate)
        self._focus = frozenset(focus)
        self._numbers = itertools.count()
        self.begin(is_test=False)

    def begin(self, *, is_test: bool) -> None:
        self._is_wanted = is_test
        self._events: list[list[Any]] = []
        self._functions: dict[int, _Function] = {}
        # By thread, the calls that are under way. None stands for an import, which is left out.
        self._stacks: dict[int, list[int | None]] = {}
        self._main = self._stacks.setdefault(_thread_id(), [])

    def start(self) -> None:
        if self._is_wanted:
            super().start()
            threading.settrace(self._on_call)
            sys.settrace(self._on_call)

    def stop(self) -> None:
        # With a call under way it ran out of time, or the test has put in its own trace function.
        self._is_wanted &= not self._main
        sys.settrace(None)
        super().stop()

    def take_events(self) -> list[list[Any]]:
        return [*self._events, ["end"]] if self._is_wanted else []

    def frame_values(self, error: BaseException) -> list[dict[str, Any]]:
        return _frame_values(error, self._locate)

    def _on_call(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        code = frame.f_code
        function = self._functions.get(id(code))
        if not function:
            path = self._locate(code.co_filename)
            if not path:
                return None
            share = _SHARE_IN_FOCUS if path in self._focus else _SHARE
            function = self._functions[id(code)] = _Function(code, path, share)
        if function.is_skipped or not self._recording:
            return None
        stack = self._stacks.setdefault(_thread_id(), [])
        if code.co_name == "<module>" or stack[-1:] == [None]:
            return None if stack[-1:] == [None] else self._importing(stack)
        if len(self._events) > _LIMIT:
            self._is_wanted = False
            self.stop()
            return None
        is_in_focus = function.share == _SHARE_IN_FOCUS
        share = function.share * (2 if is_in_focus else 1)
        if len(self._events) > _SOFT_LIMIT:
            share = _LAST_SHARE if is_in_focus else -1
        if function.events > share:
            function.is_skipped = True
            self._events.append(["skip", function.path, function.symbol])
            return None
        return self._follower(frame, function, stack)

    def _importing(self, stack: list[int | None]) -> Any:
        def wait(_frame: FrameType, event: str, _argument: Any) -> Any:
            if event == "return":
                stack.pop()
            return wait

        stack.append(None)
        return wait

    def _follower(self, frame: FrameType, function: _Function, stack: list[int | None]) -> Any:
        events, scope = self._events, frame.f_locals
        known = {name: printed(scope[name]) for name in function.arguments if name in scope}
        # Another thread does work that the test has handed it, as a test client's server does.
        number, parent = next(self._numbers), (stack or self._main or [None])[-1]
        place = function.path, function.symbol, frame.f_lineno
        events.append(["call", number, parent, *place, dict(known)])
        function.events += 2
        stack.append(number)
        before: list[list[str]] = []
        raised: list[Any] = []
        last = "call"

        def changes(frame: FrameType, names: list[list[str]]) -> dict[str, str]:
            now = _values(frame, names)
            changed = {name: value for name, value in now.items() if known.get(name) != value}
            known.update(changed)
            return changed

        def follow(frame: FrameType, event: str, argument: Any) -> Any:
            nonlocal before, last
            line = frame.f_lineno
            if event == "line":
                function.events += 1
                if function.events > function.share:
                    frame.f_trace_lines = False
                    events.append(["cut", number])
                    return follow
                coming = function.mentions(line)
                events.append(["line", number, line, changes(frame, before + coming)])
                before = coming
            elif event == "exception":
                # When it leaves, the frame may be at a `finally` or `with` that it has passed.
                raised[:] = argument[1], line
            elif event == "return":
                stack.pop()
                seen = changes(frame, before + [[name] for name in function.arguments])
                if raised and _is_unwinding(frame, raised[0], is_fresh=last == "exception"):
                    events.append(["raise", number, raised[1], seen, printed(raised[0])])
                else:
                    events.append(["return", number, line, seen, _result(frame, argument)])
                # A generator's frame would keep it, and be followed on when it is left out.
                frame.f_trace = None
                return None
            last = event
            return follow

        return follow


def _is_unwinding(frame: FrameType, error: BaseException, *, is_fresh: bool) -> bool:
    """The trace function hears of a return and of an exception that leaves in the same way."""
    # Loops and awaits end with these two, and go on.
    if is_fresh and frame.f_trace_lines and not issubclass(type(error), _ENDINGS):
        return True
    now, *later = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 3 : 2]
    return now not in _ORDERLY and later != [dis.opmap.get("YIELD_FROM")]


def _result(frame: FrameType, value: Any) -> str:
    code = frame.f_code
    is_yield = code.co_flags & inspect.CO_GENERATOR and code.co_code[frame.f_lasti] not in _RETURNS
    return ("yielded " if is_yield else "") + printed(value)


def _values(frame: FrameType, names: list[list[str]]) -> dict[str, str]:
    """Each dotted name is followed as far as it leads to stored data."""
    scope, values = frame.f_locals, {}
    for first, *rest in names:
        is_local = first in scope or first in frame.f_code.co_varnames
        name, value = first, (scope if is_local else frame.f_globals).get(first, MISSING)
        for part in rest if value is not MISSING else ():
            inner = attribute(value, part)
            if inner is MISSING:
                break
            name, value = f"{name}.{part}", inner
        if name not in values and value is not MISSING and (first in scope or not is_code(value)):
            values[name] = printed(value)
    return values


def _frame_values(
    error: BaseException, locate: Callable[[str], str | None]
) -> list[dict[str, Any]]:
    """The variables of the repository's frames, innermost first, from those of the cause on."""
    found: dict[FrameType, dict[str, Any]] = {}
    chain: list[BaseException] = []
    link: BaseException | None = error
    while link is not None and len(chain) < _MAX_FRAMES:
        chain.append(link)
        link = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
    for raised in reversed(chain):
        for frame, line in reversed(list(traceback.walk_tb(raised.__traceback__))):
            path = locate(frame.f_code.co_filename)
            if path and frame not in found:
                found[frame] = {"path": path, "line": line, "symbol": frame.f_code.co_name}
    frames = list(found)
    # Of a recursion, both ends.
    del frames[_MAX_FRAMES // 2 : -_MAX_FRAMES // 2]
    return [{**found[frame], "variables": _variables(frame)} for frame in frames]


def _variables(frame: FrameType) -> dict[str, str]:
    is_module = frame.f_locals is frame.f_globals
    return {
        name: printed(value)
        for name, value in list(frame.f_locals.items())
        if name.isidentifier() and not name.startswith("__") and not (is_module and is_code(value))
    }
