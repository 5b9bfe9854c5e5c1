"""Joins the signals into one score, and lines into suspects."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import polars as pl

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.ranking import Ranking, Suspect
from faultlens.core.stacks.diagnostics import is_diagnostic
from faultlens.core.text import count, short, some
from faultlens.localize.ranking.candidates import candidates
from faultlens.localize.ranking.commits import suspect_commits
from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.leaders import with_leaders
from faultlens.localize.ranking.signals import SIGNALS
from faultlens.localize.ranking.signals.base import SYMBOL, Measure
from faultlens.localize.ranking.static_alerts import with_static_alerts
from faultlens.localize.ranking.weights import ignored_weights, weights_in

SUSPECTS = 20
_REASONS = 5
_NO_REASON = "in code that the failure may have reached; nothing points here"
# Sums of floats differ in their last digits from run to run, and must not decide an order.
_DIGITS = 6


class Ranker:
    """Scores a case's candidate lines with the weighted signals, and makes its ranking."""

    def __init__(self, inputs: RankingInputs, signals: Mapping[str, Measure] | None = None) -> None:
        """It computes the given `signals`, by default those that have a weight."""
        self.inputs = inputs
        self._weights = weights_in(inputs.store.home)[inputs.evidence_kind]
        if signals is None:
            signals = {name: m for name, m in SIGNALS.items() if self._weights.signals.get(name)}
        # The weights of the signals that had evidence.
        self._used: dict[str, float] = {}
        # Every candidate line, with its `score` and with NAME_value for each signal.
        self.lines = self._measure(signals)

    @cached_property
    def ranking(self) -> Ranking:
        inputs, lines = self.inputs, self.lines
        functions = lines.group_by(SYMBOL).agg(pl.max("score"))["score"].to_numpy()
        confidence = self._weights.confidence(functions * sum(self._used.values()))
        # The confidence was calibrated on rankings with no passing commit and no patch search.
        knows_more = self._used.keys() & {"trials", "changed"} or inputs.green
        # It was calibrated on failing tests that fail for the user too, and on nothing else.
        is_alike = bool(inputs.case.tests) and not inputs.case.replay and not inputs.case.verified
        is_alike &= inputs.case.verdict not in ("inconclusive", "not_reproduced", "flaky")
        is_alike &= not any(is_diagnostic(f.stack.exceptions[0]) for f in inputs.case.failures)
        # Where no older commit passes either, the fault may be in no line at all.
        is_alike &= not inputs.case.bisection
        suspects = with_leaders(inputs, _suspects(lines, self._used), self._reasons_at)[:SUSPECTS]
        suspects = with_static_alerts(inputs, suspects)
        churn = dict(inputs.churn.select("path", pl.col("churn").round(2)).iter_rows())
        return Ranking(
            suspects=[s.model_copy(update={"churn": churn.get(s.path)}) for s in suspects],
            basis=_basis(inputs, self._used),
            last_green=inputs.green,
            commits=suspect_commits(inputs, lines),
            confidence=confidence if is_alike and not knows_more else None,
        )

    def _reasons_at(self, path: str, line: int) -> list[str]:
        rows = self.lines.filter(path=path, line=line).rows(named=True)
        return _reasons(rows[0], self._used) if rows else []

    def _measure(self, signals: Mapping[str, Measure]) -> pl.DataFrame:
        lines = candidates(self.inputs).with_columns(score=0.0)
        for name, measure in () if lines.is_empty() else signals.items():
            weight = self._weights.signals.get(name, 0)
            if (measured := measure(self.inputs, lines)) is not None:
                value = pl.col("value").fill_null(0).round(_DIGITS)
                lines = measured.select(
                    *(column for column in lines.columns if column != "score"),
                    (pl.col("score") + weight * value).alias("score"),
                    value.alias(f"{name}_value"),
                    pl.col("reason").alias(f"{name}_reason"),
                )
                self._used |= {name: weight} if weight else {}
        return lines.with_columns(
            (pl.col("score") / (sum(self._used.values()) or 1)).round(_DIGITS)
        )


def rank(ctx: Context, case: Case) -> Ranking:
    if not case.failures and not case.issue:
        return Ranking(suspects=[], basis=[])
    if case.reproduction and case.reproduction.withheld and ctx.is_own_run(case.run_id):
        return Ranking(suspects=[], basis=["Nothing is ranked, as the sandbox may be the cause."])
    return Ranker(RankingInputs(ctx, case)).ranking


def _suspects(lines: pl.DataFrame, signals: dict[str, float]) -> list[Suspect]:
    best = (
        lines.sort("score", "path", "line", descending=[True, False, False])
        .group_by(SYMBOL, maintain_order=True)
        .agg(pl.all().first(), numbers=pl.col("line"), scores=pl.col("score"))
        .head(SUSPECTS)
    )
    return [
        Suspect(
            path=row["path"],
            symbol=row["symbol"],
            line=row["line"],
            score=round(row["score"], 4),
            reasons=_reasons(row, signals) or [_NO_REASON],
            first_line=row["first_line"],
            last_line=row["last_line"],
            lines=dict(sorted(zip(row["numbers"], row["scores"], strict=True))),
            signals={name: row[f"{name}_value"] for name in signals},
        )
        for row in best.iter_rows(named=True)
    ]


def _reasons(row: dict[str, Any], weights: dict[str, float]) -> list[str]:
    """A line's reasons: the counts of tests, which can be checked, then by share of the score."""
    names = sorted(weights, key=lambda n: (n != "spectrum", -weights[n] * row[f"{n}_value"]))
    reasons = list(filter(None, (row[f"{name}_reason"] for name in names)))
    return reasons[:_REASONS]


def _basis(inputs: RankingInputs, used: dict[str, float]) -> list[str]:
    if inputs.case.issue:
        basis = ["No test was run: this rests on the issue's text, the code and its history."]
    elif inputs.trust:
        formula = inputs.settings.ranking.formula.capitalize().replace("Dstar", "DStar")
        tests = (
            f"{count(len(inputs.trust), 'failing test')} and {inputs.spectrum.passing:,} passing"
        )
        basis = [f"{formula} over the lines run by {tests}."]
    elif inputs.spectra.covers(None):
        basis = ["The coverage is not per test, so it only rules out lines that nothing ran."]
    else:
        basis = ["There is no coverage of the failure: this rests on the stack, names and history."]
    if inputs.execution_traces:
        basis.append(
            f"{count(len(inputs.execution_traces), 'failing test')} followed step by step."
        )
    if flaky := [test for test, trust in inputs.trust.items() if trust < 1]:
        basis.append(f"Trusted less for a flaky history: {some(flaky)}.")
    if inputs.green and "changed" in used:
        basis.append(
            f"Lines changed since {short(inputs.green)}, where the tests pass, count for more."
        )
    if ignored := ignored_weights(inputs.store.home, inputs.evidence_kind):
        basis.append(
            f"Ignored in weights.json, as these signals were removed: {', '.join(ignored)}. "
            "Run `faultlens eval fit --save` again, or delete the file."
        )
    return basis
