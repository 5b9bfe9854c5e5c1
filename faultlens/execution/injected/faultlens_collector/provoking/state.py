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
from typing import Any

from faultlens_collector.provoking import Provocation, Source
from faultlens_collector.provoking.holders import PLAIN, SEQUENCES, Change, Holder, inside, slots_of

_MOST_HOLDERS, _DEEPEST, _DEEPEST_IN_LIBRARIES = 30_000, 7, 2
_MOST_STEPS, _LARGEST_FILE = 200_000, 20_000_000
_RUNNERS = ("_pytest", "pytest", "pluggy", "py", "faultlens_collector", "sitecustomize")
_WRITES = os.O_WRONLY | os.O_RDWR
_FILE_EVENTS = {"open": 1, "os.mkdir": 1, "os.remove": 1, "os.rename": 2, "sqlite3.connect": 1}


class State(Source):
    def __init__(self, provocation: Provocation) -> None:
        super().__init__(provocation)
        self._holders: list[Holder] | None = None
        self._others: dict[str, tuple[object, Change]] = {}
        self._undone: list[str] = json.loads(provocation.words.get("undo", "[]"))
        # By name, the project's line that last changed it.
        self._lines: dict[str, str | None] = {}
        self.files: set[str] = set()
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
            self._keep("os.getcwd()", Change(_folder, lambda: os.chdir(folder)))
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

    def _changes(self, holders: list[Holder] | None = None) -> dict[str, Change]:
        found = {}
        for name, (then, change) in self._others.items() if holders is None else ():
            with suppress(OSError):
                found.update({name: change} if change.read() != then else {})
        for holder in (self._holders or []) if holders is None else holders:
            with suppress(Exception):
                found.update(holder.changes())
        return found

    def _keep(self, name: str, change: Change) -> None:
        self._others.setdefault(name, (change.read(), change))

    def add_fixture(self, name: str, value: object, earlier_files: set[str]) -> None:
        """One that tests share, and that has just been made. A class's set-up is one too."""
        # Its own files are to be put back as it has made them.
        for file in self.files - earlier_files:
            del self._others[file]
            self._keep_file(Path(self.provocation.root, file), str(self._lines[file]))
        changed = [holder for holder in self._holders or () if self._changes([holder])]
        self._set_up.update(self._changes(changed))
        made = (each for holder in changed for each in inside(holder.anew()))
        self._walk([(name, value), *made], _DEEPEST, depth=2)
        self._follow()

    def add_parameter(self, name: str, value: object) -> None:
        """A row of `parametrize` is made once, for all the tests and runs that get it."""
        if type(value) not in PLAIN and id(value) not in self._seen:
            self._walk([(name, value)], _DEEPEST, depth=2)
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
                    holders.append(Holder(name, value))
                    inner = inside(holders[-1]) if depth < deepest else ()
                    waiting.extend((*each, depth + 1) for each in inner)

    def _holds_state(self, name: str, value: Any, depth: int) -> bool:
        kind = type(value)
        if kind.__name__ == "_lru_cache_wrapper":
            cached = Change(lambda: value.cache_info().currsize, value.cache_clear)
            self._keep(f"{name}.cache_info()", cached)
        if kind in PLAIN or issubclass(kind, types.ModuleType):
            return depth == 1
        if str(kind.__module__).partition(".")[0] in _RUNNERS or name.endswith("__builtins__"):
            return False
        is_a_collection = issubclass(kind, (dict, *SEQUENCES))
        return (
            is_a_collection or bool(kind.__dictoffset__ or slots_of(kind)) or issubclass(kind, type)
        )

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
            for name in (name for name in names if name not in self.files):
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
            self.files.add(name)
            if name not in self._others:
                then = read()
                self._keep(name, Change(read, undo))


def _folder() -> str | None:
    """None if the working folder has been deleted."""
    with suppress(OSError):
        return str(Path.cwd())
    return None
