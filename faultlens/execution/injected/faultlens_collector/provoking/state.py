"""Finds what earlier tests have left changed, and undoes some of it before the provoked test."""

from __future__ import annotations

import collections
import json
import os
import shutil
import sys
import threading
import types
from contextlib import suppress
from pathlib import Path
from typing import Any, Callable

from faultlens_collector.provoking import Provocation, Source

_MOST_HOLDERS, _DEEPEST, _DEEPEST_IN_LIBRARIES = 30_000, 7, 2
_MOST_STEPS, _LARGEST_FILE = 200_000, 20_000_000
_RUNNERS = ("_pytest", "pytest", "pluggy", "py", "faultlens_collector", "sitecustomize")
_PLAIN = (str, bytes, int, float, bool, type(None))
_SEQUENCES = (list, set, collections.deque)
_WRITES = os.O_WRONLY | os.O_RDWR
_FILE_EVENTS = {"open": 1, "os.mkdir": 1, "os.remove": 1, "os.rename": 2, "sqlite3.connect": 1}
_ABSENT = object()


class _Change:
    """Something that can be changed, with how it was."""

    def __init__(self, read: Callable[[], object], undo: Callable[[], object]) -> None:
        self.read, self.undo = read, undo


class _Holder:
    """A namespace or a collection, with a copy of what it held."""

    def __init__(self, name: str, owner: Any) -> None:
        self.name, self._owner = name, owner
        self.then = self._now()

    def _now(self) -> Any:
        owner = self._owner
        if isinstance(owner, _SEQUENCES):
            return list(owner)
        return dict(owner if _is_mapping(owner) else vars(owner))

    def anew(self) -> _Holder:
        return _Holder(self.name, self._owner)

    def name_of(self, key: object) -> str:
        if not _is_mapping(self._owner):
            return f"{self.name}.{key}"
        return f"{self.name}[{key!r}]" if type(key) in _PLAIN else self.name

    def changes(self) -> dict[str, _Change]:
        now, then = self._now(), self.then
        if isinstance(then, list):
            is_same = len(now) == len(then) and all(map(_is_same, now, then))
            return {} if is_same else {self.name: _Change(lambda: len(self._owner), self._refill)}
        keys: dict[str, list[object]] = {}
        for key in {**then, **now}:
            if not _is_same(then.get(key, _ABSENT), now.get(key, _ABSENT)):
                keys.setdefault(self.name_of(key), []).append(key)
        return {name: self._of_keys(own) for name, own in keys.items()}

    def _of_keys(self, keys: list[object]) -> _Change:
        def read() -> object:
            space = self._owner if _is_mapping(self._owner) else vars(self._owner)
            values = (space[key] if key in space else _ABSENT for key in keys)  # noqa: SIM401
            return [value if type(value) in _PLAIN else id(value) for value in values]

        return _Change(read, lambda: [self._put(key) for key in keys])

    def _put(self, key: Any) -> None:
        owner, value = self._owner, self.then.get(key, _ABSENT)
        if isinstance(owner, type) and value is _ABSENT:
            type.__delattr__(owner, key)
        elif isinstance(owner, type):
            type.__setattr__(owner, key, value)
        elif value is _ABSENT:
            del (owner if _is_mapping(owner) else vars(owner))[key]
        else:
            (owner if _is_mapping(owner) else vars(owner))[key] = value

    def _refill(self) -> None:
        self._owner.clear()
        (self._owner.update if isinstance(self._owner, set) else self._owner.extend)(self.then)


