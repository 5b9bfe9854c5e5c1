"""Ranks a whole evaluation again from its stored signals, with something left out each time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from faultlens.evaluation.less_coverage import CoverageLevel
from faultlens.evaluation.ranks import Sample
from faultlens.evaluation.records import Records
from faultlens.evaluation.results import Ablation, BugResult, Ranks
from faultlens.localize.ranking.inputs import EvidenceKind
from faultlens.localize.ranking.signals import SIGNALS
from faultlens.localize.ranking.weights import Weights

_LESS: dict[CoverageLevel, str] = {
    "no order": "no order of lines",
    "failing tests": "failing tests' coverage only",
    "whole run": "whole-run coverage only",
    "no coverage": "stack trace only",
}


@dataclass(frozen=True)
class Ranked:
    """One bug's signals, under one ablation of evidence."""

    result: BugResult
    ablation: CoverageLevel
    evidence_kind: EvidenceKind
    sample: Sample

    def ranks(self, weights: Mapping[str, float]) -> Ranks:
        return self.sample.ranks(self.sample.scores(weights))

    def judged(self, weights: Weights) -> BugResult:
        """Its result under these weights. The commit's rank stays, as that takes the history."""
        scores = self.sample.scores(weights.signals)
        ranks = self.sample.ranks(scores).model_copy(update={"commit": self.result.ranks.commit})
        confidence = weights.confidence(self.sample.best(scores, "function"))
        return self.result.model_copy(update={"ranks": ranks, "confidence": confidence})


# The weights to rank a bug with, when the named signal, if any, is left out.
Weighing = Callable[[Ranked, str | None], Mapping[str, float]]


def stored_signals(records: Records, results: Iterable[BugResult]) -> list[Ranked]:
    return [
        Ranked(result, ablation, found[0], Sample(found[1]))
        for result in results
        for ablation in get_args(CoverageLevel)
        if not result.not_set_up and (found := records.site(result.bug).lines(ablation))
    ]


def ablations(stored: Sequence[Ranked], weighing: Weighing) -> list[Ablation]:
    """One for each signal that had a say in any bug, and one for each ablation that is stored."""
    whole = [ranked for ranked in stored if ranked.ablation == "all"]
    used = {name for r in whole for name in weighing(r, None) if name in r.sample.signals}
    found = [
        _ablation(f"without {name}", whole, weighing, name) for name in SIGNALS if name in used
    ]
    for ablation, name in _LESS.items():
        if less := [ranked for ranked in stored if ranked.ablation == ablation]:
            found.append(_ablation(name, less, weighing, None))
    return found


def _ablation(
    name: str, stored: Sequence[Ranked], weighing: Weighing, without: str | None
) -> Ablation:
    return Ablation(name=name, ranks={r.result.bug: r.ranks(weighing(r, without)) for r in stored})
