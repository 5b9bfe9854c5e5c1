"""An evaluation's figures in the terminal."""

import re
from collections.abc import Sequence
from pathlib import Path
from textwrap import shorten

from rich import box
from rich.table import Table as Grid
from rich.text import Text

from faultlens.evaluation.cells import NOT_RUN
from faultlens.evaluation.report import by_cause, misses
from faultlens.evaluation.results import BugResult
from faultlens.evaluation.summary import EvaluationSummary, measured
from faultlens.evaluation.tables import Table, headline, removed_signals_note, tables
from faultlens_pipelines.cli.terminal import out, plain

_STYLES = {"": "", "good": "green", "bad": "red", "soft": "dim"}
_NAMED = 5
# A name up to this long stays on one line.
_NAME_WIDTH = 18


def print_summary(
    name: str, results: Sequence[BugResult], summary: EvaluationSummary, report: Path
) -> None:
    """Without the intervals, which would not fit 80 columns."""
    out.print(Text.assemble(plain(f"{name}: ", "bold"), headline(summary)), soft_wrap=True)
    for table in tables(summary).values():
        # A stage that was not asked for needs no table here.
        if not all(NOT_RUN in row for row in table.rows):
            out.print()
            out.print(_grid(table))
    if note := removed_signals_note(summary):
        out.print(plain(f"\n{note}"), soft_wrap=True)
    if missed := [bug.bug for bug in misses(measured(results))]:
        more = f" and {len(missed) - _NAMED} more" if missed[_NAMED:] else ""
        out.print(plain(f"\nMissed, the worst first: {', '.join(missed[:_NAMED])}{more}"))
    if causes := list(by_cause(summary).items()):
        out.print("\nNot set up", style="bold")
        for cause, bugs in causes[:_NAMED]:
            others = f" and {len(bugs) - 1} more" if bugs[1:] else ""
            out.print(plain(f"  {bugs[0]}{others}: {shorten(cause, 300)}"), soft_wrap=True)
        if causes[_NAMED:]:
            out.print(f"  and {sum(len(bugs) for _, bugs in causes[_NAMED:])} more")
    out.print(plain(f"\nReport, with intervals and every bug: {report}"), soft_wrap=True)


def _grid(table: Table) -> Grid:
    grid = Grid(
        title=Text(table.title, "bold"),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for index, column in enumerate(table.columns):
        if index < table.labels:
            longest = max(len(row[index].text) for row in table.rows)
            grid.add_column(column, overflow="fold", min_width=min(longest, _NAME_WIDTH))
        else:
            # "Function top 1" would be far wider than its figures.
            heading = re.sub(r" (?=top |at |MRR)", "\n", column)
            grid.add_column(heading, justify="right", no_wrap=True)
    for row in table.rows:
        grid.add_row(*(plain(cell.text, _STYLES[cell.tone]) for cell in row))
    return grid
