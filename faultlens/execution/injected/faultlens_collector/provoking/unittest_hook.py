"""Tells the provocation where each of unittest's tests begins and ends."""

from __future__ import annotations

import copy
import unittest
from typing import Any

from faultlens_collector.provoking import Provocation
from faultlens_collector.provoking.again import run_first, start_twice

# pytest runs these classes too, and has hooks of its own.
is_pytests = False


def install(provocation: Provocation) -> None:
    original, program = unittest.TestCase.run, unittest.TestProgram.__init__

    def start(*arguments: Any, **keywords: Any) -> None:
        start_twice(provocation)
        program(*arguments, **keywords)

    def run(test: unittest.TestCase, result: Any = None) -> Any:
        if is_pytests or provocation.is_on:
            return original(test, result)
        run_first(provocation, test.id(), lambda: original(copy.copy(test), unittest.TestResult()))
        provocation.begin(test.id())
        try:
            return original(test, result)
        finally:
            provocation.end()

    unittest.TestCase.run = run  # type: ignore[method-assign, assignment]
    unittest.TestProgram.__init__ = start  # type: ignore[method-assign]
