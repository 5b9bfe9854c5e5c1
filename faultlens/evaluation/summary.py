"""The figures of an evaluation. None stands for what was not measured, never for zero."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar, get_args

import numpy as np

from faultlens.cases.base import FrozenModel
from faultlens.cases.models import Verdict
from faultlens.evaluation.calibration import Calibration, calibrate
from faultlens.evaluation.intervals import Estimate, Rate, bootstrap, mean, median, rate
from faultlens.evaluation.metrics import Difference, Scores, difference, is_within, score
from faultlens.evaluation.results import (
    Ablation,
    BisectComparison,
    BugResult,
    EvaluationTask,
    Gated,
    Level,
    Retrieved,
)

Value = TypeVar("Value")
Figure = TypeVar("Figure")

LEVELS: tuple[Level, ...] = get_args(Level)
LONG_RANGE = 64
# The verdicts under which the failure was made to happen at will.
REPRODUCED: set[Verdict] = {"reproduced", "patch_verified", "environment", "order_dependent"}
# At any other level, a baseline without a rank has not missed: it was never asked.
_BASELINE_RANKS: dict[EvaluationTask, set[Level]] = {
    "tests": {"file", "function", "line"},
    "issue": {"file"},
}
_BASELINE_CHANNEL = "bm25"


class NotSetUp(FrozenModel):
    bug: str
    project: str
    cause: str


class BaselineComparison(FrozenModel):
    """Faultlens and the baseline on the same bugs."""

    bugs: int
    faultlens: Scores
    baseline: Scores | None
    difference: Difference | None


class Ablated(FrozenModel):
    """The scores of one ablation at one level."""

    bugs: int
    scores: Scores
    # To the whole ranking, on the same bugs.
    difference: Difference


class Spread(FrozenModel):
    """The distribution of a measure over bugs."""

    bugs: int
    median: Estimate
    mean: Estimate
    most: float
    total: float


class Bisects(FrozenModel):
    # Of those that ran, the share that named the true culprit.
    right: Rate
    steps: Estimate
    git_steps: Estimate
    checks: Estimate
    # Our steps over git's, where we named the true culprit. None if git needed none.
    ratio: Estimate | None


class Channel(FrozenModel):
    """The scores of one search channel on the issue task."""

    file: Scores
    function: Scores | None
    recall_at_10: Estimate
    ndcg_at_10: Estimate


class EvaluationSummary(FrozenModel):
    listed: int
    measured: int
    not_set_up: list[NotSetUp]
    # What the measured bugs were ranked from.
    tasks: list[EvaluationTask]
    ranks: dict[Level, BaselineComparison | None]
    projects: dict[str, dict[Level, BaselineComparison | None]]
    ablations: dict[str, dict[Level, Ablated | None]]
    # Signals with stored values that were ignored, since Faultlens has them no more.
    removed_signals: list[str]
    retrieval: dict[str, Channel]
    calibration: Calibration | None
    verdicts: dict[Verdict, int]
    reproduced: Rate | None
    false_reproductions: Rate | None
    bisect: Bisects | None
    bisect_64_or_more: Bisects | None
    # Of the regressions that were rerun: it begins in a function that the culprit or fix changed.
    divergence: Rate | None
    # All three are shares of all the bugs for which a patch was asked.
    plausible: Rate | None
    passes_as_the_fix: Rate | None
    correct: Rate | None
    # Plausible patches that nothing could show to be correct or wrong.
    unjudged: int | None
    # Shares of the bugs whose suggestions were counted: with any, and with a correct first one.
    suggested: Rate | None
    suggested_correct: Rate | None
    # The maintainers' fixes that the gates verified: as a person's, and as generated patches.
    real_fixes: Rate | None
    real_fixes_as_generated: Rate | None
    # By bug, why the first was not, or why the investigation ended early.
    troubles: dict[str, str]
    patch_lines: Spread | None
    seconds_to_suspect: Spread | None
    seconds_to_reproduction: Spread | None
    seconds_to_green: Spread | None
    seconds_to_suggestion: Spread | None
    tokens: Spread | None


def summarize(
    results: Sequence[BugResult],
    ablations: Sequence[Ablation] = (),
    removed_signals: Sequence[str] = (),
) -> EvaluationSummary:
    bugs = measured(results)
    not_set_up = [
        NotSetUp(bug=result.bug, project=result.project, cause=result.not_set_up)
        for result in results
        if result.not_set_up is not None and not result.is_discarded
    ]
    rerun = [bug for bug in bugs if bug.until != "localize"]
    patched = [bug for bug in bugs if bug.until == "verify"]
    firsts = [bug.suggestion for bug in patched if bug.suggestions is not None]
    bisected = [bug.bisected for bug in bugs if bug.bisected]
    if last := {bug.bug: bug.last_ranks for bug in bugs if bug.last_ranks}:
        ablations = [*ablations, Ablation(name="after reruns and patch trials", ranks=last)]
    channels = dict.fromkeys(channel for bug in bugs for channel in bug.retrieval)
    return EvaluationSummary(
        listed=len(bugs) + len(not_set_up),
        measured=len(bugs),
        not_set_up=not_set_up,
        tasks=sorted({bug.task for bug in bugs}),
        ranks=_by_level(bugs),
        projects={
            project: _by_level([bug for bug in bugs if bug.project == project])
            for project in sorted({bug.project for bug in bugs}, key=str.casefold)
        },
        ablations={
            ablation.name: {level: _ablated(bugs, ablation, level) for level in LEVELS}
            for ablation in ablations
        },
        removed_signals=list(removed_signals),
        retrieval={
            name: _channel(name, [bug.retrieval[name] for bug in bugs if name in bug.retrieval])
            for name in channels
        },
        calibration=_calibration(bugs),
        verdicts=dict(Counter(bug.verdict for bug in bugs if bug.verdict).most_common()),
        reproduced=_of_known(rate, (bug.verdict in REPRODUCED for bug in rerun)),
        false_reproductions=_of_known(rate, (bug.false_reproduction for bug in bugs)),
        bisect=_of_known(_bisects, bisected),
        bisect_64_or_more=_of_known(_bisects, (b for b in bisected if b.commits >= LONG_RANGE)),
        divergence=_of_known(rate, (_diverges_rightly(bug) for bug in rerun if bug.has_culprit)),
        plausible=_of_known(rate, (bool(bug.plausible) for bug in patched)),
        passes_as_the_fix=_of_known(rate, map(_passes_as_the_fix, patched)),
        correct=_of_known(rate, (bool(bug.correct) for bug in patched)),
        unjudged=_of_known(sum, (bool(bug.plausible) and bug.correct is None for bug in patched)),
        suggested=_of_known(rate, (first is not None for first in firsts)),
        suggested_correct=_of_known(rate, (bool(first and first.correct) for first in firsts)),
        real_fixes=_verified(bug.real_fix for bug in bugs),
        real_fixes_as_generated=_verified(bug.real_fix_as_generated for bug in bugs),
        troubles={bug.bug: error for bug in bugs if (error := _error(bug))},
        patch_lines=_of_known(_spread, (bug.patch_lines for bug in bugs if bug.plausible)),
        seconds_to_suspect=_of_known(_spread, (bug.seconds_to_suspect for bug in bugs)),
        seconds_to_reproduction=_of_known(_spread, (bug.seconds_to_reproduction for bug in bugs)),
        seconds_to_green=_of_known(_spread, (bug.seconds_to_green for bug in bugs)),
        seconds_to_suggestion=_of_known(_spread, (bug.seconds_to_suggestion for bug in bugs)),
        tokens=_of_known(_spread, (bug.tokens for bug in bugs)),
    )


def measured(results: Sequence[BugResult]) -> list[BugResult]:
    """The bugs that were set up, sorted so that the bootstrap always draws the same ones."""
    counted = (r for r in results if r.not_set_up is None and not r.is_discarded)
    return sorted(counted, key=lambda result: result.bug)


def judged_at(bugs: Sequence[BugResult], level: Level) -> list[BugResult]:
    """The bugs whose right answer at this level is known."""
    return [bug for bug in bugs if level != "commit" or bug.has_culprit]


def _of_known(
    figure: Callable[[list[Value]], Figure], values: Iterable[Value | None]
) -> Figure | None:
    known = [value for value in values if value is not None]
    return figure(known) if known else None


def _diverges_rightly(bug: BugResult) -> bool:
    return bug.diverged is not None and (bug.diverged.in_culprit or bug.diverged.in_fix)


def _passes_as_the_fix(bug: BugResult) -> bool | None:
    """None for a verified patch that an older release stored without trying."""
    return bug.passes_as_the_fix if bug.plausible else False


def _verified(fixes: Iterable[Gated | None]) -> Rate | None:
    return _of_known(rate, (fix.outcome == "verified" for fix in fixes if fix))


def _error(bug: BugResult) -> str | None:
    if bug.real_fix and bug.real_fix.cause:
        return f"The maintainers' fix was {bug.real_fix.outcome} at {bug.real_fix.cause}"
    return bug.gave_up and f"The investigation ended early: {bug.gave_up}"


def _by_level(bugs: Sequence[BugResult]) -> dict[Level, BaselineComparison | None]:
    return {level: _comparison(judged_at(bugs, level), level) for level in LEVELS}


def _comparison(bugs: Sequence[BugResult], level: Level) -> BaselineComparison | None:
    if not bugs:
        return None
    ours = [getattr(bug.ranks, level) for bug in bugs]
    theirs = [getattr(bug.baseline, level) for bug in bugs]
    has_baseline = any(theirs) or any(level in _BASELINE_RANKS[bug.task] for bug in bugs)
    return BaselineComparison(
        bugs=len(bugs),
        faultlens=score(ours),
        baseline=score(theirs) if has_baseline else None,
        difference=difference(ours, theirs) if has_baseline else None,
    )


def _ablated(bugs: Sequence[BugResult], ablation: Ablation, level: Level) -> Ablated | None:
    shared = [bug for bug in judged_at(bugs, level) if bug.bug in ablation.ranks]
    if not shared:
        return None
    ranks = [getattr(ablation.ranks[bug.bug], level) for bug in shared]
    whole = [getattr(bug.ranks, level) for bug in shared]
    return Ablated(bugs=len(shared), scores=score(ranks), difference=difference(ranks, whole))


def _channel(name: str, searches: Sequence[Retrieved]) -> Channel:
    functions = [search.function_rank for search in searches]
    return Channel(
        file=score([search.file_rank for search in searches]),
        function=None if name == _BASELINE_CHANNEL else score(functions),
        recall_at_10=mean([search.recall_at_10 for search in searches]),
        ndcg_at_10=mean([search.ndcg_at_10 for search in searches]),
    )


def _calibration(bugs: Sequence[BugResult]) -> Calibration | None:
    stated = [bug.confidence for bug in bugs if bug.confidence is not None]
    right = [is_within(bug.ranks.function, 1) for bug in bugs if bug.confidence is not None]
    return calibrate(stated, right) if stated else None


def _bisects(runs: Sequence[BisectComparison]) -> Bisects:
    ours, gits = [run.steps for run in runs], [run.git_steps for run in runs]
    # Giving up takes few steps, and must not count as a saving.
    found = [(run.steps, run.git_steps) for run in runs if run.is_right]
    return Bisects(
        right=rate([bool(run.is_right) for run in runs]),
        steps=mean(ours),
        git_steps=mean(gits),
        checks=mean([run.checks for run in runs]),
        # A resample may hold only ranges of one commit, in which git tests nothing.
        ratio=bootstrap(
            lambda a, b: a.sum(axis=1) / np.maximum(b.sum(axis=1), 1), *zip(*found, strict=True)
        )
        if any(git_steps for _, git_steps in found)
        else None,
    )


def _spread(values: Sequence[float]) -> Spread:
    return Spread(
        bugs=len(values),
        median=median(values),
        mean=mean(values),
        most=max(values),
        total=sum(values),
    )
