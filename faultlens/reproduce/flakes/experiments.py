"""Trials of a flaky test within a budget, and the standard that a cause must meet."""

import dataclasses
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

from faultlens.cases.context import Context
from faultlens.cases.flake import Cause, Rate
from faultlens.cases.reproduction import Target
from faultlens.execution.executor import TestExecutor
from faultlens.execution.flakes.provocation import Trial
from faultlens.execution.flakes.repeater import Repeater, Tried
from faultlens.execution.results import RunResult, TestResult
from faultlens.reproduce.flakes.in_ci import InCi
from faultlens.reproduce.flakes.numbers import LEAST_VALUES, Numbers
from faultlens.reproduce.targets import (
    as_printed,
    as_seen_here,
    has_the_words_of,
    is_one_more_wording,
)
from faultlens.reproduce.test_outcomes import TestOutcome, outcome_of

# A forced failure may stay away once in so many runs.
ONE_MISS_IN = 20
# So many runs in a row must agree before a provocation is looked at further.
_STEADY, _MOST_STEADY = 5, 100
# How likely it may be that they agree by chance.
_BY_CHANCE = 0.001


@dataclass(frozen=True)
class Finding:
    cause: Cause
    # One sentence. `{line}` stands for the line.
    summary: str
    # As `path:number`.
    line: str | None
    trial: Trial
    # The nearest way of running it under which it passes.
    passing: Trial = field(default_factory=Trial)
    state: Sequence[str] = ()


