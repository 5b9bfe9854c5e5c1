"""Tries many edits in one start of the runner. It only filters: no verdict rests on it."""

from __future__ import annotations

import threading
import time
import warnings
from collections.abc import Callable
from typing import Any

from faultlens_collector.forking import Forks, TimeLimit
from faultlens_collector.observer import Observer
from faultlens_collector.swapping import EditableModule, live_functions

# Most edits that loop for ever do so in the first test, whose limit is therefore tight.
_FIRST_S, _LATER_S, _OTHER_S = 0.04, 1.5, 0.3


def screen(observer: Observer, tests: dict[str, Callable[[], object]]) -> None:
    """Tries the plan's edits, unless a forked run would not be like an ordinary one."""
    options = observer.plan["screen"]
    # A fork has none of its parent's other threads.
    if options["targets"][0] in tests and threading.active_count() == 1:
        _Screen(observer, tests).run()


class _Screen:
    def __init__(self, observer: Observer, tests: dict[str, Callable[[], object]]) -> None:
        self._observer, self._tests, self._options = observer, tests, observer.plan["screen"]
        self._functions = live_functions(observer.locate)
        self._forks = Forks(observer, tests)
        self._sources: dict[str, EditableModule] = {}
        # Of the tests that some edit failed, whether they pass without any.
        self._is_sound: dict[str, bool] = {}
        # What the first failing test takes without an edit.
        self._cpu_s = self._wall_s = 0.0

    def run(self) -> None:
        options = self._options
        if not options["hangs"] and not self._calibrate():
            return
        deadline, left = time.monotonic() + options["seconds"], len(options["edits"])
        for index, edit in enumerate(options["edits"]):
            if not left or (index and time.monotonic() > deadline):
                return
            left -= 1
            found = self._judge(edit)
            self._observer.emit("screened", **found)
            if found["outcome"] == "survived" and not found["still_failing"]:
                left = min(left, options["rivals"])
                deadline = min(deadline, time.monotonic() + options["rivals_s"])

    def _calibrate(self) -> bool:
        started, longest = time.monotonic(), self._observer.plan["timeout"]
        [ran] = self._forks.run([(self._options["targets"][0], TimeLimit(longest, longest))])
        self._cpu_s, self._wall_s = ran.cpu_s or 0, time.monotonic() - started
        return not ran.passed and ran.cpu_s is not None

    def _limit(self, floor_s: float) -> TimeLimit:
        longest = self._observer.plan["timeout"]
        cpu_s = self._options["patience"] * floor_s + 3 * self._cpu_s
        return TimeLimit(min(cpu_s, longest), min(1.5 + 8 * cpu_s + 3 * self._wall_s, longest))

    def _judge(self, edit: dict[str, Any]) -> dict[str, Any]:
        path, splice = edit["path"], (edit["start"], edit["end"], edit["text"].encode())
        try:
            if path not in self._sources:
                file = f"{self._observer.plan['root']}/{path}"
                self._sources[path] = EditableModule(file, self._functions.get(path, []))
            source = self._sources[path]
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                swaps = source.replacements(*splice)
        except SyntaxError:
            return {"outcome": "invalid"}
        except (LookupError, OSError, ValueError):
            return {"outcome": "unsure"}

        def run(tests: list[tuple[str, TimeLimit]]) -> Any:
            with source.edited(*splice):
                return self._forks.run(tests, swaps)

        first, *rest = self._known(self._options["targets"])
        later = self._limit(_LATER_S)
        results = run([(first, self._limit(_FIRST_S)), *((test, later) for test in rest)])
        fixed = sum(ran.passed for ran in results)
        if not results[-1].passed:
            return {"outcome": "slow" if results[-1].cpu_s is None else "failed", "fixed": fixed}
        passing, failing = map(self._known, self._options["covering"][edit["covering"]])
        kept = self._kept(passing, run)
        if kept is None:
            return {"outcome": "broke", "fixed": fixed}
        also = sum(run([(test, self._limit(_OTHER_S))])[0].passed for test in failing)
        counts = {"kept": kept, "also_fixed": also, "still_failing": len(failing) - also}
        return {"outcome": "survived", "fixed": fixed, **counts}

    def _kept(self, tests: list[str], run: Callable[[Any], Any]) -> int | None:
        """How many still pass. None if the edit breaks one."""
        limit, kept = self._limit(_LATER_S), 0
        # One that has caught an edit is likely to catch the next.
        left = sorted(
            (test for test in tests if self._is_sound.get(test, True)),
            key=lambda test: test not in self._is_sound,
        )
        while left:
            results = run([(test, limit) for test in left])
            kept += sum(ran.passed for ran in results)
            last, left = left[len(results) - 1], left[len(results) :]
            if not results[-1].passed:
                if last not in self._is_sound:
                    self._is_sound[last] = self._forks.run([(last, limit)])[0].passed
                if self._is_sound[last]:
                    return None
        return kept

    def _known(self, tests: list[str]) -> list[str]:
        return [test for test in tests if test in self._tests]
