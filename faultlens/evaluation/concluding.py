"""Summarizes an evaluation's stored results, and writes its report."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from faultlens.core.errors import FaultlensError
from faultlens.evaluation.ablation import Ranked, ablations, removed_signals, stored_signals
from faultlens.evaluation.records import Records
from faultlens.evaluation.report import write_report
from faultlens.evaluation.results import BugResult
from faultlens.evaluation.suites.swebench import write_predictions
from faultlens.evaluation.summary import EvaluationSummary, summarize
from faultlens.localize.ranking.weights import weights_in


@dataclass(frozen=True)
class Conclusion:
    """An evaluation's results, their summary, and the files written from them."""

    results: list[BugResult]
    summary: EvaluationSummary
    report: Path
    # For SWE-bench's own harness.
    predictions: Path | None


def conclude(records: Records, bugs: Sequence[str] | None) -> Conclusion:
    stored = records.results()
    if bugs is None and not stored:
        raise FaultlensError(f"the store has no evaluation named {records.name!r}")
    results = [
        result
        for bug, result in stored.items()
        if not result.is_discarded and (bugs is None or bug in bugs)
    ]
    weights = weights_in(records.home)

    def weighing(ranked: Ranked, without: str | None) -> dict[str, float]:
        return {
            name: w for name, w in weights[ranked.evidence_kind].signals.items() if name != without
        }

    signals = stored_signals(records, results)
    # The weights may have changed since a bug was run, and an ablation must differ in one thing.
    today = {
        r.result.bug: r.judged(weights[r.evidence_kind]) for r in signals if r.coverage == "all"
    }
    results = [today.get(result.bug, result) for result in results]
    summary = summarize(results, ablations(signals, weighing), removed_signals(signals))
    records.folder.mkdir(parents=True, exist_ok=True)
    predictions = None
    if any(result.suite == "swebench" for result in results):
        predictions = records.folder / "predictions.jsonl"
        write_predictions(list(stored.values()), predictions)
    report = write_report(records.folder, records.name, results, summary)
    return Conclusion(results, summary, report, predictions)
