"""Is it the order in which threads, tasks or processes get their turn?

Any order is one that can happen. A delay is short, unless it is to outlast a fixed sleep, and
then a longer sleep must cure the failure. So a delay that would break any test is no finding.
"""

from collections.abc import Iterator
from itertools import pairwise

from faultlens.core.text import quoted
from faultlens.execution.flakes import variations
from faultlens.execution.flakes.provocation import Trial, Wait
from faultlens.reproduce.flakes.experiments import Experiments, Finding
from faultlens.reproduce.flakes.sampling import Sample

_CANDIDATES, _MOST_WAITS = 4, 4
# Tried in place of the short delay, so that the command has the least that does it.
_SHORTER_S = 0.01


def by_a_delay(experiments: Experiments, _: Sample) -> Iterator[Finding]:
    uses = experiments.repeater.uses
    if not uses.starts and not any(line.is_anothers for line in uses.lines):
        return
    short_s = variations.SHORT_DELAY_S
    for seconds in dict.fromkeys([short_s, variations.outlasting(uses)]):
        experiments.say(f"delays of {seconds:g} s")
        trials = variations.delays(uses, seconds)
        failing = experiments.failing(trials, 0 if seconds == short_s else _CANDIDATES)
        steady = filter(experiments.always_fails, _likeliest(failing, trials)[:_CANDIDATES])
        for trial in steady:
            if wait := _wait_that_cures(experiments, trial, seconds):
                yield _of_a_wait(trial, wait, seconds)
            elif seconds == short_s and not _is_timed(experiments):
                yield _of_a_race(experiments, trial)


def sleeps_at_random(experiments: Experiments, by_a_seed: Finding) -> bool:
    """Then the seed only decides who is first, and the cause is that this matters."""
    one, other = (
        {wait.seconds for wait in experiments.repeater.uses_under(trial).waits if wait.is_fixed}
        for trial in (by_a_seed.trial, by_a_seed.passing)
    )
    return bool(one and other) and one != other


def _likeliest(failing: list[Trial], trials: list[Trial]) -> list[Trial]:
    """A delay anywhere before a write holds it back, so the last of a run of lines leads."""
    is_followed = {
        one.text: other in failing and "delay" in other.words for one, other in pairwise(trials)
    }
    return sorted(failing, key=lambda it: ("late" in it.words, is_followed.get(it.text, False)))


def _wait_that_cures(experiments: Experiments, trial: Trial, seconds: float) -> Wait | None:
    waits = experiments.repeater.uses_under(trial).waits
    own = {wait.line: wait for wait in reversed(waits) if not wait.is_anothers}
    # A time-out that a short delay uses up is as good as a sleep. A longer one is not at fault.
    suspects = [w for w in own.values() if w.is_fixed or w.seconds <= variations.SHORT_DELAY_S]
    return next(
        (
            wait
            for wait in suspects[:_MOST_WAITS]
            if experiments.always_passes(_patient(trial, wait, seconds))
        ),
        None,
    )


def _patient(trial: Trial, wait: Wait, seconds: float) -> Trial:
    return trial.plus(patient=(round(2 * seconds + 0.1, 3), wait.line))


def _is_timed(experiments: Experiments) -> bool:
    """Whether the time that the delay takes is enough to break it, with no change of order."""
    uses = experiments.repeater.uses
    stalls = experiments.failing(variations.stalls(uses, variations.SHORT_DELAY_S), _CANDIDATES)
    return any(map(experiments.always_fails, stalls))


def _line_of(trial: Trial) -> str:
    if "late" in trial.words:
        return trial.words["late"].split(",", 1)[1]
    return trial.words["delay"].split(",", 2)[2]


def _held(trial: Trial) -> str:
    line = quoted(_line_of(trial))
    return f"what is started at {line}" if "late" in trial.words else f"the work at {line}"


def _of_a_wait(trial: Trial, wait: Wait, seconds: float) -> Finding:
    what = "sleep" if wait.is_fixed else "time-out"
    summary = (
        f"A {what} of {wait.seconds:g} s at {{line}} stands in for a wait. It fails when "
        f"{_held(trial)} is {seconds:g} s late, and passes again if the {what} is longer."
    )
    return Finding("wait", summary, wait.line, trial, _patient(trial, wait, seconds))


def _of_a_race(experiments: Experiments, trial: Trial) -> Finding:
    [(word, value)] = trial.words.items()
    shorter = Trial.of(**{word: (_SHORTER_S, value.partition(",")[2])})
    if experiments.always_fails(shorter) and experiments.forced(shorter):
        trial = shorter
    if "late" in trial.words:
        summary = "It is a race. It fails when what is started at {line} begins a moment late."
    else:
        where = "between the read and the write" if "w," in value[:10] else "just before the line"
        summary = f"It is a race. It fails when another thread or task gets in {where} at {{line}}."
    return Finding("race", summary, _line_of(trial), trial)
