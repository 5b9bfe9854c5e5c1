"""Is it a data race that the toolchain can see, or a busy machine? Python has closer checks."""

from collections.abc import Iterator

from faultlens.execution.flakes.provocation import Trial
from faultlens.reproduce.flakes.experiments import Experiments, Finding
from faultlens.reproduce.flakes.sampling import Sample

# Busy processes for each core.
_LOAD = 4
_DETECTED = (
    "It is a race. Go's race detector finds one at {line}, and the command fails with its report."
)


def by_the_race_detector(experiments: Experiments, _: Sample) -> Iterator[Finding]:
    """Many steady tests have a harmless race, so there must be a failure to explain."""
    if "race" not in experiments.repeater.heeded or not experiments.has_failed:
        return
    experiments.say("the race detector")
    trial, target = Trial.of(race=""), experiments.target
    result = next(experiments.repeater.runs(trial)).results.get(target.test)
    if not result or not result.stack or "DATA RACE" not in (result.details or ""):
        return
    frames = (frame for raised in result.stack.exceptions for frame in raised.frames)
    line = next((f"{frame.path}:{frame.line}" for frame in frames if frame.in_repo), None)
    experiments.target = target.model_copy(update={"signature": result.signature})
    yield Finding("race", _DETECTED, line, trial)
    # The hunt goes on only if that did not hold.
    experiments.target = target


def by_load(experiments: Experiments, _: Sample) -> Iterator[Finding]:
    if "load" in experiments.repeater.heeded and experiments.has_failed:
        experiments.say("a busy machine")
        trial = Trial.of(load=_LOAD)
        if experiments.failing([trial]) and experiments.always_fails(trial):
            summary = f"It fails on a busy machine, with {_LOAD} other processes for each core."
            yield Finding("resource", summary, None, trial)
