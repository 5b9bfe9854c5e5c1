"""Is it a random value? The failure follows the seed, and stays away when one line draws anew."""

import dataclasses
from collections.abc import Iterator

from faultlens.execution.flakes.provocation import Trial
from faultlens.reproduce.flakes.experiments import Experiments, Finding
from faultlens.reproduce.flakes.sampling import Sample
from faultlens.reproduce.test_outcomes import TestOutcome

_SEEDS, _MOST_LINES, _REDRAWS = 3, 12, 6
_SUMMARY = "It fails with some of the random values that are drawn at {line}."


def by_the_seed_of_ci(experiments: Experiments, _: Sample) -> Iterator[Finding]:
    """pytest-randomly seeds each test's generators from the seed that it prints."""
    if (seed := experiments.in_ci.shuffle_seed) and experiments.repeater.can_provoke:
        experiments.say(f"the seed of the evidence, {seed}")
        trial = Trial.of(shuffle=seed)
        others = [Trial.of(shuffle=number) for number in range(1, 1 + 2 * _SEEDS)]
        # The plugin reads its seed once, so a fork cannot have another.
        may_fork, experiments.repeater.may_fork = experiments.repeater.may_fork, False
        is_steady = experiments.failing([trial]) and experiments.always_fails(trial)
        passing = next(filter(experiments.always_passes, others), None) if is_steady else None
        experiments.repeater.may_fork = may_fork
        if passing:
            yield Finding("random", _SUMMARY, _line(experiments, trial), trial, passing)


def by_a_seed(experiments: Experiments, sample: Sample) -> Iterator[Finding]:
    repeater = experiments.repeater
    uses = repeater.uses if sample.failing else None
    if not uses or (repeater.can_provoke and not uses.draws and not uses.draws_on_import):
        return
    experiments.say("seeds")
    failing, passing = (
        [dataclasses.replace(trial, hash_seed=None) for trial in trials[:_SEEDS]]
        for trials in (sample.failing, sample.passing)
    )
    for trial in filter(experiments.always_fails, failing):
        if not (other := next(filter(experiments.always_passes, passing), None)):
            return
        # Seeding less leaves more as it is in any run.
        trial = trial if repeater.can_provoke else trial.without("urandom")
        for word in ("urandom", "random"):
            if len(trial.words) > 1 and experiments.always_fails(trial.without(word)):
                trial = trial.without(word)
        yield Finding("random", _SUMMARY, _line(experiments, trial), trial, other)


def _line(experiments: Experiments, trial: Trial) -> str | None:
    """The last whose other values often make it pass.

    A line that draws anew may use up more or fewer values, and so change those of later lines.
    """
    if not experiments.repeater.can_provoke:
        known = experiments.repeater.lines_that_draw(trial)
        return known[0] if len(known) == 1 else None
    uses = experiments.repeater.uses_under(trial)
    lines = uses.draws[:_MOST_LINES]
    if len(lines) == 1 and not uses.draws_on_import:
        return lines[0]
    seeded = trial if "random" in trial.words else trial.plus(urandom=trial.words.get("urandom", 1))
    trials = [seeded.plus(redraw=line) for line in lines for _ in range(_REDRAWS)]
    passes = [
        each.words["redraw"]
        for each, suite in experiments.repeater.quickly(trials, experiments.left_s, len(trials))
        if experiments.outcome(each, suite) == TestOutcome.PASSED
    ]
    most = max(map(passes.count, passes), default=0)
    curing = [line for line in lines if passes and 2 * passes.count(line) >= most]
    return next(iter(curing[-1:] + uses.draws_on_import), None)
