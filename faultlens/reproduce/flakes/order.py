"""Finds the tests that make another fail, or that it cannot pass without."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from faultlens.core.ddmin import minimize
from faultlens.core.text import count
from faultlens.execution.flakes.provocation import Trial
from faultlens.execution.results import RunResult
from faultlens.reproduce.flakes.experiments import Experiments
from faultlens.reproduce.test_outcomes import TestOutcome

# All miss a pair's wrong order once in 64 times.
_SEEDS = "123456"


def after(experiments: Experiments, tests: Sequence[str]) -> Trial:
    """A runner that cannot be told the order keeps its own."""
    words = {"order": "given"} if experiments.repeater.can_provoke else {}
    return Trial(words, tuple(tests))


def in_the_order_of(
    experiments: Experiments, whole: RunResult, wanted: TestOutcome, base: Trial | None = None
) -> Trial | None:
    """The least of a run of the suite with which the test comes out as it did there."""
    victim = experiments.target.test
    tests = [t for t, result in whole.results.items() if result.scope == "test" or t == victim]
    at = tests.index(victim)
    # A later test can pollute too, through what its file does on import.
    for enough in (tests[:at], tests[:at] + tests[at + 1 :]):
        if found := least_of(experiments, enough, wanted, base):
            return found
    return None


def as_in_ci(experiments: Experiments, whole: RunResult) -> Iterator[Trial]:
    """The polluters in the order of the evidence's report, and in that of its seed."""
    in_ci, repeater, failed = experiments.in_ci, experiments.repeater, TestOutcome.FAILED
    before = in_ci.tests_before(whole) if repeater.can_provoke else []
    if before != list(whole.results)[: len(before)] or experiments.target.test != _at(
        whole, before
    ):
        experiments.say("the order of the evidence")
        yield from filter(None, [least_of(experiments, before, failed)])
    if seed := in_ci.shuffle_seed:
        yield from filter(None, [_shuffled(experiments, seed, failed)])


def after_any_one(experiments: Experiments, whole: RunResult, wanted: TestOutcome) -> Trial | None:
    """Each other test by itself, since in the suite a third one may undo what it does.

    A runner that cannot be told an order is given a few seeds to shuffle by.
    """
    victim, repeater = experiments.target.test, experiments.repeater
    if victim not in whole.results or not repeater.can_provoke:
        seeds = _SEEDS if victim in whole.results and "shuffle" in repeater.heeded else ()
        shuffled = (
            _shuffled(experiments, seed, wanted) for seed in seeds if experiments.left_s > 0
        )
        return next(filter(None, shuffled), None)
    path = whole.results[victim].path
    others = [r for r in whole.results.values() if r.scope == "test" and r.outcome != "skipped"]
    others.sort(key=lambda result: (result.path != path, (result.duration_s or 0) > 1))
    trials = [after(experiments, [result.test]) for result in others if result.test != victim]
    experiments.say(f"after each of {count(len(trials), 'other test')}")
    is_to_pass = wanted == TestOutcome.PASSED
    while trials and experiments.left_s > 0:
        tried = repeater.quickly(trials, experiments.left_s, 1, until_it_passes=is_to_pass)
        experiments.trials += len(tried)
        (trial, suite), trials = tried[-1], trials[trials.index(tried[-1][0]) + 1 :]
        is_likely = experiments.outcome(trial, suite) in (wanted, TestOutcome.FAILED_OTHERWISE)
        if is_likely and experiments.outcome_under(trial) == wanted:
            return trial
    # It may take several, as when the polluter needs another before it.
    tests = [r.test for r in whole.results.values() if r.scope == "test" and r.test != victim]
    orders = (least_of(experiments, each, wanted) for each in (tests, tests[::-1]))
    return next(filter(None, orders), None)


def _shuffled(experiments: Experiments, seed: str, wanted: TestOutcome) -> Trial | None:
    """By the runner's own way of shuffling, which only Python's can do without afterwards."""
    experiments.say(f"the order of seed {seed}")
    executor = experiments.repeater.under(shuffled := Trial.of(shuffle=seed))
    if experiments.outcome(shuffled, suite := executor.run(executor.head, None)) != wanted:
        return None
    base = None if experiments.repeater.can_provoke else shuffled
    return in_the_order_of(experiments, suite, wanted, base)


def least_of(
    experiments: Experiments, tests: Sequence[str], wanted: TestOutcome, base: Trial | None = None
) -> Trial | None:
    def trial(some: Sequence[str]) -> Trial:
        return replace(base, before=tuple(some)) if base else after(experiments, some)

    def suffices(some: Sequence[str]) -> bool:
        experiments.say(f"looking for the other test, among {len(some)}")
        return experiments.outcome_under(trial(some)) == wanted

    return trial(minimize(tests, suffices)) if tests and suffices(tests) else None


def _at(whole: RunResult, before: Sequence[str]) -> str | None:
    return next(iter(list(whole.results)[len(before) :]), None)
