"""Joins the signals into one score, and lines into suspects."""

from functools import cached_property
from typing import Any

import polars as pl

from faultlens.cases.model import Case, Ranking, Suspect
from faultlens.localize.candidates import candidates
from faultlens.localize.commits import suspect_commits
from faultlens.localize.patched import led_by_patch
from faultlens.localize.scene import Scene
from faultlens.localize.signals import SIGNALS
from faultlens.localize.signals.signal import SYMBOL
from faultlens.localize.weights import weights_in
from faultlens.store.rows.runs import OWN_JOB
from faultlens.wording import count, short, some
from faultlens.workbench import Workbench

SUSPECTS = 20
_REASONS = 5
_NO_REASON = "in code that the failure may have reached; nothing points here"
# Sums of floats differ in their last digits from run to run, and must not decide an order.
_DIGITS = 6


class Ranker:
    def __init__(self, scene: Scene, *, exhaustive: bool = False) -> None:
        """An evaluation is `exhaustive`: it measures even the signals that are off."""
        self.scene = scene
        self._weights = weights_in(scene.store.home)[scene.footing]
        # Those that had something to go on, and count.
        self._used: dict[str, float] = {}
        # Every candidate line, with its `score` and with NAME_value for each signal.
        self.lines = self._measure(exhaustive)

    @cached_property
    def ranking(self) -> Ranking:
        scene, lines = self.scene, self.lines
        functions = lines.group_by(SYMBOL).agg(pl.max("score"))["score"].to_numpy()
        confidence = self._weights.confidence(functions * sum(self._used.values()))
        # The confidence was calibrated on rankings with no passing commit and no patch search.
        knows_more = self._used.keys() & {"trials", "changed"} or scene.green
        # It was calibrated on failing tests that fail for the user too, and on nothing else.
        is_alike = bool(scene.case.tests) and not scene.case.replay and not scene.case.verified
        is_alike &= scene.case.verdict not in ("inconclusive", "not_reproduced", "flaky")
        is_alike &= not (scene.case.bisection and scene.case.bisection.leads)
        return Ranking(
            suspects=led_by_patch(scene, _suspects(lines, self._used), self._reasons_at)[:SUSPECTS],
            basis=_basis(scene, self._used),
            last_green=scene.green,
            commits=suspect_commits(scene, lines),
            confidence=confidence if is_alike and not knows_more else None,
        )

    def _reasons_at(self, path: str, line: int) -> list[str]:
        rows = self.lines.filter(path=path, line=line).rows(named=True)
        return _reasons(rows[0], self._used) if rows else []

    def _measure(self, exhaustive: bool) -> pl.DataFrame:
        lines = candidates(self.scene).with_columns(score=0.0)
        for name, measure in () if lines.is_empty() else SIGNALS.items():
            weight = self._weights.signals.get(name, 0)
            if (weight or exhaustive) and (measured := measure(self.scene, lines)) is not None:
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


def rank(workbench: Workbench, case: Case) -> Ranking:
    if not case.failures and not case.issue:
        return Ranking(suspects=[], basis=[])
    runs = workbench.store.warehouse.rows("run", run_id=case.run_id)
    if case.reproduction and case.reproduction.withheld and runs and runs[0]["job"] == OWN_JOB:
        return Ranking(suspects=[], basis=["Nothing is ranked, as the sandbox may be the cause."])
    return Ranker(Scene(workbench, case)).ranking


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
    """The counts of tests come first, as they can be checked. Then what added most to the score."""
    names = sorted(weights, key=lambda n: (n != "spectrum", -weights[n] * row[f"{n}_value"]))
    reasons = list(filter(None, (row[f"{name}_reason"] for name in names)))
    return reasons[:_REASONS]


def _basis(scene: Scene, used: dict[str, float]) -> list[str]:
    if scene.case.issue:
        basis = ["No test was run: this rests on the issue's text, the code and its history."]
    elif scene.trust:
        formula = scene.settings.ranking.formula.capitalize().replace("Dstar", "DStar")
        tests = f"{count(len(scene.trust), 'failing test')} and {scene.spectra.passing:,} passing"
        basis = [f"{formula} over the lines run by {tests}."]
    elif scene.spectra.covers(None):
        basis = ["The coverage is not per test, so it only rules out lines that nothing ran."]
    else:
        basis = ["There is no coverage of the failure: this rests on the stack, names and history."]
    if scene.walks:
        basis.append(f"{count(len(scene.walks), 'failing test')} followed step by step.")
    if flaky := [test for test, trust in scene.trust.items() if trust < 1]:
        basis.append(f"Trusted less for a flaky history: {some(flaky)}.")
    if scene.green and "changed" in used:
        basis.append(
            f"Lines changed since {short(scene.green)}, where the tests pass, count for more."
        )
    return basis