class State(Source):
    def __init__(self, provocation: Provocation) -> None:
        super().__init__(provocation)
        self._holders: list[_Holder] | None = None
        self._others: dict[str, tuple[object, _Change]] = {}
        self._undone: list[str] = json.loads(provocation.words.get("undo", "[]"))
        # By name, the project's line that last changed it.
        self._lines: dict[str, str | None] = {}
        self._files: set[str] = set()
        self._set_up: set[str] = set()
        self._seen = {id(vars(os.environ).get("_data")), id(sys.path_importer_cache)}
        self._is_watching = False
        if hasattr(sys, "addaudithook"):
            sys.addaudithook(self._on_event)

    def before_any_test(self) -> None:
        if self._holders is None:
            self._holders = []
            self._walk_modules()
            folder = Path.cwd()
            self._keep("os.getcwd()", _Change(_folder, lambda: os.chdir(folder)))
            self._is_watching = True
            self._follow()

    def begin(self) -> None:
        self._is_watching = False
        sys.settrace(None)
        changes = self._changes()
        for name, change in changes.items():
            self.provocation.note("changes", [name, self._lines.get(name)])
            if name in self._set_up:
                self.provocation.note("set_up", name)
            if name in self._undone:
                with suppress(Exception):
                    change.undo()
        # The test may be about to run for the first of two times.
        self._is_watching = True
        self._follow()

    def _changes(self, holders: list[_Holder] | None = None) -> dict[str, _Change]:
        found = {}
        for name, (then, change) in self._others.items() if holders is None else ():
            with suppress(OSError):
                found.update({name: change} if change.read() != then else {})
        for holder in (self._holders or []) if holders is None else holders:
            with suppress(Exception):
                found.update(holder.changes())
        return found

    def _keep(self, name: str, change: _Change) -> None:
        self._others.setdefault(name, (change.read(), change))

    def add_fixture(self, name: str, value: object) -> None:
        """One that tests share, and that has just been made. A class's set-up is one too."""
        changed = [holder for holder in self._holders or () if self._changes([holder])]
        self._set_up.update(self._changes(changed))
        made = (each for holder in changed for each in _inside(holder.anew()))
        self._walk([(name, value), *made], _DEEPEST, depth=2)
        self._follow()

    def _walk_modules(self) -> None:
        """All that the project's modules reach, and the top of every other module."""
        own, others = [], []
        for name, module in list(sys.modules.items()):
            if isinstance(module, types.ModuleType) and name.partition(".")[0] not in _RUNNERS:
                is_own = self.provocation.path_of(str(vars(module).get("__file__") or "<none>"))
                (own if is_own else others).append((name, module))
        known = [("os.environ", os.environ), ("sys.path", sys.path)]
        if "logging" in sys.modules:
            own.append(("logging.root", sys.modules["logging"].root))
        for roots, deepest in ((known, 1), (own, _DEEPEST), (others, _DEEPEST_IN_LIBRARIES)):
            self._walk(roots, deepest)

    def _walk(self, roots: list[Any], deepest: int, depth: int = 1) -> None:
        holders = self._holders if self._holders is not None else []
        most = len(holders) + _MOST_HOLDERS
        waiting = collections.deque((name, value, depth) for name, value in roots)
        while waiting and len(holders) < most:
            name, value, depth = waiting.popleft()
            if id(value) not in self._seen and self._holds_state(name, value, depth):
                self._seen.add(id(value))
                with suppress(Exception):
                    holders.append(_Holder(name, value))
                    inner = _inside(holders[-1]) if depth < deepest else ()
                    waiting.extend((*each, depth + 1) for each in inner)

    def _holds_state(self, name: str, value: Any, depth: int) -> bool:
        kind = type(value)
        if kind.__name__ == "_lru_cache_wrapper":
            cached = _Change(lambda: value.cache_info().currsize, value.cache_clear)
            self._keep(f"{name}.cache_info()", cached)
        if kind in _PLAIN or issubclass(kind, types.ModuleType):
            return depth == 1
        if str(kind.__module__).partition(".")[0] in _RUNNERS or name.endswith("__builtins__"):
            return False
        is_a_collection = issubclass(kind, (dict, *_SEQUENCES))
        return is_a_collection or bool(kind.__dictoffset__) or issubclass(kind, type)

    def _follow(self) -> None:
        """Finds the lines that change what is to be undone, if asked: it is slow."""
        names = self._undone if "changes" in self.provocation.words else []
        holders = [h for h in self._holders or () if any(n.startswith(h.name) for n in names)]
        # The innermost one is enough.
        holders = sorted(holders, key=lambda holder: -len(holder.name))[: 2 * len(names)]
        last: dict[str, object] = {}
        line, steps = None, 0

        def step(frame: types.FrameType, event: str, _argument: Any) -> Any:
            nonlocal line, steps
            if not self.provocation.path_of(frame.f_code.co_filename) or steps > _MOST_STEPS:
                return None
            steps += sum(len(holder.then) for holder in holders) // 20 + 1
            changes = {**{n: c for n, (_, c) in self._others.items()}, **self._changes(holders)}
            for name in (name for name in names if name not in self._files):
                now = changes[name].read() if name in changes else None
                if last.setdefault(name, now) != now:
                    last[name], self._lines[name] = now, line
            caller = frame.f_back if event == "return" else frame
            if caller and self.provocation.path_of(caller.f_code.co_filename):
                line = self.provocation.line(caller)
            return step

        if names:
            threading.settrace(step)
            sys.settrace(step)

    def _on_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        """Only files that the tests themselves change are ever put back."""
        if event not in _FILE_EVENTS or not self._is_watching:
            return
        line = (event != "open" or arguments[2] & _WRITES) and self.provocation.line()
        paths = [
            it for it in arguments[: _FILE_EVENTS[event]] if isinstance(it, (str, os.PathLike))
        ]
        is_relative_to_a_descriptor = event in ("os.remove", "os.mkdir") and arguments[-1] != -1
        self._is_watching = False
        with suppress(OSError):
            for path in paths if line and not is_relative_to_a_descriptor else ():
                self._keep_file(Path(path).absolute(), str(line))
        self._is_watching = True

    def _keep_file(self, path: Path, line: str) -> None:
        def read() -> object:
            is_small = path.is_file() and path.stat().st_size < _LARGEST_FILE
            return path.read_bytes() if is_small else path.exists()

        def undo() -> None:
            if isinstance(then, bytes):
                path.write_bytes(then)
            elif not then:
                (shutil.rmtree if path.is_dir() else os.remove)(path)

        name = str(path).replace(self.provocation.root, "")
        if "__pycache__" not in path.parts:
            self._lines[name] = line
            self._files.add(name)
            if name not in self._others:
                then = read()
                self._keep(name, _Change(read, undo))


