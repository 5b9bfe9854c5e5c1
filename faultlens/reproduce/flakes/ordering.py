"""Is it the order of a set or of a folder's listing, which nothing promises?"""

from collections.abc import Iterator

from faultlens.execution.flakes import variations
from faultlens.execution.flakes.provocation import Trial
from faultlens.reproduce.flakes.experiments import Experiments, Finding
from faultlens.reproduce.flakes.sampling import Sample, is_free
from faultlens.reproduce.test_outcomes import TestOutcome

_SEEDS, _MORE_SEEDS = 3, 300
_OF_A_SET = "It depends on the order of a set, which changes with Python's hash seed."
_OF_A_FOLDER = "It depends on the order in which a folder is listed at {line}."


def by_a_hash_seed(experiments: Experiments, sample: Sample) -> Iterator[Finding]:
    if is_free(experiments):
        known = [experiments.in_ci.hash_seed, *(trial.hash_seed for trial in sample.failing)]
        seeds = list(dict.fromkeys(filter(None, known)))[:_SEEDS]
        yield from _of_sets(experiments, sample, [Trial(hash_seed=seed) for seed in seeds])


def by_a_rare_hash_seed(experiments: Experiments, sample: Sample) -> Iterator[Finding]:
    """Each takes a process, so they are only tried last, and on code that has a set."""
    if is_free(experiments) and experiments.repeater.uses.sets and experiments.has_failed:
        experiments.say("more hash seeds")
        trials = list(variations.hash_seeds(range(1000, 1000 + _MORE_SEEDS)))
        yield from _of_sets(experiments, sample, experiments.failing(trials, 1))


def _of_sets(experiments: Experiments, sample: Sample, trials: list[Trial]) -> Iterator[Finding]:
    for trial in filter(experiments.always_fails, trials):
        seeds = list(dict.fromkeys(each.hash_seed for each in sample.passing))[:_SEEDS]
        others = (Trial(hash_seed=seed) for seed in seeds)
        if passing := next(filter(experiments.always_passes, others), None):
            # The set may be made anywhere, on import too. Where the runs part shows its use.
            yield Finding("unordered", _OF_A_SET, None, trial, passing)


def by_a_listing(experiments: Experiments, _: Sample) -> Iterator[Finding]:
    if not (lines := experiments.repeater.uses.listings):
        return
    experiments.say("the order of listings")
    orders = variations.listings()
    failing = experiments.failing(orders)
    passing = next(
        (it for it in orders if it not in failing and experiments.always_passes(it)), None
    )
    trial = passing and next(filter(experiments.always_fails, failing), None)
    if trial and passing:
        relisted = [trial.plus(relist=(passing.words["listing"], line)) for line in lines]
        tried = zip(lines, experiments.tried(relisted, len(lines)), strict=False)
        curing = (line for line, each in tried if experiments.outcome(*each) == TestOutcome.PASSED)
        yield Finding("unordered", _OF_A_FOLDER, next(curing, None), trial, passing)
