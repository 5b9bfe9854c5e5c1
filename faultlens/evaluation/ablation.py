"""Ablations: an evaluation ranked again without one signal, or with less coverage."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import get_args

from faultlens.evaluation.less_coverage import CoverageLevel
from faultlens.evaluation.ranks import Sample
from faultlens.evaluation.records import Records
from faultlens.evaluation.results import Ablation, BugResult, Ranks
from faultlens.localize.ranking.inputs import EvidenceKind
from faultlens.localize.ranking.signals import REMOVED, SIGNALS
from faultlens.localize.ranking.weights import Weights

_LESS: dict[CoverageLevel, str] = {
    "no order": "no order of lines",
    "failing tests": "failing tests' coverage only",
    "whole run": "whole-run coverage only",
    "no coverage": "stack trace only",
}


@dataclass(frozen=True)
class Ranked:
    """One bug's stored signal values, at one level of coverage."""

    result: BugResult
    coverage: CoverageLevel
    evidence_kind: EvidenceKind
    sample: Sample
    # Signals that were stored too, but have since been removed.
    removed: frozenset[str]

    def ranks(self, weights: Mapping[str, float]) -> Ranks:
        return self.sample.ranks(self.sample.scores(weights))

    def judged(self, weights: Weights) -> BugResult:
        """The bug's result under these weights.

        The commit's rank stays as it was, since computing it needs the git history.
        """
        scores = self.sample.scores(weights.signals)
        ranks = self.sample.ranks(scores).model_copy(update={"commit": self.result.ranks.commit})
        confidence = weights.confidence(self.sample.best(scores, "function"))
        return self.result.model_copy(update={"ranks": ranks, "confidence": confidence})


# The weights to rank a bug with, when the named signal, if any, is left out.
Weighing = Callable[[Ranked, str | None], Mapping[str, float]]


def stored_signals(records: Records, results: Iterable[BugResult]) -> list[Ranked]:
    """The signal values of each measured bug, at each level of coverage that is stored."""
    stored = []
    for result, level in product(results, get_args(CoverageLevel)):
        if not result.not_set_up and (found := records.bug_folder(result.bug).lines(level)):
            evidence_kind, lines = found
            removed = frozenset(name for name in REMOVED if f"{name}_value" in lines.columns)
            sample = Sample(lines.drop(f"{name}_value" for name in removed))
            stored.append(Ranked(result, level, evidence_kind, sample, removed))
    return stored


def removed_signals(stored: Iterable[Ranked]) -> list[str]:
    return sorted({name for ranked in stored for name in ranked.removed})


def ablations(stored: Sequence[Ranked], weighing: Weighing) -> list[Ablation]:
    """One ablation per signal with a weight in any bug, and one per stored level of coverage."""
    whole = [ranked for ranked in stored if ranked.coverage == "all"]
    used = {name for r in whole for name in weighing(r, None) if name in r.sample.signals}
    found = [
        _ablation(f"without {name}", whole, weighing, name) for name in SIGNALS if name in used
    ]
    for level, name in _LESS.items():
        if less := [ranked for ranked in stored if ranked.coverage == level]:
            found.append(_ablation(name, less, weighing, None))
    return found


def _ablation(
    name: str, stored: Sequence[Ranked], weighing: Weighing, without: str | None
) -> Ablation:
    return Ablation(name=name, ranks={r.result.bug: r.ranks(weighing(r, without)) for r in stored})