def _folder() -> str | None:
    """None if the working folder has been deleted."""
    with suppress(OSError):
        return str(Path.cwd())
    return None


def _is_mapping(value: object) -> bool:
    return issubclass(type(value), dict) or value is os.environ


def _is_same(one: object, other: object) -> bool:
    return one is other or (type(one) in _PLAIN and type(one) is type(other) and one == other)


def _inside(holder: _Holder) -> list[tuple[str, Any]]:
    if isinstance(holder.then, list):
        return [(f"{holder.name}[{at}]", value) for at, value in enumerate(holder.then)]
    inside = []
    for key, value in holder.then.items():
        name = holder.name_of(key)
        function = value.__func__ if type(value) in (classmethod, staticmethod) else value
        if type(function) is types.FunctionType:
            # A mutable default, or a variable of the function that made this one.
            inside += [(f"{name}.__defaults__[{at}]", it) for at, it in _defaults(function)]
            inside += [(f"{name}.<{variable}>", it) for variable, it in _captured(function)]
        if not str(key).startswith("__") or not str(key).endswith("__"):
            inside.append((name, value))
    return inside


def _defaults(function: types.FunctionType) -> list[tuple[int, Any]]:
    return list(enumerate(function.__defaults__ or ()))


def _captured(function: types.FunctionType) -> list[tuple[str, Any]]:
    captured = []
    for variable, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with suppress(ValueError):
            captured.append((variable, cell.cell_contents))
    return captured
