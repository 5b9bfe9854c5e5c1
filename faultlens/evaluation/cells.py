"""Figures and their intervals as the text of a table's cells."""

from dataclasses import dataclass
from typing import Literal

from faultlens.evaluation.intervals import Estimate
from faultlens.evaluation.metrics import TOPS, Difference, Scores

SCORES = [*(f"Top {top}" for top in TOPS.values()), "MRR"]


@dataclass(frozen=True)
class Cell:
    text: str
    interval: str = ""
    # A difference is good or bad only if its interval leaves out zero.
    tone: Literal["", "good", "bad", "soft"] = ""


NOT_RUN = Cell("not run", tone="soft")
BLANK = Cell("")


def spell(cell: Cell) -> str:
    return f"{cell.text} ({cell.interval})" if cell.interval else cell.text


def score_cells(scores: Scores | None) -> list[Cell]:
    if not scores:
        return [NOT_RUN] * len(SCORES)
    return [*(share(getattr(scores, top)) for top in TOPS), figure(scores.mrr, ".3f")]


def change_cells(changes: Difference) -> list[Cell]:
    tops = (change(getattr(changes, top), "+.0f", scale=100) for top in TOPS)
    return [*tops, change(changes.mrr, "+.3f")]


def number(bugs: int) -> Cell:
    return Cell(str(bugs))


def share(estimate: Estimate) -> Cell:
    cell = figure(estimate, ".0f", scale=100)
    return Cell(f"{cell.text}%", cell.interval)


def change(estimate: Estimate, form: str, scale: int = 1) -> Cell:
    cell = figure(estimate, form.replace("+", "+z"), scale, between=" to ")
    if (estimate.low or 0) > 0:
        return Cell(cell.text, cell.interval, "good")
    return Cell(cell.text, cell.interval, "bad" if (estimate.high or 0) < 0 else "")


def figure(estimate: Estimate, form: str, scale: int = 1, between: str = "-") -> Cell:
    text = format(estimate.value * scale, form)
    # Bugs that all agree leave a bootstrap no width, which would claim certainty.
    if estimate.low is None or estimate.high is None or estimate.low == estimate.high:
        return Cell(text)
    return Cell(text, f"{estimate.low * scale:{form}}{between}{estimate.high * scale:{form}}")
