"""Is it a data race that the toolchain can see, or a busy machine? Python has closer checks."""

import re
from collections.abc import Iterator
from pathlib import Path

from faultlens.execution.flakes.provocation import Trial
from faultlens.reproduce.flakes.experiments import Experiments, Finding
from faultlens.reproduce.flakes.sampling import Sample

# Busy processes for each core.
_LOAD = 4
_REPORT = "WARNING: DATA RACE"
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
    report = result.details if result else None
    if not result or not report or _REPORT not in report:
        return
    line = racing_line(report, experiments.repeater.under(trial).workspace.root)
    experiments.target = target.model_copy(update={"signature": result.signature})
    yield Finding("race", _DETECTED, line, trial)
    # The hunt goes on only if that did not hold.
    experiments.target = target


def racing_line(output: str, root: Path) -> str | None:
    """The project's first line in the two accesses."""
    accesses = re.split(r"\nGoroutine \d|\n=====", output.partition(_REPORT)[2])[0]
    lines = re.findall(rf"(?m)^\s+{re.escape(str(root))}/(.+\.go:\d+)", accesses)
    return next((line for line in lines if "vendor" not in line.split("/")), None)


def by_load(experiments: Experiments, _: Sample) -> Iterator[Finding]:
    if "load" in experiments.repeater.heeded and experiments.has_failed:
        experiments.say("a busy machine")
        trial = Trial.of(load=_LOAD)
        if experiments.failing([trial]) and experiments.always_fails(trial):
            summary = f"It fails on a busy machine, with {_LOAD} other processes for each core."
            yield Finding("resource", summary, None, trial)
