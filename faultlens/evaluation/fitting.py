"""Fits the ranking's weights to evaluations, and judges them on projects that were left out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import get_args

from faultlens.core.errors import FaultlensError
from faultlens.core.hashing import digest
from faultlens.evaluation.ablation import Ranked, ablations, removed_signals, stored_signals
from faultlens.evaluation.concluding import Conclusion
from faultlens.evaluation.records import Records
from faultlens.evaluation.report import write_report
from faultlens.evaluation.results import BugResult
from faultlens.evaluation.summary import summarize
from faultlens.evaluation.weight_fit import WeightFit, calibrate
from faultlens.localize.ranking.inputs import EvidenceKind
from faultlens.localize.ranking.signals import REMOVED, SIGNALS
from faultlens.localize.ranking.weights import Weights, lead, packaged

# Where all the bugs are of one project, they are left out a fifth at a time.
_FOLDS = 5
# What a signal is thought to be worth before any bug is seen.
_NEUTRAL = 1.0


@dataclass(frozen=True)
class Fit:
    """Fitted weights, with their cross-validated results."""

    # Fitted to all the bugs, for each kind of evidence that any of them had.
    weights: dict[EvidenceKind, Weights]
    # By evaluation. Each bug is ranked with weights that were fitted without its project.
    held_out: dict[str, Conclusion]


def fit(evaluations: Sequence[Records], *, from_scratch: bool, off: Collection[str] = ()) -> Fit:
    """Fits and cross-validates the weights.

    Unless `from_scratch`, the packaged weights are the prior. The signals in `off` get no weight.
    """
    if unknown := set(off) - SIGNALS.keys() - REMOVED:
        raise FaultlensError(f"no signal is named {min(unknown)!r}")
    results = {records.name: records.results().values() for records in evaluations}
    stored = {r.name: stored_signals(r, results[r.name]) for r in evaluations}
    if lacking := [name for name, found in stored.items() if not found]:
        raise FaultlensError(f"the store has no measured bug of an evaluation {lacking[0]!r}")
    everything = [ranked for found in stored.values() for ranked in found]
    by_project = len({ranked.result.project for ranked in everything}) > 1
    models = {
        evidence_kind: _Model(
            evidence_kind, alike, off, by_project=by_project, from_scratch=from_scratch
        )
        for evidence_kind in get_args(EvidenceKind)
        if (alike := [ranked for ranked in everything if ranked.evidence_kind == evidence_kind])
    }

    def weighing(ranked: Ranked, without: str | None) -> Mapping[str, float]:
        model = models[ranked.evidence_kind]
        return model.weights(model.fold(ranked), without)

    held_out, drawn = {}, "" if from_scratch else " but drawn towards the packaged weights"
    for records in evaluations:
        own = stored[records.name]
        judged = {
            r.result.bug: models[r.evidence_kind].judge(r) for r in own if r.coverage == "all"
        }
        left_out = (r for r in results[records.name] if r.not_set_up and not r.is_discarded)
        bugs = [*judged.values(), *left_out]
        summary = summarize(bugs, ablations(own, weighing), removed_signals(own))
        # Beside the evaluation's own report, so that the links to the cases hold.
        report = write_report(
            records.folder, f"{records.name}, held out{drawn}", bugs, summary, "held-out"
        )
        held_out[records.name] = Conclusion(bugs, summary, report, None)
    return Fit({evidence_kind: model.final() for evidence_kind, model in models.items()}, held_out)


class _Model:
    """The fit for one `EvidenceKind`, with the weights of each cross-validation fold."""

    def __init__(
        self,
        evidence_kind: EvidenceKind,
        stored: Sequence[Ranked],
        off: Collection[str],
        *,
        by_project: bool,
        from_scratch: bool,
    ) -> None:
        self._by_project = by_project
        # Having no passing test is rare, and should not shape the weights for everyone.
        self._examples = [r for r in stored if r.coverage != "failing tests"]
        self._usable = [r for r in self._examples if r.sample.faulty["function"].any()]
        seen = [name for name in SIGNALS if any(name in r.sample.signals for r in self._usable)]
        self._prior = dict(packaged()[evidence_kind].signals)
        if from_scratch:
            self._prior |= dict.fromkeys(seen, _NEUTRAL)
        self._prior = dict.fromkeys(seen, 0.0) | self._prior
        self._prior = {name: weight for name, weight in self._prior.items() if name not in off}
        samples = [ranked.sample for ranked in self._usable]
        self._regression = WeightFit(samples, list(self._prior)) if samples else None
        self.weights = cache(self._weights)
        self._calibration = cache(self._calibrate)

    def fold(self, ranked: Ranked) -> str:
        result = ranked.result
        return result.project if self._by_project else str(int(digest(result.bug), 16) % _FOLDS)

    def judge(self, ranked: Ranked) -> BugResult:
        fold = self.fold(ranked)
        signals, calibration = self.weights(fold, None), self._calibration(fold)
        judged = ranked.judged(Weights(signals=signals, calibration=calibration))
        # The commits were ranked with other weights, so their rank is not held out.
        return judged.model_copy(update={"has_culprit": False})

    def final(self) -> Weights:
        return Weights(signals=self.weights(None, None), calibration=self._calibration(None))

    def _weights(self, left_out: str | None, without: str | None) -> dict[str, float]:
        prior = {name: weight for name, weight in self._prior.items() if name != without}
        start = prior if without is None else self.weights(left_out, None)
        if not self._regression or (without and without not in start):
            return {name: weight for name, weight in start.items() if weight and name != without}
        chosen = [self.fold(ranked) != left_out for ranked in self._usable]
        return self._regression.fit(prior, chosen, start)

    def _calibrate(self, left_out: str | None) -> tuple[float, float] | None:
        """The calibration, from held-out leads, since in-sample ones are overconfident."""
        outcomes = [seen for fold, *seen in self._outcomes if fold != left_out]
        return calibrate(*zip(*outcomes, strict=True)) if outcomes else None

    @cached_property
    def _outcomes(self) -> list[tuple[str, float, bool]]:
        outcomes = []
        for ranked in self._examples:
            fold, sample = self.fold(ranked), ranked.sample
            if len(scores := sample.scores(self.weights(fold, None))):
                is_first = sample.ranks(scores).function == 1
                outcomes.append((fold, lead(sample.best(scores, "function")), is_first))
        return outcomes
