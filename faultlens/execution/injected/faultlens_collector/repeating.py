"""Runs one test many times in one start of the runner, each in a fork of the loaded process."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Collection
from typing import Any, Callable

from faultlens_collector import provoking
from faultlens_collector.forking import Forks, TimeLimit
from faultlens_collector.observer import Observer
from faultlens_collector.provoking.draws import Draws

_clock, _urandom = time.monotonic, os.urandom
_ballast: list[bytes] = []


def repeat(observer: Observer, tests: Collection[str], run: Callable[[list[str]], object]) -> None:
    """Makes the plan's trials, unless a forked run would not be like an ordinary one."""
    provocation, options = provoking.current, observer.plan["trials"]
    test = next((test for test in tests if provocation and provocation.is_for(test)), None)
    # A fork has none of its parent's other threads.
    if not provocation or not test or threading.active_count() > 1:
        return
    draws = provocation.sources["draws"]
    assert isinstance(draws, Draws)
    restore_seed = draws.kept_across_a_fork()
    deadline, left = _clock() + options["seconds"], options["enough"]
    limit = TimeLimit(observer.plan["timeout"], options["limit_s"] + 2)

    def trial(number: int, words: str, before: list[str]) -> None:
        assert provocation and test
        observer.report_trial(number, test, options["limit_s"])
        provocation.vary(words)
        restore_seed()
        _move_addresses()
        run([*(other for other in before if other in tests), test])

    for number, (words, before) in enumerate(options["each"]):
        if not left or (number and _clock() > deadline):
            return
        forks = Forks(observer, {test: lambda: trial(number, words, before)})  # noqa: B023
        [ran] = forks.run([(test, limit)])
        left -= ran.passed == options["until_it_passes"]


def _move_addresses() -> None:
    """Objects hash by their address, which is new in each process and would not be in a fork."""
    counts: Any = _urandom(32)
    _ballast.extend(
        bytes(16 * size) for size, count in enumerate(counts) for _ in range(count % 16)
    )
