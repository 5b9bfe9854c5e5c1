"""Joins the signals into one score, and lines into suspects, for many cases in one pass."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np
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
from faultlens.localize.ranking.signals.base import SYMBOL, Cases, Measure
from faultlens.localize.ranking.static_alerts import alerts_beside, with_static_alerts
from faultlens.localize.ranking.weights import ignored_weights, weights_in

SUSPECTS = 20
_REASONS = 5
_NO_REASON = "in code that the failure may have reached; nothing points here"
# Sums of floats differ in their last digits from run to run, and must not decide an order.
_DIGITS = 6


class Ranker:
    """Scores the candidate lines with the weighted signals, and makes each case's ranking."""

    def __init__(self, cases: Cases, signals: Mapping[str, Measure] | None = None) -> None:
        """The cases have the same `run` and `evidence_kind`.

        It computes the given `signals`, by default those that have a weight.
        """
        self.cases = cases
        self._weights = weights_in(cases[0].store.home)[cases[0].evidence_kind]
        if signals is None:
            signals = {name: m for name, m in SIGNALS.items() if self._weights.signals.get(name)}
        # For each case, the weights of the signals that had evidence.
        self._used: list[dict[str, float]] = [{} for _ in cases]
        # Every candidate line, with its `case`, its `score` and NAME_value for each signal.
        self.lines = self._measure(signals)

    @cached_property
    def rankings(self) -> list[Ranking]:
        cases, first = self.cases, self.cases[0]
        functions = (
            self.lines.sort("score", "path", "line", descending=[True, False, False])
            .group_by("case", *SYMBOL, maintain_order=True)
            .agg(pl.all().first(), numbers=pl.col("line"), scores=pl.col("score"))
            .group_by("case", maintain_order=True)
        )
        scores = dict(functions.agg("score").iter_rows())
        suspects: list[list[Suspect]] = [[] for _ in cases]
        for row in functions.head(SUSPECTS).iter_rows(named=True):
            suspects[row["case"]].append(_suspect(row, self._used[row["case"]]))
        suspects = [
            with_leaders(inputs, suspects[case], partial(self._reasons_at, case))[:SUSPECTS]
            for case, inputs in enumerate(cases)
        ]
        alerts, commits = alerts_beside(first, chain(*suspects)), suspect_commits(cases, self.lines)
        churn = dict(first.run.churn.select("path", pl.col("churn").round(2)).iter_rows())
        return [
            Ranking(
                suspects=[
                    suspect.model_copy(update={"churn": churn.get(suspect.path)})
                    for suspect in with_static_alerts(inputs, suspects[case], alerts)
                ],
                basis=_basis(inputs, self._used[case]),
                last_green=inputs.green,
                commits=commits[case],
                confidence=self._confidence(inputs, self._used[case], scores.get(case, [])),
            )
            for case, inputs in enumerate(cases)
        ]

    def _confidence(
        self, inputs: RankingInputs, used: dict[str, float], scores: list[float]
    ) -> float | None:
        case = inputs.case
        # The confidence was calibrated on rankings with no passing commit and no patch search.
        knows_more = used.keys() & {"trials", "changed"} or inputs.green
        # It was calibrated on failing tests that fail for the user too, and on nothing else.
        is_alike = bool(case.tests) and not case.replay and not case.verified
        is_alike &= case.verdict not in ("inconclusive", "not_reproduced", "flaky")
        is_alike &= not any(is_diagnostic(f.stack.exceptions[0]) for f in case.failures)
        # Where no older commit passes either, the fault may be in no line at all.
        is_alike &= not case.bisection
        sums = np.array(scores) * sum(used.values())
        return self._weights.confidence(sums) if is_alike and not knows_more else None

    def _reasons_at(self, case: int, path: str, line: int) -> list[str]:
        rows = self.lines.filter(case=case, path=path, line=line).rows(named=True)
        return _reasons(rows[0], self._used[case]) if rows else []

    def _measure(self, signals: Mapping[str, Measure]) -> pl.DataFrame:
        lines, columns = candidates(self.cases).with_row_index("row").with_columns(score=0.0), []
        for name, measure in () if lines.is_empty() else signals.items():
            weight = self._weights.signals.get(name, 0)
            if (measured := measure(self.cases, lines)) is None or measured.is_empty():
                continue
            for case in measured["case"].unique() if weight else ():
                self._used[case][name] = weight
            found = lines.select("row").join(
                measured.select("row", "value", "reason"), "row", "left", maintain_order="left"
            )
            value = found["value"].fill_null(0).round(_DIGITS)
            lines = lines.with_columns(pl.col("score") + weight * value)
            columns += [value.alias(f"{name}_value"), found["reason"].alias(f"{name}_reason")]
        totals = pl.Series([sum(used.values()) or 1 for used in self._used], dtype=pl.Float64)
        score = (lines["score"] / totals.gather(lines["case"])).round(_DIGITS)
        return lines.drop("row").with_columns(score, *columns)


def rank_each(ctx: Context, cases: Sequence[Case]) -> list[Ranking]:
    rankings, by_kind = {}, defaultdict(list)
    for case in cases:
        if not case.failures and not case.issue:
            rankings[case.id] = Ranking(suspects=[], basis=[])
        elif case.reproduction and case.reproduction.withheld and ctx.is_own_run(case.run_id):
            why = "Nothing is ranked, as the sandbox may be the cause."
            rankings[case.id] = Ranking(suspects=[], basis=[why])
    for inputs in RankingInputs.of_each(ctx, [case for case in cases if case.id not in rankings]):
        by_kind[inputs.run, inputs.evidence_kind].append(inputs)
    for alike in by_kind.values():
        rankings.update(zip((it.case.id for it in alike), Ranker(alike).rankings, strict=True))
    return [rankings[case.id] for case in cases]


def rank(ctx: Context, case: Case) -> Ranking:
    return rank_each(ctx, [case])[0]


def _suspect(row: dict[str, Any], signals: dict[str, float]) -> Suspect:
    return Suspect(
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
