"""Cheap reruns with nothing provoked, each with a seed that is known."""

import dataclasses
import math
import time
from dataclasses import dataclass, field
from itertools import islice

from more_itertools import map_reduce

from faultlens.cases.flake import Rate
from faultlens.execution.flakes import variations
from faultlens.execution.flakes.provocation import HASH_SEED, Trial
from faultlens.execution.flakes.repeater import Tried
from faultlens.reproduce.flakes.experiments import Experiments
from faultlens.reproduce.flakes.numbers import LEAST_VALUES
from faultlens.reproduce.test_outcomes import TestOutcome

# With so many failures the rate is known to within a factor of about two.
ENOUGH_FAILURES = 10
# Forks of one process share its hash seed.
_FORKS_A_PROCESS = 50
_BY_CHANCE, _MOST_PLAIN = 0.01, 100
# So many times the runs are spent where too few failures show whether their values vary.
_FOR_MORE_VALUES = 5


@dataclass
class Sample:
    failing: list[Trial] = field(default_factory=list)
    passing: list[Trial] = field(default_factory=list)
    # How many failed in another way.
    unlike: int = 0

    def by_process(self, fresh: Rate) -> Rate:
        """The rate where the hash seed decides, so that all forks of a process are one run."""
        failing, passing = ({it.hash_seed for it in each} for each in (self.failing, self.passing))
        runs = fresh.runs + len(failing | passing)
        return Rate(failures=fresh.failures + len(failing), runs=runs)


def sample(experiments: Experiments) -> Sample:
    """Adds to the rate until it is known well enough, or a third of the budget is spent."""
    found, settings = Sample(), experiments.settings
    fresh, target = experiments.rate, experiments.target
    deadline, made, most = time.monotonic() + settings.budget_s / 3, 0, settings.runs
    tried: list[Tried] = []
    while made < most and time.monotonic() < deadline and not _is_enough(found):
        experiments.say(f"rerunning, {made} of {most}")
        numbers = range(made + 1, min(made + _FORKS_A_PROCESS, most) + 1)
        hash_seed = str(made + 1) if is_free(experiments) else None
        trials = [dataclasses.replace(it, hash_seed=hash_seed) for it in variations.seeds(numbers)]
        tried += (more := experiments.tried(trials, ENOUGH_FAILURES, deadline - time.monotonic()))
        made += max(len(more), 1)
        # All are judged again, since a new failure may show that an earlier one's values vary.
        experiments.rate = fresh
        found = _judged(experiments, tried)
        are_too_few = 0 < found.unlike < LEAST_VALUES and not found.failing
        most = settings.runs * (_FOR_MORE_VALUES if are_too_few else 1)
    if not fresh.failures and _is_of_our_own_making(experiments, fresh):
        experiments.rate, experiments.target = fresh, target
        experiments.repeater.may_fork &= bool(found.passing)
    return found


def _is_of_our_own_making(experiments: Experiments, fresh: Rate) -> bool:
    """Whether plain runs all pass for longer than the failures among the cheap ones allow."""
    rate = experiments.rate
    least = Rate(failures=rate.failures, runs=rate.runs - fresh.runs).interval[0]
    needed = math.ceil(math.log(_BY_CHANCE, 1 - least)) if rate.failures else math.inf
    if needed > _MOST_PLAIN:
        return False
    plain = islice(experiments.repeater.runs(Trial()), int(needed))
    return all(experiments.outcome(Trial(), suite) == TestOutcome.PASSED for suite in plain)


def is_free(experiments: Experiments) -> bool:
    """Whether Python draws a hash seed for each process."""
    pinned = experiments.repeater.under(Trial()).pinned
    return experiments.repeater.can_provoke and pinned.get(HASH_SEED, "random") == "random"


def _is_enough(found: Sample) -> bool:
    return len(found.failing) >= ENOUGH_FAILURES and bool(found.passing)


def _judged(experiments: Experiments, tried: list[Tried]) -> Sample:
    judged = zip(experiments.count(tried), tried, strict=True)
    trials = map_reduce(judged, lambda it: it[0], lambda it: it[1][0])
    failing, passing, unlike = (
        trials.get(outcome, [])
        for outcome in (TestOutcome.FAILED, TestOutcome.PASSED, TestOutcome.FAILED_OTHERWISE)
    )
    return Sample(failing, passing, len(unlike))
