"""Takes control of one source of chance in a test, so that a flaky one fails on demand.

FAULTLENS_PROVOKE holds the provocation: words such as `random=17`, which
`faultlens.execution.flakes.provocation` describes. It works with a plan or without one, so the
command that a report shows is the one that was measured.
"""

from __future__ import annotations

import functools
import importlib
import os
import shlex
import sys
from types import FrameType
from typing import Any, Callable

PROVOKE = "FAULTLENS_PROVOKE"
# The modules that heed each word. A module's hooks go in before the project is imported.
_SOURCES = {
    "draws": ("random", "urandom", "shuffle", "forks", "watch"),
    "clock": ("cross", "beside", "stall", "clock", "watch"),
    "listings": ("listing", "watch"),
    "delays": ("delay", "late", "watch"),
    "ports": ("port", "watch"),
    "state": ("changes", "undo"),
}
_MOST_NOTES = 200

current: Provocation | None = None


class Source:
    """One thing that can differ between runs. Making it puts its hooks in."""

    def __init__(self, provocation: Provocation) -> None:
        self.provocation = provocation

    def before_any_test(self) -> None:
        """Called before each test, whether it is the provoked one or not."""

    def begin(self) -> None:
        """The provoked test is about to be set up."""

    def end(self) -> None:
        """It has been torn down."""


class Hook:
    """Stands in for a built-in function. Like that, it is no method of a class that keeps it."""

    def __init__(self, function: Callable[..., Any], original: Any) -> None:
        functools.update_wrapper(self, original)
        self._function = function

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._function(*arguments, **keywords)

    def __reduce__(self) -> Any:
        return str(vars(self)["__name__"])


class Provocation:
    def __init__(self, text: str) -> None:
        self.words = _parse(text)
        self.root = os.environ["FAULTLENS_PROJECT"].rstrip("/") + "/"
        self._test = os.environ.get("FAULTLENS_FLAKY_TEST", "*")
        self.path_of = functools.lru_cache(maxsize=None)(self._path_of)
        self.is_on = False
        # What the test was seen to use, by kind.
        self.notes: dict[str, list[Any]] = {}
        self.sources: dict[str, Source] = {
            name: getattr(importlib.import_module(f"{__name__}.{name}"), name.capitalize())(self)
            for name, words in _SOURCES.items()
            if self.words.keys() & words
        }

    def vary(self, text: str) -> None:
        """For a fork. Only words whose hooks are in place have an effect."""
        self.words = _parse(text)

    def is_for(self, test: str) -> bool:
        return test.startswith(self._test[:-1]) if self._test.endswith("*") else test == self._test

    def begin(self, test: str) -> None:
        # Every process that the test starts would draw the same numbers.
        os.environ.pop(PROVOKE, None)
        for source in self.sources.values():
            source.before_any_test()
        if self.is_for(test):
            self.notes = {}
            for source in self.sources.values():
                source.begin()
            self.is_on = True

    def end(self) -> None:
        if self.is_on:
            self.is_on = False
            for source in self.sources.values():
                source.end()

    def values(self, word: str, count: int) -> list[str]:
        """A word's values, or none. A line comes last, since its path may hold commas."""
        return self.words[word].split(",", count - 1) if word in self.words else []

    def note(self, kind: str, what: Any) -> None:
        notes = self.notes.setdefault(kind, [])
        if len(notes) < _MOST_NOTES and what not in notes:
            notes.append(what)

    def frame(self) -> FrameType | None:
        """The innermost frame of the project's own code."""
        frame: FrameType | None = sys._getframe(1)
        while frame and not self.path_of(frame.f_code.co_filename):
            frame = frame.f_back
        return frame

    def line(self, frame: FrameType | None = None) -> str | None:
        """As `path:number`."""
        frame = frame or self.frame()
        return frame and f"{self.path_of(frame.f_code.co_filename)}:{frame.f_lineno}"

    def _path_of(self, file: str) -> str | None:
        if file.startswith("<") or "-packages/" in file or "/faultlens_collector/" in file:
            return None
        file = os.path.realpath(file)
        is_ours = file.startswith(self.root) and file.endswith(".py") and "/lib/python" not in file
        return file[len(self.root) :] if is_ours else None


def start() -> None:
    global current
    current = Provocation(os.environ[PROVOKE])
    importlib.import_module(f"{__name__}.unittest_hook").install(current)


def _parse(text: str) -> dict[str, str]:
    return dict(word.partition("=")[::2] for word in shlex.split(text))
