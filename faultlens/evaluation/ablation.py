"""Ranks a whole evaluation again from its stored signals, with something left out each time."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from faultlens.evaluation.records import Records
from faultlens.evaluation.results import Ablation, BugResult, Ranks
from faultlens.evaluation.scoring import Sample
from faultlens.localize.scene import Footing
from faultlens.localize.signals import SIGNALS
from faultlens.localize.spectra import Allowance
from faultlens.localize.weights import Weights

_LESS: dict[Allowance, str] = {
    "no order": "no order of lines",
    "failing tests": "failing tests' coverage only",
    "whole run": "whole-run coverage only",
    "no coverage": "stack trace only",
}


@dataclass(frozen=True)
class Ranked:
    """One bug's signals, under one allowance of evidence."""

    result: BugResult
    allowance: Allowance
    footing: Footing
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
        Ranked(result, allowance, found[0], Sample(found[1]))
        for result in results
        for allowance in get_args(Allowance)
        if not result.not_set_up and (found := records.site(result.bug).lines(allowance))
    ]


def ablations(stored: Sequence[Ranked], weighing: Weighing) -> list[Ablation]:
    """One for each signal that had a say in any bug, and one for each allowance that is stored."""
    whole = [ranked for ranked in stored if ranked.allowance == "all"]
    used = {name for r in whole for name in weighing(r, None) if name in r.sample.signals}
    found = [
        _ablation(f"without {name}", whole, weighing, name) for name in SIGNALS if name in used
    ]
    for allowance, name in _LESS.items():
        if less := [ranked for ranked in stored if ranked.allowance == allowance]:
            found.append(_ablation(name, less, weighing, None))
    return found


def _ablation(
    name: str, stored: Sequence[Ranked], weighing: Weighing, without: str | None
) -> Ablation:
    return Ablation(name=name, ranks={r.result.bug: r.ranks(weighing(r, without)) for r in stored})
