"""Writes the report of an evaluation: one self-contained HTML page, and its tables as Markdown."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from faultlens.cases.report.markdown import literal
from faultlens.cases.report.rendering import fill
from faultlens.core.atomic_write import write_file
from faultlens.evaluation.metrics import is_within
from faultlens.evaluation.plots import plots
from faultlens.evaluation.results import BugResult
from faultlens.evaluation.summary import EvaluationSummary, measured
from faultlens.evaluation.tables import baseline_name, headline, tables


def write_report(
    folder: Path,
    name: str,
    results: Sequence[BugResult],
    summary: EvaluationSummary,
    stem: str = "report",
) -> Path:
    """Writes the HTML page and the Markdown, and returns the page's path."""
    bugs = measured(results)
    values = {
        "name": name,
        "summary": summary,
        "headline": headline(summary),
        "baseline": baseline_name(summary),
        "tables": tables(summary),
        "plots": plots(bugs, summary),
        "misses": misses(bugs),
        "hits": [bug for bug in bugs if not _is_miss(bug)],
        "causes": by_cause(summary),
    }
    path = folder / f"{stem}.html"
    for file in (path, path.with_suffix(".md")):
        text = fill(
            Path(__file__).with_name("templates") / f"evaluation{file.suffix}.j2",
            {"md": literal, "rank": _rank, "link": _link},
            **values,
        )
        write_file(file, text.encode(errors="replace"))
    return path


def misses(bugs: Sequence[BugResult]) -> list[BugResult]:
    """The bugs that were missed, the worst first."""
    return sorted(filter(_is_miss, bugs), key=lambda bug: -(bug.ranks.function or math.inf))


def _is_miss(bug: BugResult) -> bool:
    """A faulty function was not first, or the culprit was not, or a later stage was wrong."""
    return (
        not is_within(bug.ranks.function, 1)
        or (bug.has_culprit and not is_within(bug.ranks.commit, 1))
        or bool(bug.false_reproduction)
        or bool(bug.bisected and not bug.bisected.is_right)
    )


def by_cause(summary: EvaluationSummary) -> dict[str, list[str]]:
    """The bugs that could not be set up, the commonest cause first."""
    bugs = defaultdict(list)
    for entry in summary.not_set_up:
        bugs[entry.cause].append(entry.bug)
    return dict(sorted(bugs.items(), key=lambda item: -len(item[1])))


def _rank(rank: float | None) -> str:
    return "not found" if rank is None else f"{rank:,.1f}".removesuffix(".0")


def _link(report: str) -> str:
    """The link to a case's report, quoted so that it is always a path below the page."""
    return f"./{quote(report, errors='replace')}"