class Experiments:
    def __init__(self, ctx: Context, executor: TestExecutor, target: Target, in_ci: InCi) -> None:
        self._ctx, self._executor = ctx, executor
        self.target, self.in_ci = target, in_ci
        self.settings = ctx.settings.flakes
        self.repeater = Repeater(executor, executor.head, target.test)
        self.renew_budget()
        # Of the runs that were not provoked.
        self.rate = Rate()
        self.failed_after_s = in_ci.failed_after_s
        self.trials = 0
        # What was said by failures at the reported statement that lack the reported values.
        self.unlike: set[str] = set()
        self._other_wordings: set[str] = set()
        self.numbers = Numbers(in_ci.summary)

    def renew_budget(self) -> None:
        self._deadline = time.monotonic() + self.settings.budget_s

    @property
    def left_s(self) -> float:
        return self._deadline - time.monotonic()

    @property
    def has_failed(self) -> bool:
        """Whether it failed by itself, here or in CI. Only then is there a failure to match."""
        return not self.target.signature.is_blank or bool(self.rate.failures)

    def say(self, what: str) -> None:
        self._ctx.progress.doing(f"Provoking it: {what}")

    def accept_if_failing(self, plain: Sequence[RunResult]) -> None:
        """A failure that all of these plain runs have is the one to explain, with any numbers."""
        outcomes = {outcome_of(suite, self._as_seen_in(suite)) for suite in plain}
        self.numbers.may_be_any |= outcomes == {TestOutcome.FAILED}

    def count(self, tried: Sequence[Tried]) -> list[TestOutcome]:
        """Adds runs that nothing but a seed provoked to the rate."""
        outcomes = self.outcomes(tried, is_natural=True)
        for (_, suite), outcome in zip(tried, outcomes, strict=True):
            has_failed = outcome == TestOutcome.FAILED
            if has_failed:
                took_s = suite.results[self.target.test].duration_s or 0
                self.failed_after_s = max(self.failed_after_s, took_s)
            if outcome != TestOutcome.NOT_RUN:
                failures = self.rate.failures + has_failed
                self.rate = Rate(failures=failures, runs=self.rate.runs + 1)
        return outcomes

    def outcome(self, trial: Trial, suite: RunResult, *, is_natural: bool = False) -> TestOutcome:
        """With no failure to match yet, any will do. The first natural one sets the signature."""
        target = self._as_seen_in(suite)
        outcome = outcome_of(suite, target)
        if outcome == TestOutcome.FAILED and self._has_other_values(trial, suite):
            return TestOutcome.FAILED_OTHERWISE
        if is_natural or not self.target.signature.is_blank:
            self.target = target
        if outcome == TestOutcome.FAILED_OTHERWISE and self._is_only_worded_anew(suite):
            return TestOutcome.FAILED
        return outcome

    def outcomes(self, tried: Sequence[Tried], *, is_natural: bool = False) -> list[TestOutcome]:
        """Failures are judged twice, since a later one shows how the earlier ones' values vary."""
        first = [self.outcome(*each, is_natural=is_natural) for each in tried]
        return [
            it if it == TestOutcome.PASSED else self.outcome(*each, is_natural=is_natural)
            for each, it in zip(tried, first, strict=True)
        ]

    def outcome_under(self, trial: Trial) -> TestOutcome:
        """In a fresh process. It takes several failures to tell which of their values vary."""
        for suite in islice(self.repeater.runs(trial), LEAST_VALUES):
            if (outcome := self.outcome(trial, suite)) != TestOutcome.FAILED_OTHERWISE:
                break
        return outcome

    def tried(self, trials: Sequence[Trial], enough: int, seconds: float = math.inf) -> list[Tried]:
        tried = self.repeater.quickly(trials, min(seconds, max(self.left_s, 0)), enough)
        self.trials += len(tried)
        judged = zip(tried, self.outcomes(tried), strict=True)
        unlike = [trial for (trial, _), it in judged if it == TestOutcome.FAILED_OTHERWISE]
        if unlike and self.unlike:
            again = unlike[:1] * (LEAST_VALUES - 1)
            self.outcomes(self.repeater.quickly(again, math.inf, len(again)))
        return tried

    def failing(self, trials: Sequence[Trial], enough: int = 0) -> list[Trial]:
        """Those under which it failed once. `enough` ends the search early."""
        tried = self.tried(trials, enough or len(trials)) if self.left_s > 0 else []
        return [trial for trial, suite in tried if self.outcome(trial, suite) == TestOutcome.FAILED]

    def always_fails(self, trial: Trial) -> bool:
        """So often in a row that its own rate would not explain it."""
        return self._always(trial, TestOutcome.FAILED, self.rate.interval[1])

    def always_passes(self, trial: Trial) -> bool:
        return self._always(trial, TestOutcome.PASSED, 0)

    def forced(self, trial: Trial) -> Rate | None:
        """Its failures in fresh processes, unless too many runs lack the failure."""
        runs, failures, misses = self._ctx.settings.repeats.passes, 0, 0
        target = self.target
        for suite in islice(self.repeater.runs(trial), runs):
            self.say(f"making sure, {failures + misses + 1} of {runs}")
            has_failed = self.outcome(trial, suite, is_natural=True) == TestOutcome.FAILED
            failures, misses = failures + has_failed, misses + (not has_failed)
            if misses > runs // ONE_MISS_IN:
                self.target = target
                return None
        return Rate(failures=failures, runs=runs)

    def _always(self, trial: Trial, wanted: TestOutcome, chance: float) -> bool:
        needed = math.log(_BY_CHANCE, min(chance, 0.999)) if chance else 0
        times = min(max(_STEADY, math.ceil(needed)), _MOST_STEADY)
        until_it_passes = wanted == TestOutcome.FAILED
        tried = self.repeater.quickly([trial] * times, math.inf, 1, until_it_passes=until_it_passes)
        return len(tried) == times and set(self.outcomes(tried)) == {wanted}

    def _as_seen_in(self, suite: RunResult) -> Target:
        return as_seen_here(self.target, suite, self._executor, self._ctx.store.redactor)

    def _has_other_values(self, trial: Trial, suite: RunResult) -> bool:
        """One statement can fail for many causes, and a search would find any of them."""
        result, reported = suite.results[self.target.test], self.in_ci.message
        if not reported or not (seen := result.signature):
            return False
        if has_the_words_of(reported, seen.message) or has_the_words_of(
            reported, as_printed(result, self._executor, self._ctx.store.redactor).message
        ):
            if differ := self.numbers.differ_in(result.said, trial):
                self.unlike.add(result.said)
            return differ
        return seen.is_assertion and not self._is_one_more_wording(reported, result)

    def _is_one_more_wording(self, reported: str, result: TestResult) -> bool:
        self.unlike.add(result.said)
        self._other_wordings.add(result.signature.message if result.signature else "")
        return is_one_more_wording(reported, self._other_wordings)

    def _is_only_worded_anew(self, suite: RunResult) -> bool:
        """The same error from the same statement, whose message is seen to differ between runs."""
        result = suite.results[self.target.test]
        loose = dataclasses.replace(self.target.signature, message_varies=True)
        if not result.signature or not loose.matches(result.signature):
            return False
        if is_alike := self._is_one_more_wording(loose.message, result):
            self.target = self.target.model_copy(update={"signature": loose})
        return is_alike
