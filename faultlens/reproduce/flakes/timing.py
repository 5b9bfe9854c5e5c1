"""Is it what the clock does between two reads: a tick, the end of a second or a day, or a stall?"""

from collections.abc import Iterator

from faultlens.core.source.roles import is_test_path
from faultlens.core.text import quoted
from faultlens.execution.flakes import variations
from faultlens.execution.flakes.provocation import Read, Trial
from faultlens.reproduce.flakes.experiments import Experiments, Finding
from faultlens.reproduce.flakes.sampling import Sample

_BOUNDARIES = {
    "second": "a second ends",
    "minute": "a minute ends",
    "midnight": "midnight comes",
    "month": "a month ends",
    "year": "a year ends",
}
_TICK_S = 0.002
_STALLS_S = (0.01, variations.SHORT_DELAY_S, 0.2, 0.5, 1, 2, 5, 10, 30)


def by_a_boundary(experiments: Experiments, _: Sample) -> Iterator[Finding]:
    uses = experiments.repeater.uses
    if not any(read.is_time_of_day for read in uses.reads):
        return
    experiments.say("the clock")
    trials = [trial for unit in variations.UNITS for trial in variations.crossings(uses, unit)]
    for trial in experiments.failing(trials):
        # The same moved clock must not break it where no boundary is.
        beside = Trial.of(beside=trial.words["cross"])
        if experiments.always_passes(beside) and experiments.always_fails(trial):
            unit, number, _lead = trial.words["cross"].split(",")
            reads = [read for read in uses.reads[: int(number) - 1] if read.is_time_of_day][-1:]
            reads += uses.reads[int(number) - 1 : int(number)]
            when = _between(reads)
            if len(reads) == 1:
                when = (
                    f"just {'before' if number == '1' else 'after'} the clock is read at {{line}}"
                )
            summary = f"It fails when {_BOUNDARIES[unit]} {when}."
            yield Finding("clock", summary, _likelier(reads), trial, beside)


def by_a_tick(experiments: Experiments, _: Sample) -> Iterator[Finding]:
    """Nearly any test of time can be broken so, so there must be a failure to explain."""
    uses = experiments.repeater.uses
    if len(uses.reads) < 2 or not experiments.has_failed:
        return
    experiments.say("ticks of the clock")
    still, ticking = Trial.of(clock="still"), Trial.of(clock="ticking")
    failing = experiments.failing([still, *variations.stalls(uses, _TICK_S)])
    for trial in filter(experiments.always_fails, failing):
        if trial == still and experiments.always_passes(ticking):
            summary = "It fails when the clock gives the same time twice, as read at {line}."
            reads = [read for read in uses.reads if read.is_time_of_day]
            yield Finding("clock", summary, _likelier(reads), trial, ticking)
        elif trial != still and experiments.always_passes(still):
            reads = _around(uses.reads, trial)
            summary = f"It fails when the clock ticks {_between(reads)}."
            yield Finding("clock", summary, _likelier(reads), trial, still)


def by_a_stall(experiments: Experiments, _: Sample) -> Iterator[Finding]:
    """A slow or busy machine. No stall is longer than the run that failed took."""
    uses = experiments.repeater.uses
    if len(uses.reads) < 2 or not experiments.has_failed:
        return
    experiments.say("a slow machine")
    longest_s = round(max(experiments.failed_after_s, variations.SHORT_DELAY_S), 3)
    lengths = [*(seconds for seconds in _STALLS_S if seconds < longest_s), longest_s]
    trials = [trial for seconds in lengths for trial in variations.stalls(uses, seconds)]
    for trial in filter(experiments.always_fails, experiments.failing(trials, 3)):
        reads, seconds = _around(uses.reads, trial), trial.words["stall"].partition(",")[2]
        summary = f"It fails on a slow or busy machine, when {seconds} s pass {_between(reads)}."
        yield Finding("resource", summary, _likelier(reads), trial)


def _around(reads: list[Read], stall: Trial) -> list[Read]:
    number = int(stall.words["stall"].partition(",")[0])
    return reads[number - 2 : number]


def _between(reads: list[Read]) -> str:
    first, last = (quoted(read.line) for read in (reads[0], reads[-1]))
    if first == last:
        return f"between two reads of the clock at {first}"
    return f"between the reads of the clock at {first} and {last}"


def _likelier(reads: list[Read]) -> str:
    """The product's read, which is where a fixed clock has to be let in."""
    return min(reversed(reads), key=lambda read: is_test_path(read.line.rpartition(":")[0])).line
