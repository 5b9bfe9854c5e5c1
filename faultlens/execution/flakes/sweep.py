"""Tries a flaky test under the other provocations of a kind, where it passes under the known one.

A seed or a line is only known to bring the failure on the code that it was found on. On another
commit, or with a patch, a pass under it may be luck, and would blame or verify wrongly.
"""

import math
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

from faultlens.execution.clone import Version
from faultlens.execution.flakes import variations
from faultlens.execution.flakes.provocation import SWEEP, Trial
from faultlens.execution.flakes.repeater import Repeater
from faultlens.execution.results import RunResult, TestResult

if TYPE_CHECKING:
    from faultlens.execution.executor import TestExecutor

# The first run on a version tries them all. Each later one tries this share, and other seeds.
_LATER = 5
# Clear of the seeds that the search has used.
_FIRST_SEED = 10_000


class Sweeps:
    """The sweeps of one executor."""

    def __init__(self) -> None:
        self._made: Counter[object] = Counter()
        self._failing: dict[object, Trial] = {}

    def after(self, executor: "TestExecutor", version: Version, suite: RunResult) -> RunResult:
        """The run, with a failure in place of the flaky test's pass if there is one to be had."""
        seeds, _, test = executor.pinned[SWEEP].partition(" ")
        failure = suite.passes([test]) and self._failure(executor, version, test, int(seeds))
        return replace(suite, results={**suite.results, test: failure}) if failure else suite

    def _failure(
        self, executor: "TestExecutor", version: Version, test: str, count: int
    ) -> TestResult | None:
        key, known = (version, test), Trial.in_effect(executor.pinned)
        repeater, turn = Repeater(executor, version, test), self._made[key]
        self._made[key] += 1
        if count:
            numbers = range(_FIRST_SEED + turn * count, _FIRST_SEED + (turn + 1) * count)
            trials = list((variations.seeds if known.words else variations.hash_seeds)(numbers))
        else:
            trials = variations.like(known, repeater.uses)
        trials = trials[turn % _LATER :: _LATER] if turn else trials
        trials[:0] = [self._failing[key]] if key in self._failing else []
        for trial, suite in repeater.quickly(trials, math.inf, 1):
            if not suite.passes([test]):
                # A fork finds the files that the one before it left, so a fresh run must agree.
                again = next(repeater.runs(trial)).results.get(test)
                if again and again.failed:
                    self._failing[key] = trial
                    return again
                repeater.may_fork = False
                fresh = (run for _, run in repeater.quickly(trials, math.inf, 1))
                return next((r.results.get(test) for r in fresh if not r.passes([test])), None)
        return None
