"""What the report's plots show. Places run from 0 to 1 on each axis; the template draws them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from faultlens.evaluation.metrics import RankList, is_within
from faultlens.evaluation.results import BugResult, Level
from faultlens.evaluation.summary import EvaluationSummary, judged_at
from faultlens.evaluation.tables import baseline_name

Point = tuple[float, float]

_DEEPEST = 50
_SHARES = {share: f"{share:.0%}" for share in (0, 0.25, 0.5, 0.75, 1)}
_DIAGONAL: list[Point] = [(0, 0), (1, 1)]


@dataclass(frozen=True)
class Line:
    name: str
    kind: Literal["ours", "baseline"]
    points: list[Point]


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    label: str
    # The ends of its interval, up and down.
    whisker: tuple[float, float] | None = None


@dataclass(frozen=True)
class Plot:
    title: str
    x_title: str
    x_ticks: dict[float, str]
    y_ticks: dict[float, str]
    lines: list[Line]
    dots: list[Dot] = field(default_factory=list)


def plots(bugs: Sequence[BugResult], summary: EvaluationSummary) -> dict[str, list[Plot]]:
    """By the name of the table that they stand beside."""
    return {
        "ranks": [_found(bugs, summary, level) for level, ran in summary.ranks.items() if ran],
        "calibration": _reliability(summary),
        "bisect": _steps(bugs),
    }


def _found(bugs: Sequence[BugResult], summary: EvaluationSummary, level: Level) -> Plot:
    bugs = judged_at(bugs, level)
    lines = [Line("Faultlens", "ours", _staircase([getattr(bug.ranks, level) for bug in bugs]))]
    if (compared := summary.ranks[level]) and compared.baseline:
        ranks = [getattr(bug.baseline, level) for bug in bugs]
        lines.append(Line(baseline_name(summary), "baseline", _staircase(ranks)))
    ticks = {_depth(top): str(top) for top in (1, 3, 5, 10, 20, _DEEPEST)}
    return Plot(f"{level.capitalize()} found", "within this rank", ticks, _SHARES, lines)


def _staircase(ranks: RankList) -> list[Point]:
    """The share of the bugs that a reader has found after reading so far down."""
    points = []
    for top in range(1, _DEEPEST):
        share = sum(is_within(rank, top) for rank in ranks) / len(ranks)
        points += [(_depth(top), share), (_depth(top + 1), share)]
    return points


def _depth(rank: int) -> float:
    return math.log(rank, _DEEPEST)


def _reliability(summary: EvaluationSummary) -> list[Plot]:
    if not summary.calibration:
        return []
    dots = [
        Dot(
            part.stated,
            part.right.value,
            f"stated {part.stated:.0%}, right in {part.right.count} of {part.right.of}",
            (part.right.low or 0, part.right.high or 1),
        )
        for part in summary.calibration.bins
    ]
    ideal = Line("Calibrated", "baseline", _DIAGONAL)
    return [Plot("First suspect faulty", "stated confidence", _SHARES, _SHARES, [ideal], dots)]


def _steps(bugs: Sequence[BugResult]) -> list[Plot]:
    runs = {bug.bug: bug.bisected for bug in bugs if bug.bisected}
    if not runs:
        return []
    stride = max(1, *(math.ceil(max(run.steps, run.git_steps) / 4) for run in runs.values()))
    most = 4 * stride
    ticks = {steps / most: str(steps) for steps in range(0, most + 1, stride)}
    dots = [
        Dot(run.git_steps / most, run.steps / most, f"{bug}: {run.steps}, git {run.git_steps}")
        for bug, run in runs.items()
    ]
    even = Line("As many as git", "baseline", _DIAGONAL)
    return [Plot("Steps of Faultlens", "steps of git bisect", ticks, ticks, [even], dots)]
