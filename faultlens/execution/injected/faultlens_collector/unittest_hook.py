"""Observes whichever runner is the first to run a `unittest.TestSuite`."""

from __future__ import annotations

import re
import sys
import traceback
import unittest
from collections.abc import Iterator
from functools import partial
from typing import Any

from faultlens_collector import provoking
from faultlens_collector.observer import Observer


def install() -> None:
    original = unittest.TestSuite.run

    def run(suite: unittest.TestSuite, result: Any, debug: bool = False) -> Any:
        observer = Observer.claim("unittest")
        if not observer:
            return original(suite, result, debug)
        observer.hide_from_children()
        observer.report_imports()
        _prune(suite, observer)
        result.failfast = False
        _Listener(observer).attach(result)
        if provoking.current and "order" in provoking.current.words:
            places = {test: at for at, test in enumerate(observer.selected)}
            suite = unittest.TestSuite(sorted(_leaves(suite), key=lambda t: places.get(t.id(), -1)))
        if observer.plan["trials"]:
            from faultlens_collector.repeating import repeat

            tests = {_identify(test)[0]: test for test in _leaves(suite)}
            repeat(observer, tests, lambda ids: original(_suite_of(map(tests.get, ids)), result))
            suite = unittest.TestSuite()
        if observer.plan["screen"]:
            from faultlens_collector.screening import screen

            alone = {_identify(test)[0]: unittest.TestSuite([test]) for test in _leaves(suite)}
            screen(observer, {name: partial(original, one, result) for name, one in alone.items()})
            suite = unittest.TestSuite()
        outcome = original(suite, result, debug)
        observer.close()
        return outcome

    unittest.TestSuite.run = run  # type: ignore[method-assign, assignment]


def _suite_of(tests: Any) -> unittest.TestSuite:
    return unittest.TestSuite(tests)


def _prune(suite: Any, observer: Observer) -> None:
    kept = []
    for test in suite:
        if isinstance(test, unittest.BaseTestSuite):
            _prune(test, observer)
            kept.append(test)
        elif observer.wants(_identify(test)[0]):
            kept.append(test)
    suite._tests = kept


def _leaves(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from _leaves(test) if isinstance(test, unittest.BaseTestSuite) else [test]


def _identify(test: Any) -> tuple[str, str]:
    """The id and scope. unittest makes up tests for modules and classes that fail to load."""
    name = str(test.id())
    made_up = re.fullmatch(r"unittest\.loader\._FailedTest\.(.+)|\w+ \((.+)\)", name)
    return (made_up[1] or made_up[2], "file") if made_up else (name, "test")


class _Listener:
    """Hears each call of the runner's own result object, just before that object does."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer
        self._verdict: dict[str, Any] | None = None

    def attach(self, result: Any) -> None:
        listeners = {
            "startTest": self._start,
            "stopTest": self._stop,
            "addSuccess": lambda test: self._note(test, "passed"),
            "addFailure": lambda test, caught: self._note(test, "failed", caught),
            "addError": lambda test, caught: self._note(test, "errored", caught),
            "addSubTest": self._note_subtest,
            "addUnexpectedSuccess": lambda test: self._note(test, "failed"),
        }
        for name, listener in listeners.items():
            if hasattr(result, name):
                setattr(result, name, _both(listener, getattr(result, name)))

    def _start(self, test: Any) -> None:
        self._verdict = {"outcome": "skipped"}
        self._observer.begin(*_identify(test))
        self._observer.resume()

    def _note_subtest(self, test: Any, subtest: Any, caught: Any) -> None:
        self._observer.note_subtest(subtest.id()[len(test.id()) + 1 :], not caught)
        if caught:
            self._note(test, "failed", caught)

    def _note(self, test: Any, outcome: str, caught: Any = None) -> None:
        verdict: dict[str, Any] = {"outcome": outcome}
        if caught and hasattr(test, "_exception"):
            # A module that failed to import: only the text of its traceback is left.
            verdict["details"] = str(caught[1])
        elif caught:
            verdict.update(error=caught[1], details="".join(traceback.format_exception(*caught)))
            verdict["values"] = self._observer.see(caught[1])
        elif outcome == "failed":
            verdict["summary"] = "unexpected success"
        if self._verdict is None:
            # The set-up of a class or module fails outside any test.
            self._observer.begin(*_identify(test))
            self._verdict = verdict
            self._stop(test)
        elif self._verdict["outcome"] not in ("failed", "errored"):
            self._verdict = verdict

    def _stop(self, test: Any) -> None:
        self._observer.pause()
        name, scope = _identify(test)
        examples = getattr(test, "_dt_test", None)
        module = sys.modules.get(type(test).__module__)
        file = examples.filename if examples else getattr(module, "__file__", None)
        verdict, self._verdict = self._verdict or {"outcome": "skipped"}, None
        self._observer.finish(name, scope=scope, file=file, is_doctest=bool(examples), **verdict)


def _both(first: Any, second: Any) -> Any:
    def call(*arguments: Any) -> Any:
        first(*arguments)
        return second(*arguments)

    return call
