"""Holds one thread, task or child process back at a line, so that the others get ahead."""

from __future__ import annotations

import asyncio
import dis
import functools
import inspect
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from types import CodeType, FrameType
from typing import Any, Callable

from faultlens_collector.provoking import Hook, Provocation, Source

_sleep, _settrace, _start = time.sleep, sys.settrace, threading.Thread.start
_SHARED_STORES = ("STORE_ATTR", "STORE_GLOBAL", "STORE_SUBSCR", "STORE_DEREF")
_SHARED = (*_SHARED_STORES, "LOAD_ATTR", "LOAD_METHOD", "LOAD_GLOBAL", "LOAD_DEREF", "CALL")
_SET_BUILDERS = ("BUILD_SET", "SET_ADD")
_SETS = ("set", "frozenset")


class Delays(Source):
    def __init__(self, provocation: Provocation) -> None:
        super().__init__(provocation)
        self.begin()
        self._hook_starts()
        self._hook_waits()
        vars(sys)["settrace"] = Hook(lambda theirs: _settrace(self._with(theirs)), _settrace)
        # Threads that start on import must be traced by the time that the test uses them.
        threading.settrace(self._with(None))

    def begin(self) -> None:
        self._is_concurrent = threading.active_count() > 1
        self._test: tuple[int, object] = (threading.get_ident(), None)
        self._hits: Counter[str] = Counter()
        # By line: its hits, whether any but the test itself runs it, whether it can be split.
        self._lines: dict[str, list[Any]] = {}
        self._delay = self.provocation.values("delay", 3)
        self.provocation.notes["lines"] = []
        # In all: by the test itself, and by the others.
        self._slept = self.provocation.notes["slept"] = [0.0, 0.0]
        sys.settrace(sys.gettrace())

    def _with(self, theirs: Any) -> Any:
        """A trace function that serves another tool's as well."""
        if hasattr(theirs, "is_ours"):
            return theirs

        def on_call(frame: FrameType, event: str, argument: Any) -> Any:
            local = theirs and theirs(frame, event, argument)
            if not self.provocation.path_of(frame.f_code.co_filename):
                return local

            def on_event(frame: FrameType, event: str, argument: Any) -> Any:
                nonlocal local
                if self.provocation.is_on and event in ("line", "opcode"):
                    self._step(frame, event)
                if local and event != "opcode":
                    local = local(frame, event, argument) or local
                    frame.f_trace_lines = True
                return on_event

            if self._delay and self._delay[1].endswith("w"):
                # Since 3.13 the second has no effect without the first.
                frame.f_trace, frame.f_trace_opcodes = on_event, True
            return on_event

        vars(on_call)["is_ours"] = True
        return on_call

    def _step(self, frame: FrameType, event: str) -> None:
        provocation, code = self.provocation, frame.f_code
        line, facts = str(provocation.line(frame)), _facts(code).get(frame.f_lineno, _NOTHING)
        if event == "line" and facts.has_a_set:
            provocation.note("sets", line)
        is_another = self._is_another(code)
        if not self._is_concurrent or not facts.is_shared:
            return
        if event == "line":
            self._hits[line] += 1
            if line not in self._lines:
                self._lines[line] = [line, 0, False, facts.store is not None]
                provocation.note("lines", self._lines[line])
            self._lines[line][1:3] = self._hits[line], is_another or self._lines[line][2]
        if self._delay and self._delay[2] == line:
            seconds, hit, _ = self._delay
            is_there = frame.f_lasti == facts.store if hit.endswith("w") else event == "line"
            if is_there and self._hits[line] >= int(hit.rstrip("w")):
                self._delay = []
                _sleep(float(seconds))

    def _is_another(self, code: CodeType) -> bool:
        """Whether this is neither the test's thread, nor the first task that ran in it."""
        thread, first = self._test
        if threading.get_ident() != thread:
            return True
        task = None
        with suppress(RuntimeError):
            task = asyncio.current_task() if code.co_flags & inspect.CO_COROUTINE else None
        if task and (first is None or first.done()):  # type: ignore[attr-defined]
            self._test = thread, task
        elif task and task is not first:
            self._is_concurrent = True
            return True
        return False

    def _hook_starts(self) -> None:
        launch = subprocess.Popen.__init__

        @functools.wraps(_start)
        def start(thread: threading.Thread) -> None:
            seconds, run = self._started(), thread.run
            if seconds:
                vars(thread)["run"] = lambda: (_sleep(seconds), run())  # type: ignore[func-returns-value]
            _start(thread)

        @functools.wraps(launch)
        def launched(process: Any, *arguments: Any, **options: Any) -> None:
            seconds = self._started()
            launch(process, *arguments, **options)
            if seconds:
                os.kill(process.pid, signal.SIGSTOP)
                _start(threading.Timer(seconds, process.send_signal, [signal.SIGCONT]))

        threading.Thread.start = start  # type: ignore[method-assign, assignment]
        subprocess.Popen.__init__ = launched  # type: ignore[method-assign, assignment]

    def _started(self) -> float:
        """How late the thread or process is to be that starts now. Only the first one there is."""
        provocation = self.provocation
        line = provocation.is_on and provocation.line()
        if not line:
            return 0
        self._is_concurrent = True
        late = provocation.values("late", 2)
        is_first = line not in provocation.notes.get("starts", ())
        provocation.note("starts", line)
        return float(late[0]) if late and late[1] == line and is_first else 0

    def _hook_waits(self) -> None:
        pause = asyncio.sleep

        @functools.wraps(pause)
        async def paused(delay: float, *arguments: Any, **keywords: Any) -> Any:
            return await pause(self._waited(delay, is_fixed=True), *arguments, **keywords)

        def timed(method: Callable[..., Any]) -> Callable[..., Any]:
            @functools.wraps(method)
            def wait(own: Any, timeout: float | None = None) -> Any:
                return method(own, timeout and self._waited(timeout, is_fixed=False))

            return wait

        vars(asyncio)["sleep"] = paused
        vars(time)["sleep"] = Hook(lambda it: _sleep(self._waited(it, is_fixed=True)), _sleep)
        # Events, queues, semaphores and futures all wait on a condition.
        threading.Condition.wait = timed(threading.Condition.wait)  # type: ignore[method-assign]
        threading.Thread.join = timed(threading.Thread.join)  # type: ignore[method-assign]

    def _waited(self, seconds: float, *, is_fixed: bool) -> float:
        provocation = self.provocation
        frame = provocation.frame() if provocation.is_on else None
        if not frame:
            return seconds
        line, patient = provocation.line(frame), provocation.values("patient", 2)
        is_another = self._is_another(frame.f_code)
        provocation.note("waits", [line, seconds, is_fixed, is_another])
        self._slept[is_another] += seconds * is_fixed
        return seconds + float(patient[0]) if patient and patient[1] == line else seconds


class _Facts:
    """What a line does, by its instructions."""

    def __init__(self, instructions: list[dis.Instruction]) -> None:
        names = [instruction.opname for instruction in instructions]
        self.is_shared = any(name.startswith(_SHARED) or "SUBSCR" in name for name in names)
        self.has_a_set = any(
            it.opname in _SET_BUILDERS or (it.opname == "LOAD_GLOBAL" and it.argval in _SETS)
            for it in instructions
        )
        # Where the line writes after it has read. Since 3.10 only a call lets another thread in.
        self.store = next(
            (
                instruction.offset
                for at, instruction in enumerate(instructions)
                if instruction.opname in _SHARED_STORES
                and (sys.version_info < (3, 10) or any("CALL" in name for name in names[:at]))
            ),
            None,
        )


_NOTHING = _Facts([])


@functools.lru_cache(maxsize=None)
def _facts(code: CodeType) -> dict[int | None, _Facts]:
    starts, line = dict(dis.findlinestarts(code)), None
    lines: dict[int | None, list[dis.Instruction]] = {}
    for instruction in dis.get_instructions(code):
        line = starts.get(instruction.offset, line)
        lines.setdefault(line, []).append(instruction)
    return {line: _Facts(instructions) for line, instructions in lines.items()}
