"""Is it something that another test, or its own earlier run, has left: state, a file or a port?"""

import dataclasses
import json
from collections.abc import Iterator
from itertools import islice

from faultlens.core.ddmin import minimize
from faultlens.core.text import quoted, some
from faultlens.execution.flakes.provocation import Trial
from faultlens.reproduce.flakes.experiments import Experiments, Finding
from faultlens.reproduce.flakes.sampling import Sample
from faultlens.reproduce.test_outcomes import TestOutcome

_MOST_ALONE = 12


def by_its_own_files(experiments: Experiments) -> Iterator[Finding]:
    """This comes before any fork, since forks share their files."""
    trial = Trial.of(again="files")
    if _fails_the_second_time(experiments, trial):
        experiments.repeater.may_fork = False
        # A fork's changes are its own, so they are looked for in one process.
        found = with_the_state(experiments, Trial.of(again="process"), "its own earlier run")
        yield dataclasses.replace(found, trial=trial)


def by_its_own_state(experiments: Experiments) -> Iterator[Finding]:
    trial = Trial.of(again="process")
    if _fails_the_second_time(experiments, trial):
        yield with_the_state(experiments, trial, "its own earlier run in the same process")


def _fails_the_second_time(experiments: Experiments, trial: Trial) -> bool:
    if not experiments.repeater.can_provoke or experiments.rate.failures:
        return False
    experiments.say("a second run")
    if experiments.outcome_under(trial) != TestOutcome.FAILED:
        return False
    runs = islice(experiments.repeater.runs(trial), 3)
    return all(experiments.outcome(trial, suite) == TestOutcome.FAILED for suite in runs)


def by_a_port(experiments: Experiments, _: Sample) -> Iterator[Finding]:
    """Any test with a fixed port fails once that is taken, so it must have failed by itself."""
    for line, port in experiments.repeater.uses.ports if experiments.has_failed else ():
        trial = Trial.of(port=port)
        if experiments.failing([trial]) and experiments.always_fails(trial):
            summary = f"It fails when port {port}, which it listens on at {{line}}, is taken."
            yield Finding("resource", summary, line, trial)


def with_the_state(experiments: Experiments, trial: Trial, other: str) -> Finding:
    """For a trial under which it fails because of what `other` left."""
    state, line = shared_state(experiments, trial, TestOutcome.PASSED)
    what = f"{some(list(map(quoted, state)))} changed, at {{line}}" if state else "something behind"
    return Finding(
        "resource", f"It fails after {other}, which leaves {what}.", line, trial, state=state
    )


def shared_state(
    experiments: Experiments, trial: Trial, undone: TestOutcome
) -> tuple[list[str], str | None]:
    """The least to put back for it to come out as `undone`, and the line that changed that."""
    repeater = experiments.repeater

    def undoing(names: list[str]) -> Trial:
        return trial.plus(undo=json.dumps(names))

    def suffices(names: list[str]) -> bool:
        experiments.say(f"looking for the shared state, among {len(names)}")
        if experiments.left_s < 0:
            return False
        without = undoing(names)
        return experiments.outcome(without, next(repeater.runs(without))) == undone

    experiments.renew_budget()
    uses = repeater.uses_under(trial, "changes")
    # Taking an import or a set-up back can break the test in another way.
    kept = [name for name in uses.changes if not name.startswith("sys.modules")]
    by_tests = [name for name in kept if name not in uses.set_up]
    starts = [by_tests, kept, list(uses.changes), *([name] for name in by_tests[:_MOST_ALONE])]
    start = next(filter(suffices, filter(None, starts)), None)
    state = minimize(start, suffices) if start else []
    # With no time left, it was not cut down to the least.
    if not state or experiments.left_s < 0:
        return [], None
    lines = repeater.uses_under(undoing(state), "changes").changes
    return state, next(filter(None, map(lines.get, state)), None)
