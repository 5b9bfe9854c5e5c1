"""Tries a flaky test under the other provocations of a kind, where it passes under the known one.

A seed, a line or a polluter is only known to bring the failure on the code that it was found on. On
another commit, or with a patch, a pass under it may be luck, and would blame or verify wrongly.
"""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Self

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


@dataclass(frozen=True)
class Sweep:
    test: str
    # How many it takes to be sure, where seeds are the kind.
    seeds: int = 0
    polluters: Sequence[str] = ()
    # A bisection asks where this failure began, and a gate whether any like it is left.
    is_for_a_patch: bool = False
    # As many seeds as there is time for, which a patch gets.
    most_seeds: int = 0

    @classmethod
    def in_effect(cls, variables: Mapping[str, str]) -> Self:
        return cls(**json.loads(variables[SWEEP]))

    def for_a_patch(self) -> Self:
        return replace(self, is_for_a_patch=True, seeds=max(self.seeds, self.most_seeds))

    def seeds_in(self, runs: int) -> int:
        return self.seeds + (runs - 1) * (self.seeds // _LATER)

    @property
    def variables(self) -> dict[str, str]:
        return {SWEEP: json.dumps(asdict(self))}


class Sweeps:
    """The sweeps of one executor."""

    def __init__(self) -> None:
        self._made: Counter[object] = Counter()
        self._failing: dict[object, Trial] = {}

    def after(self, executor: "TestExecutor", version: Version, suite: RunResult) -> RunResult:
        """The run, with a failure in place of the flaky test's pass if there is one to be had."""
        sweep = Sweep.in_effect(executor.pinned)
        if not suite.passes([sweep.test]):
            return suite
        key, repeater = (version, executor.pinned[SWEEP]), Repeater(executor, version, sweep.test)
        known, turn = Trial.in_effect(executor.pinned), self._made[key]
        self._made[key] += 1
        if sweep.polluters:
            known = replace(known, before=sweep.polluters)
            if failure := _failure(next(repeater.runs(known)), sweep.test):
                return _with(suite, failure)
        trials = _trials(sweep, known, repeater, turn)
        trials = trials[turn % _LATER :: _LATER] if turn else trials
        trials[:0] = [self._failing[key]] if key in self._failing else []
        while trials:
            tried = repeater.quickly(trials, math.inf, 1)
            (trial, last), trials = tried[-1], trials[len(tried) :]
            if not last.passes([sweep.test]):
                # A fork finds the files that the one before it left, so a fresh run must agree.
                last = next(repeater.runs(trial)) if repeater.may_fork else last
                if failure := _failure(last, sweep.test):
                    self._failing[key] = trial
                    return _with(suite, failure)
                trials[:0], repeater.may_fork = [trial] * repeater.may_fork, False
        return suite


def _trials(sweep: Sweep, known: Trial, repeater: Repeater, turn: int) -> list[Trial]:
    if sweep.seeds:
        start = _FIRST_SEED + turn * sweep.seeds
        make = variations.seeds if known.words else variations.hash_seeds
        return list(make(range(start, start + sweep.seeds)))
    if not sweep.polluters:
        return variations.like(known, repeater.uses, and_stronger=sweep.is_for_a_patch)
    is_there = next(repeater.runs(known)).results.keys() >= set(sweep.polluters)
    if turn or (is_there and not sweep.is_for_a_patch):
        return []
    # The polluter may have had another name, and a patch may leave another that does the same.
    others = [test for test in repeater.all_tests if test != sweep.test]
    if not repeater.can_provoke:
        return [replace(known, before=others)]
    return [Trial({"order": "given"}, [test]) for test in others]


def _failure(suite: RunResult, test: str) -> TestResult | None:
    result = suite.results.get(test)
    return result if result and result.failed else None


def _with(suite: RunResult, failure: TestResult) -> RunResult:
    return replace(suite, results={**suite.results, failure.test: failure})
