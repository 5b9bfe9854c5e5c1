"""Counts for a test the lines that run in the Python processes that it starts or forks.

A child writes each line down as it first runs, so that none is lost when it is killed or leaves
through `os._exit`. Each test has a file for that, named in a variable that its children inherit.
"""

from __future__ import annotations

import functools
import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

LINES = "FAULTLENS_LINES"
# Tests replace these with mocks.
_open, _read, _write, _close = os.open, os.read, os.write, os.close
_environ, _getpid = os.environ, os.getpid
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND
# `inspect.CO_OPTIMIZED`. That module is slow to import.
_FUNCTION = 1
_INJECTED = str(Path(__file__).parent.parent)


class Children:
    """The test runner's side."""

    def __init__(self, journal: str, root: str) -> None:
        self._file = f"{journal}/children/{_getpid()}"
        self._root, self._tests, self._pid = root, 0, _getpid()
        Path(self._file).parent.mkdir(exist_ok=True)
        os.register_at_fork(after_in_child=self._on_fork)
        self._follow_own_environments()

    def begin(self) -> None:
        self._tests += 1
        _environ[LINES] = self._order

    def take(self) -> list[tuple[str, int]]:
        """The files and lines that the children of this test have run so far."""
        content = b""
        with suppress(OSError):
            file = _open(f"{self._file}-{self._tests}", os.O_RDONLY)
            content = b"".join(iter(lambda: _read(file, 1 << 20), b""))
            _close(file)
        places = (line.partition(b" ") for line in content.split(b"\n")[:-1])
        return [(os.fsdecode(path), int(line)) for line, _, path in places if line.isdigit()]

    def _follow_own_environments(self) -> None:
        """A test that gives Python its own variables would otherwise leave ours out."""
        import subprocess

        start = subprocess.Popen.__init__

        @functools.wraps(start)
        def started(process: Any, args: Any, *more: Any, **options: Any) -> None:
            env, program = options.get("env"), args[:1] if isinstance(args, (list, tuple)) else ()
            is_python = list(program) == [sys.executable]
            if env is not None and self._tests and (is_python or LINES in env):
                path = str(env.get("PYTHONPATH", ""))
                if _INJECTED not in path:
                    path = os.pathsep.join(filter(None, [_INJECTED, path]))
                options["env"] = {**env, "PYTHONPATH": path, LINES: self._order}
            start(process, args, *more, **options)

        subprocess.Popen.__init__ = started  # type: ignore[method-assign, assignment]

    @property
    def _order(self) -> str:
        return f"{self._file}-{self._tests}\n{self._root}"

    def _on_fork(self) -> None:
        # A further fork inherits the tracer of this one.
        if self._pid == os.getppid() and self._tests:
            record(self._order)


def record(order: str) -> None:
    """Traces this process from now on. `order` is the value of the variable."""
    destination, _, root = order.partition("\n")
    # By the name that code has for its file: the path and the lines seen, if it is the project's.
    files: dict[str, tuple[bytes, set[int]] | None] = {}
    start = ""
    with suppress(OSError):
        start = str(Path.cwd())

    def on_line(frame: FrameType, event: str, _argument: Any) -> Any:
        known = files[frame.f_code.co_filename]
        if event == "line" and known and frame.f_lineno not in known[1]:
            known[1].add(frame.f_lineno)
            # Not kept open, since the program may close or count its descriptors.
            try:
                file = _open(destination, _APPEND, 0o644)
                _write(file, b"%d %s\n" % (frame.f_lineno or 0, known[0]))
                _close(file)
            except OSError:
                pass
        return on_line

    def on_call(frame: FrameType, _event: str, _argument: Any) -> Any:
        name = frame.f_code.co_filename
        if name not in files:
            path = name if name.startswith("/") else f"{start}/{name}"
            is_ours = path.startswith(f"{root}/") and "/site-packages/" not in path
            is_ours = is_ours and not name.startswith("<")
            files[name] = (path.encode(errors="surrogateescape"), set()) if is_ours else None
        # What merely defines a module or a class is the same for every test.
        is_work = frame.f_code.co_flags & _FUNCTION or frame.f_globals.get("__name__") == "__main__"
        return on_line if files[name] and is_work else None

    threading.settrace(on_call)
    sys.settrace(on_call)
