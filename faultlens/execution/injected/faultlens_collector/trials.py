"""Makes a call in a forked process and notes all that it does, leaving the test as it was."""

from __future__ import annotations

import copy
import dis
import inspect
import io
import json
import os
import random
import re
import select
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, NamedTuple

from faultlens_collector.forking import cap_memory
from faultlens_collector.printing import LONGEST, is_code, printed
from faultlens_collector.snapshots import Place, Snapshot, exact, is_plain
from faultlens_collector.variations import Change

_YIELDS, _HANGS = 100, 4
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Audit events of what would outlast the fork.
_LASTING = re.compile(
    r"os\.(remove|rename|rmdir|mkdir|chmod|chown|link|symlink|truncate|utime|system|exec|fork"
    r"|posix_spawn|kill)|shutil\.|subprocess\.|socket\.(connect|bind|send)|sqlite3\.connect$"
)
_LIBRARY = re.compile(r"^<|-packages/|/lib/python\d")
_MOST_CALLS, _MOST_REACHED = 20, 30
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_RAISE = dis.opmap["RAISE_VARARGS"]
# Tests replace these with mocks.
_fork, _pipe, _read, _write, _close = os.fork, os.pipe, os.read, os.write, os.close
_kill, _wait, _exit, _select = os.kill, os.waitpid, os._exit, select.select
_cpu, _dumps, _loads, _draws = time.process_time, json.dumps, json.loads, random.getstate


class Call(NamedTuple):
    function: Callable[..., Any]
    bound: inspect.BoundArguments
    # Of each argument. A positional one goes by its number, which a renaming leaves as it is.
    places: list[Place]
    # Of each watched file, the lines that the patch wrote.
    changed: dict[str, frozenset[int]]


class _Refused(BaseException):
    """Stops a call at something that would change the world outside its process."""


def run(call: Call, inputs: list[list[Change]], cpu_s: float) -> Iterator[dict[str, Any]]:
    """What the call did with each of the inputs, until too many have run out of time."""
    done = hangs = 0
    while done < len(inputs) and hangs < _HANGS:
        results, is_cut_short = _in_a_fork(call, inputs[done:], cpu_s)
        if is_cut_short:
            results.append({"effects": {"hang": ""}})
        done, hangs = done + len(results), hangs + is_cut_short
        yield from results


def _in_a_fork(
    call: Call, inputs: list[list[Change]], cpu_s: float
) -> tuple[list[dict[str, Any]], bool]:
    """One process serves until a call leaves something changed. Also whether one took it down."""
    reading, writing = _pipe()
    child = _fork()
    if not child:
        try:
            _isolate(writing)
            for changes in inputs:
                result, is_clean = _Trial(call, changes).run(cpu_s)
                _write(writing, _dumps(result).encode() + b"\n")
                if not is_clean:
                    break
            _write(writing, b"\n")
        finally:
            _exit(0)
    _close(writing)
    received = b""
    try:
        while not received.endswith(b"\n\n") and _select([reading], [], [], 1 + 4 * cpu_s)[0]:
            chunk = _read(reading, 1 << 16)
            if not chunk:
                break
            received += chunk
    finally:
        _close(reading)
        with suppress(OSError):
            _kill(child, signal.SIGKILL)
            _wait(child, 0)
    lines = received.split(b"\n")[:-1]
    return [_loads(line) for line in lines if line], lines[-1:] != [b""]


