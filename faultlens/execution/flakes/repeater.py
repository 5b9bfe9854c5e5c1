"""Makes trials of one test on one version, in forks where the runner can and else in fresh runs."""

import dataclasses
import time
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from faultlens.execution.clone import Version
from faultlens.execution.flakes import toolchains
from faultlens.execution.flakes.provocation import PROVOKE, SWEEP, Trial, Trials, Uses
from faultlens.execution.results import RunResult, Scope

if TYPE_CHECKING:
    from faultlens.execution.executor import TestExecutor

Tried = tuple[Trial, RunResult]


class Repeater:
    def __init__(self, executor: "TestExecutor", version: Version, test: str) -> None:
        self._executor = executor.with_env({PROVOKE: None, SWEEP: None})
        self._version, self._test = version, test
        # Turned off for a test that fails on the files that it left itself.
        self.may_fork = True
        self._started: dict[object, Iterator[RunResult]] = {}

    def under(self, trial: Trial) -> "TestExecutor":
        return self._executor.with_env(trial.variables(self._test))

    def runs(self, trial: Trial) -> Iterator[RunResult]:
        """Each in a fresh process and a clean clone. Those already made come first."""
        return self.under(trial).runs(self._version, self._selection([trial]))

    @cached_property
    def can_provoke(self) -> bool:
        return next(self.runs(Trial())).can_provoke

    @cached_property
    def heeded(self) -> tuple[str, ...]:
        """The words that a runner other than Python's heeds."""
        return toolchains.heeded(next(self.runs(Trial())).runtime)

    @cached_property
    def uses(self) -> Uses:
        return self.uses_under(Trial())

    def lines_that_draw(self, trial: Trial) -> list[str]:
        """By their text, for a runner that cannot note it."""
        executor, version = self.under(trial), self._version
        result = executor.run(version, self._selection([]), trace=True).results.get(self._test)
        tree = executor.clone.tree(version.tree)
        return [
            f"{path}:{number}"
            for path, ran in (result.lines.items() if result else ())
            for number, text in enumerate(tree.lines(path), 1)
            if number in ran and toolchains.DRAWS.search(text)
        ]

    def uses_under(self, trial: Trial, word: str = "watch") -> Uses:
        suite = next(self.runs(trial.plus(**{word: ""}))) if self.can_provoke else None
        result = suite and suite.results.get(self._test)
        return (result and result.uses) or Uses.of({})

    @cached_property
    def duration_s(self) -> float:
        result = next(self.runs(Trial())).results.get(self._test)
        return (result and result.duration_s) or 0

    @property
    def all_tests(self) -> list[str]:
        results = self._executor.run(self._version, None).results
        return [test for test, result in results.items() if result.scope == "test"]

    @cached_property
    def run_s(self) -> float:
        """What a fresh run takes, with the start of the runner."""
        began = time.monotonic()
        self._executor.run_with_full_timeout(self._version, self._selection([]))
        return time.monotonic() - began

    @property
    def forks_seeds(self) -> bool:
        """Whether a seed can be tried in a fork."""
        return self.may_fork and self.can_provoke and not self.uses.draws_on_import

    def quickly(
        self, trials: Sequence[Trial], seconds: float, enough: int, *, until_it_passes: bool = False
    ) -> list[Tried]:
        """As many as there is time for, until `enough` have failed, or passed."""
        if trials and self._can_fork(trials):
            first, limits = trials[0], self._executor.workspace.settings.tests
            words = {word: it for trial in reversed(trials) for word, it in trial.words.items()}
            held_s = max(float(words.get(w, "0").partition(",")[0]) for w in ("delay", "late"))
            limit_s = limits.hang_timeout_s + 20 * self.duration_s + 8 * held_s
            if any(trial.before for trial in trials):
                limit_s = limits.test_timeout_s
            asked = Trials(trials, seconds, limit_s, enough, until_it_passes)
            executor = self.under(dataclasses.replace(first, words=words).plus(forks=""))
            if made := executor.repeat(self._version, self._selection(trials), asked):
                return [(trials[number], suite) for number, suite in sorted(made.items())]
            self.may_fork = False
        tried: list[Tried] = []
        deadline = time.monotonic() + seconds
        for trial in trials:
            if not enough or (tried and time.monotonic() > deadline):
                break
            key = trial.text, tuple(trial.before), trial.hash_seed
            tried.append((trial, suite := next(self._started.setdefault(key, self.runs(trial)))))
            enough -= suite.passes([self._test]) == until_it_passes
        return tried

    def _can_fork(self, trials: Sequence[Trial]) -> bool:
        """What is decided while the process starts is the same in all of its forks."""
        is_one_start = len({trial.hash_seed for trial in trials}) == 1
        has_seeds = len({trial.words.get("random") for trial in trials}) > 1
        if not (self.may_fork and self.can_provoke and is_one_start):
            return False
        return self.forks_seeds if has_seeds else True

    def _selection(self, trials: Sequence[Trial]) -> dict[str, Scope]:
        return dict.fromkeys([*(test for it in trials for test in it.before), self._test], "test")
