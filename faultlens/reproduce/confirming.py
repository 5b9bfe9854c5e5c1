"""Repeats the runs on either side of a boundary that a bisection has found."""

from dataclasses import dataclass
from functools import partial

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.reproduction import Target
from faultlens.core.stacks.signature import TIMEOUT
from faultlens.core.text import short
from faultlens.reproduce.no_culprit import NoCulpritError
from faultlens.reproduce.prober import Prober
from faultlens.reproduce.test_outcomes import TestOutcome, outcome_of, selection, steady


@dataclass(frozen=True)
class Boundary:
    good: str
    bad: str
    # Commits between the two that could not be tested.
    between: list[str]
    prober: Prober


def confirmed(ctx: Context, case: Case, found: Boundary) -> list[Target]:
    """The targets that always pass on the good side and always fail on the bad."""
    executor, versions, targets = ctx.executor_for(case), found.prober.versions, case.targets
    lead, tests, times = targets[0], selection(targets), ctx.settings.repeats.confirm

    def show(label: str, run: int) -> None:
        ctx.progress.doing(f"Confirming {label}: {run} of {times}")

    for commit, wanted in ((found.good, TestOutcome.PASSED), (found.bad, TestOutcome.FAILED)):
        label, runs = short(case.subject.public(commit)), executor.runs(versions[commit], tests)
        targets = steady(runs, targets, wanted, times, partial(show, label))
        if lead not in targets:
            raise NoCulpritError(
                f"the test does not come out the same each time at {label}, so the search "
                "cannot be trusted"
            )
    if not found.prober.fails_with_the_tests_of(found.good, found.bad):
        raise NoCulpritError(
            f"{short(found.good)} passes only with the test cut out of its file, and in that "
            "form the next commit does not fail"
        )
    # The search used the short limit, which a merely slower commit would miss too.
    if lead.signature.type == TIMEOUT and versions[found.bad].tree != executor.head.tree:
        ctx.progress.doing("Confirming the hang with the full time limit")
        suite = executor.run_with_full_timeout(versions[found.bad], selection([lead]))
        if outcome_of(suite, lead) != TestOutcome.FAILED:
            raise NoCulpritError(
                f"{short(found.bad)} is slow but does finish; raise `hang_timeout_s` "
                "under [tests] in faultlens.toml"
            )
    return targets