def _isolate(keep: int) -> None:
    """Open files and connections are shared with the test, so the fork gives up its own."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in [int(entry.name) for entry in Path("/dev/fd").iterdir()]:
        if descriptor not in (keep, nowhere):
            os.dup2(nowhere, descriptor)
    with suppress(Exception):
        cap_memory()
    sys.dont_write_bytecode = True
    # Its default action ends the process even where no Python code runs.
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    if hasattr(sys, "addaudithook"):
        sys.addaudithook(_refuse)


def _refuse(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and arguments[2] & _WRITING:
        raise _Refused(f"a write to {printed(arguments[0])}")
    if _LASTING.match(event):
        raise _Refused(f"{event}{printed(arguments)}")


class _Trial:
    def __init__(self, call: Call, changes: list[Change]) -> None:
        self._call, self._changes = call, changes
        self._lines: set[int] = set()
        # By function, what the watched code gave it. It may answer alike whatever that is.
        self._handed: dict[str, list[str]] = {}
        # The variables that each function names which the call reaches, and what they held then.
        self._reached: dict[CodeType, tuple[dict[str, Any], Snapshot]] = {}
        self._has_reached = self._has_crashed = False

    def run(self, cpu_s: float) -> tuple[dict[str, Any], bool]:
        """What it did, and whether the process is as it was before."""
        call = self._call
        own = [place for place in call.places if is_plain(place.value)]
        _put(own, copy.deepcopy([place.value for place in own]))
        _put(
            [change.place for change in self._changes],
            [copy.deepcopy(c.value) if is_plain(c.value) else c.value for c in self._changes],
        )
        before, draws, started = self._snapshot(), _draws(), _cpu()
        sys.stdout = output = io.StringIO()
        signal.setitimer(signal.ITIMER_PROF, cpu_s)
        effects = self._outcome()
        signal.setitimer(signal.ITIMER_PROF, 0)
        after = self._snapshot()
        state = {path: t for path, t in after.texts.items() if before.texts.get(path) != t}
        for code, (module, then) in self._reached.items():
            now = Snapshot(_outer(code, module)).texts
            state.update({path: t for path, t in now.items() if then.texts.get(path) != t})
        effects.update(state)
        if output.getvalue():
            effects["print"] = exact(output.getvalue())
        effects.update({f"@{name}": "; ".join(given) for name, given in self._handed.items()})
        if _draws() != draws:
            effects["random"] = ""
        places = own + [change.place for change in self._changes]
        _put(places, [place.value for place in places])
        result = {
            "effects": effects,
            "has_reached": self._has_reached,
            "has_crashed": self._has_crashed,
            "lines": sorted(self._lines),
            "cpu_s": _cpu() - started,
        }
        return result, before.is_whole and state.keys() <= {place.path for place in own}

    def _snapshot(self) -> Snapshot:
        """The arguments, and the variables outside it that the function names."""
        function, values = self._call.function, self._call.bound.arguments.values()
        roots = [place._replace(value=value) for place, value in zip(self._call.places, values)]
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
            with suppress(ValueError):
                roots += [Place(f"${name}", cell.cell_contents, None)] * (
                    not is_code(cell.cell_contents)
                )
        return Snapshot(roots + _outer(function.__code__, function.__globals__))

    def _outcome(self) -> dict[str, str]:
        call = self._call
        sys.settrace(self._on_call)
        try:
            result = _finished(call.function(*call.bound.args, **call.bound.kwargs))
        except _Refused as refused:
            return {"refused": str(refused)}
        except BaseException as error:
            self._has_crashed = not _is_deliberate(error)
            # Python's own messages name operands and variables, which mean nothing to a caller.
            words = {} if self._has_crashed else {"message": printed(error)}
            return {"raise": type(error).__name__, **words}
        finally:
            sys.settrace(None)
        texts = Snapshot([Place("return", result, None)]).texts
        if not is_plain(result):
            texts["return"] = _described(result)
        return texts

    def _on_call(self, frame: FrameType, _event: str, _: Any) -> Any:
        code, caller = frame.f_code, frame.f_back
        is_own = code is self._call.function.__code__ or _LIBRARY.search(code.co_filename)
        if not is_own and code not in self._reached and len(self._reached) < _MOST_REACHED:
            self._reached[code] = frame.f_globals, Snapshot(_outer(code, frame.f_globals))
        if code.co_filename in self._call.changed:
            return self._on_line
        if caller and caller.f_code.co_filename in self._call.changed:
            calls = self._handed.setdefault(code.co_name, [])
            if len(calls) < _MOST_CALLS:
                given = (f"{n}={printed(v)}" for n, v in frame.f_locals.items() if n != "self")
                calls.append(f"{code.co_name}({', '.join(given)})")
        return None

    def _on_line(self, frame: FrameType, event: str, _: Any) -> Any:
        if event == "line":
            self._has_reached |= frame.f_lineno in self._call.changed[frame.f_code.co_filename]
            if frame.f_code is self._call.function.__code__:
                self._lines.add(frame.f_lineno)
        return self._on_line


def _outer(code: CodeType, module: dict[str, Any]) -> list[Place]:
    names = (name for name in code.co_names if name in module and not is_code(module[name]))
    return [Place(f"${name}", module[name], None) for name in names]


def _put(places: list[Place], values: list[Any]) -> None:
    for place, value in zip(places, values):
        if place.put:
            place.put(value)


def _finished(result: Any) -> Any:
    """What a generator yields, or a coroutine returns if it need not wait for anything."""
    if inspect.iscoroutine(result):
        try:
            while result.send(None) is None:
                pass
        except StopIteration as end:
            return end.value
        raise _Refused("an `await`")
    is_lazy = inspect.isgenerator(result) or (
        type(result).__module__ in ("builtins", "itertools") and hasattr(result, "__next__")
    )
    return list(islice(result, _YIELDS)) if is_lazy else result


def _described(result: Any) -> str:
    """In a fork the project's own `repr` can do no harm, and it knows what matters of a value."""
    if type(result).__repr__ is not object.__repr__:
        with suppress(BaseException):
            text = repr(result)
            if not _ADDRESS.search(text):
                return text[:LONGEST]
    return printed(result)


def _is_deliberate(error: BaseException) -> bool:
    """Whether a `raise` statement made it."""
    step = error.__traceback__
    while step and step.tb_next:
        step = step.tb_next
    is_raised = step and step.tb_frame.f_code.co_code[step.tb_lasti] == _RAISE
    return bool(is_raised) and not isinstance(error, (RecursionError, MemoryError))
