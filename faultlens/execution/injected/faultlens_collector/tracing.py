"""Records which lines of the project run."""

from __future__ import annotations

import dis
import functools
import os
import sys
import threading
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, Callable

# Tests replace these with mocks.
_normpath, _realpath = os.path.normpath, os.path.realpath


def locator(root: str, files: list[str]) -> Callable[[str], str | None]:
    """Gives a file's path within the repository, if it is one of these."""
    cwd, known = str(Path.cwd()), {f"{root}/{path}": path for path in files}

    @functools.lru_cache(maxsize=None)
    def locate(file: str) -> str | None:
        absolute = _normpath(file if file.startswith("/") else f"{cwd}/{file}")
        text = _as_utf8(absolute)
        if text not in known and text.startswith(root) and "-packages/" not in text:
            # A repository may have a link to one of its own folders.
            text = _as_utf8(_realpath(absolute))
        return known.get(text)

    return locate


def _as_utf8(path: str) -> str:
    """The plan's paths are UTF-8, whatever encoding the locale makes Python assume."""
    return path.encode(errors="surrogateescape").decode(errors="surrogateescape")


class Tracer:
    def __init__(self, locate: Callable[[str], str | None]) -> None:
        self._locate = locate
        self._recording = False
        # By id: code objects compare by value, so twins in two files would be one key.
        self._touched: dict[int, tuple[CodeType, set[int]]] = {}

    def start(self) -> None:
        self._recording = True

    def stop(self) -> None:
        self._recording = False

    def take(self) -> dict[str, list[int]]:
        """The lines run since the last call, by file."""
        touched, self._touched = self._touched, {}
        files: dict[str, set[int]] = {}
        for code, lines in list(touched.values()):
            path = self._locate(code.co_filename)
            if path and lines:
                files.setdefault(path, set()).update(lines)
        return {path: sorted(filter(None, lines)) for path, lines in files.items()}

    def take_visits(self, test_file: str | None = None) -> list[list[Any]]:
        """The order of the lines run since the last call, if this tracer knows it."""
        return []

    def overlook(self, owner: Any, name: str) -> None:
        """Leave out what a function runs: a `__repr__` that prints a failure did not cause it."""
        function = getattr(owner, name, None)
        if function is None:
            return

        @functools.wraps(function)
        def overlooked(*arguments: Any, **keywords: Any) -> Any:
            recording, self._recording = self._recording, False
            try:
                return function(*arguments, **keywords)
            finally:
                self._recording = recording

        setattr(owner, name, overlooked)


class MonitoringTracer(Tracer):
    """The tracer for Python 3.12 and later.

    A line costs one callback per test, however often it runs.
    """

    def __init__(self, locate: Callable[[str], str | None], monitoring: Any, tool: int) -> None:
        super().__init__(locate)
        self._monitoring, self._tool = monitoring, tool
        monitoring.use_tool_id(tool, "faultlens")
        monitoring.register_callback(tool, monitoring.events.PY_START, self._on_first_call)
        monitoring.register_callback(tool, monitoring.events.LINE, self._on_line)
        monitoring.set_events(tool, monitoring.events.PY_START)

    def take(self) -> dict[str, list[int]]:
        # Off and on again re-arms just these. `restart_events` would re-arm all of pytest too.
        for code, _ in list(self._touched.values()):
            self._monitoring.set_local_events(self._tool, code, 0)
            self._monitoring.set_local_events(self._tool, code, self._monitoring.events.LINE)
        return super().take()

    def _on_first_call(self, code: CodeType, _offset: int) -> Any:
        if self._locate(code.co_filename):
            self._monitoring.set_local_events(self._tool, code, self._monitoring.events.LINE)
        return self._monitoring.DISABLE

    def _on_line(self, code: CodeType, line: int) -> Any:
        if not self._recording:
            return None
        self._touched.setdefault(id(code), (code, set()))[1].add(line)
        return self._monitoring.DISABLE


class SetTraceTracer(Tracer):
    """The tracer for older Pythons.

    A function is left alone once all its lines have been seen in this test.
    """

    def __init__(self, locate: Callable[[str], str | None]) -> None:
        super().__init__(locate)
        self._followers: dict[int, Any] = {}
        # With the code itself, so that its id is not given to another.
        self._lines: dict[int, tuple[CodeType, frozenset[int]]] = {}

    def start(self) -> None:
        super().start()
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def stop(self) -> None:
        sys.settrace(None)
        super().stop()

    def take(self) -> dict[str, list[int]]:
        self._followers = {}
        return super().take()

    def _on_call(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        code = frame.f_code
        if not self._locate(code.co_filename) or not self._recording:
            return None
        try:
            return self._followers[id(code)]
        except KeyError:
            return self._followers.setdefault(id(code), self._follower(code))

    def _follower(self, code: CodeType) -> Any:
        seen = self._touched.setdefault(id(code), (code, set()))[1]
        lines = self._lines_of(code)

        def follow(frame: FrameType, event: str, _argument: Any) -> Any:
            line = frame.f_lineno
            if line not in seen and event == "line":
                seen.add(line)
                if lines <= seen:
                    frame.f_trace_lines = False
                    self._followers[id(code)] = None
            return follow

        return follow

    def _lines_of(self, code: CodeType) -> frozenset[int]:
        if id(code) not in self._lines:
            lines = frozenset(line for _, line in dis.findlinestarts(code))
            self._lines[id(code)] = code, lines - {code.co_firstlineno} or lines
        return self._lines[id(code)][1]


def best_tracer(locate: Callable[[str], str | None]) -> Tracer:
    monitoring = getattr(sys, "monitoring", None)
    # The ids 0, 1, 2 and 5 are reserved for debuggers, coverage tools, profilers and optimizers.
    free = [tool for tool in (3, 4) if monitoring and monitoring.get_tool(tool) is None]
    return MonitoringTracer(locate, monitoring, free[0]) if free else SetTraceTracer(locate)
