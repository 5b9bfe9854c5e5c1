"""Joins the signals into one score, and lines into suspects."""

import polars as pl

from faultlens.cases.model import Case, Ranking, Suspect
from faultlens.localize.candidates import candidates
from faultlens.localize.scene import Scene
from faultlens.localize.signals import SIGNALS
from faultlens.localize.signals.signal import SYMBOL
from faultlens.wording import count, short, some
from faultlens.workbench import Workbench

SUSPECTS = 20
# Sums of floats differ in their last digits from run to run, and must not decide an order.
_DIGITS = 6


def rank(workbench: Workbench, case: Case) -> Ranking:
    if not case.failures:
        return Ranking(suspects=[], basis=[])
    scene = Scene(workbench, case)
    lines = candidates(scene).with_columns(score=0.0)
    used, weights = [], 0.0
    for signal in () if lines.is_empty() else SIGNALS:
        if (measured := signal.measure(scene, lines)) is not None:
            value = pl.col("value").fill_null(0).round(_DIGITS)
            lines = measured.select(
                *(name for name in lines.columns if name != "score"),
                (pl.col("score") + signal.weight * value).alias("score"),
                value.alias(f"{signal.name}_value"),
                pl.col("reason").alias(f"{signal.name}_reason"),
            )
            used.append(signal.name)
            weights += signal.weight
    lines = lines.with_columns((pl.col("score") / (weights or 1)).round(_DIGITS))
    return Ranking(suspects=_suspects(lines, used), basis=_basis(scene), last_green=scene.green)


def _suspects(lines: pl.DataFrame, signals: list[str]) -> list[Suspect]:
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
            reasons=list(filter(None, (row[f"{name}_reason"] for name in signals)))
            or ["in code that the failing run may have reached; nothing else points here"],
            first_line=row["first_line"],
            last_line=row["last_line"],
            lines=dict(sorted(zip(row["numbers"], row["scores"], strict=True))),
            signals={name: row[f"{name}_value"] for name in signals},
        )
        for row in best.iter_rows(named=True)
    ]


def _basis(scene: Scene) -> list[str]:
    if scene.trust:
        formula = scene.settings.ranking.formula.capitalize().replace("Dstar", "DStar")
        tests = f"{count(len(scene.trust), 'failing test')} and {scene.spectra.passing:,} passing"
        basis = [f"{formula} over the lines run by {tests}."]
    elif scene.spectra.covers(None):
        basis = ["The coverage is not per test, so it only rules out lines that nothing ran."]
    else:
        basis = ["There is no coverage of the failure: this rests on the stack, names and history."]
    if flaky := [test for test, trust in scene.trust.items() if trust < 1]:
        basis.append(f"Trusted less for a flaky history: {some(flaky)}.")
    if scene.green:
        basis.append(
            f"Lines changed since {short(scene.green)}, where the tests pass, count for more."
        )
    return basis
