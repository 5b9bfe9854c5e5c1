"""A summary as tables of text, which the page, the Markdown and the terminal all show."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from faultlens.core.text import count
from faultlens.evaluation.cells import (
    BLANK,
    NOT_RUN,
    SCORES,
    Cell,
    change,
    change_cells,
    figure,
    number,
    score_cells,
    share,
    spell,
)
from faultlens.evaluation.intervals import Rate
from faultlens.evaluation.metrics import Scores
from faultlens.evaluation.results import Level
from faultlens.evaluation.summary import (
    LONG_RANGE,
    BaselineComparison,
    Bisects,
    EvaluationSummary,
    Spread,
)

_BASELINES = {"tests": "Ochiai", "issue": "BM25"}
_BRIEF = ["File top 1", "Function top 1", "Function top 5", "Function MRR", "Line top 5"]
_SOURCES = {"tests": "failing tests", "issue": "the issue's text alone"}


@dataclass(frozen=True)
class Table:
    title: str
    # The first `labels` columns name a row, and the others hold figures.
    labels: int
    columns: list[str]
    rows: list[list[Cell]]
    note: str = ""


def headline(summary: EvaluationSummary) -> str:
    text = f"{summary.measured} of {count(summary.listed, 'bug')} measured"
    if summary.tasks:
        text += f", ranked from {' or '.join(_SOURCES[task] for task in summary.tasks)}"
    if summary.not_set_up:
        text += f"; {len(summary.not_set_up)} could not be set up"
    return f"{text}."


def baseline_name(summary: EvaluationSummary) -> str:
    return " or ".join(_BASELINES[task] for task in summary.tasks)


def tables(summary: EvaluationSummary) -> dict[str, Table]:
    """The summary's tables that have a row, in the order in which they are shown."""
    if not summary.measured:
        return {}
    made = {
        "ranks": _ranks(summary),
        "projects": _projects(summary),
        "ablations": _ablations(summary),
        "retrieval": _retrieval(summary),
        "calibration": _calibration(summary),
        "outcomes": _outcomes(summary),
        "troubles": _errors(summary),
        "bisect": _bisect(summary),
        "costs": _costs(summary),
    }
    return {name: table for name, table in made.items() if table.rows}


def _ranks(summary: EvaluationSummary) -> Table:
    rows = []
    for level, found in summary.ranks.items():
        if not found:
            rows.append([Cell(level.capitalize()), BLANK, BLANK, *score_cells(None)])
            continue
        rows += [
            [
                Cell(level.capitalize()),
                Cell("Faultlens"),
                number(found.bugs),
                *score_cells(found.faultlens),
            ],
            [BLANK, Cell(baseline_name(summary)), BLANK, *score_cells(found.baseline)],
        ]
        if found.difference:
            rows.append([BLANK, Cell("Difference"), BLANK, *change_cells(found.difference)])
    note = (
        "Where the first right answer stands. A tie counts as its middle rank, and a bug that "
        "was not found as a miss. Differences are in points, paired by bug."
    )
    return Table("Ranks", 2, ["Level", "Ranking", "Bugs", *SCORES], rows, note)


def _projects(summary: EvaluationSummary) -> Table:
    def rows(
        project: str, levels: Mapping[Level, BaselineComparison | None]
    ) -> Iterator[list[Cell]]:
        file, function, line = levels["file"], levels["function"], levels["line"]
        if file and function and line:
            ours = _brief(file.faultlens, function.faultlens, line.faultlens)
            yield [Cell(project), Cell("Faultlens"), number(function.bugs), *ours]
            theirs = _brief(file.baseline, function.baseline, line.baseline)
            yield [BLANK, Cell(baseline_name(summary)), BLANK, *theirs]

    # One project's table would repeat the first, and one of a bug per project says nothing.
    telling = 1 < len(summary.projects) < summary.measured
    found = [row for item in summary.projects.items() if telling for row in rows(*item)]
    return Table("By project", 2, ["Project", "Ranking", "Bugs", *_BRIEF], found)


def removed_signals_note(summary: EvaluationSummary) -> str:
    names = ", ".join(summary.removed_signals)
    return names and f"The stored values of these removed signals were ignored: {names}."


def _ablations(summary: EvaluationSummary) -> Table:
    file, function, line = (summary.ranks[level] for level in ("file", "function", "line"))
    rows = []
    if summary.ablations and file and function and line:
        whole = _brief(file.faultlens, function.faultlens, line.faultlens)
        rows.append([Cell("Faultlens"), number(function.bugs), *whole, BLANK])
        for name, levels in summary.ablations.items():
            if at := levels["function"]:
                scores = (f.scores if f else None for f in (levels["file"], at, levels["line"]))
                delta = change(at.difference.mrr, "+.3f")
                rows.append([Cell(name), number(at.bugs), *_brief(*scores), delta])
        plain = _brief(file.baseline, function.baseline, line.baseline)
        rows.append([Cell(baseline_name(summary)), number(function.bugs), *plain, BLANK])
    note = "The change is in function MRR, from the whole ranking on the same bugs."
    note = " ".join(filter(None, [note, removed_signals_note(summary)]))
    return Table("Ablations", 1, ["Ranking", "Bugs", *_BRIEF, "Change"], rows, note)


def _retrieval(summary: EvaluationSummary) -> Table:
    rows = []
    for name, by in summary.retrieval.items():
        tops = [score_cells(scores)[top] for scores in (by.file, by.function) for top in (0, 2)]
        overall = (share(by.recall_at_10), figure(by.ndcg_at_10, ".3f"))
        rows.append([Cell(name), number(by.file.top_1.of), *tops, *overall])
    columns = ["File top 1", "File top 5", "Function top 1", "Function top 5"]
    columns += ["Recall at 10", "nDCG at 10"]
    note = "Recall and nDCG are of the faulty files. The baseline, bm25, ranks only files."
    return Table("Retrieval", 1, ["Channel", "Bugs", *columns], rows, note)


def _calibration(summary: EvaluationSummary) -> Table:
    columns = ["Confidence", "Bugs", "Stated", "First suspect faulty"]
    if not (found := summary.calibration):
        return Table("Calibration", 1, columns, [])
    rows = [
        [
            Cell(f"{part.start:.0%} to {part.end:.0%}"),
            number(part.right.of),
            Cell(f"{part.stated:.0%}"),
            share(part.right),
        ]
        for part in found.bins
    ]
    error, brier = (spell(figure(f, ".3f")) for f in (found.expected_error, found.brier))
    note = f"Expected calibration error {error}; Brier score {brier}."
    return Table("Calibration", 1, columns, rows, note)


def _outcomes(summary: EvaluationSummary) -> Table:
    def row(name: str, found: Rate | None) -> list[Cell]:
        if not found:
            return [Cell(name), NOT_RUN, BLANK]
        return [Cell(name), Cell(f"{found.count} of {found.of}"), share(found)]

    rows = [
        row("Reproduced", summary.reproduced),
        row("Falsely reproduced on the fixed version", summary.false_reproductions),
        row("Divergence in a function that the culprit or the fix changed", summary.divergence),
        row("Verified patch", summary.plausible),
        row("Verified patch that passes all that the fix passes", summary.passes_as_the_fix),
        row("Correct verified patch", summary.correct),
        row("Suggestion", summary.suggested),
        row("Correct first suggestion", summary.suggested_correct),
        row("Maintainers' fix verified", summary.real_fixes),
        row("The same, held to the gates for generated patches", summary.real_fixes_as_generated),
    ]
    notes = []
    if summary.reproduced:
        verdicts = ", ".join(f"{bugs} {name}" for name, bugs in summary.verdicts.items())
        notes.append(f"Verdicts: {verdicts or 'none'}.")
    if summary.plausible:
        notes.append(
            "A verified patch and a suggestion both passed the gates, but a suggestion has no "
            "support beyond the tests. Either is correct if it equals the maintainers' fix."
        )
    if summary.unjudged:
        notes.append(f"Nothing could judge {summary.unjudged} of the verified patches.")
    return Table("Reproduction and repair", 1, ["Outcome", "Bugs", "Share"], rows, " ".join(notes))


def _errors(summary: EvaluationSummary) -> Table:
    rows = [[Cell(bug), Cell(error)] for bug, error in summary.troubles.items()]
    return Table("Where Faultlens fell short", 2, ["Bug", "What happened"], rows)


def _bisect(summary: EvaluationSummary) -> Table:
    def row(name: str, found: Bisects | None) -> list[Cell]:
        if not found:
            return [Cell(name), number(0), *[NOT_RUN] * 5]
        steps = (figure(found.steps, ".1f"), figure(found.git_steps, ".1f"))
        checks = figure(found.checks, ".1f")
        ratio = figure(found.ratio, ".2f") if found.ratio else BLANK
        return [Cell(name), number(found.right.of), share(found.right), *steps, ratio, checks]

    rows = [
        row("Any", summary.bisect),
        row(f"{LONG_RANGE} commits or more", summary.bisect_64_or_more),
    ]
    columns = ["Range", "Bugs", "Right culprit", "Steps", "git bisect", "Ratio", "Checks"]
    note = (
        "Steps are the mean number of commits tested to find the culprit. Checks are those tested "
        "besides, for what git takes on trust. Neither counts the repeats that confirm it. "
        "Only reproduced bugs are bisected, and the ratio is of those with the right culprit."
    )
    return Table("Bisect", 1, columns, rows if summary.bisect else [], note)


def _costs(summary: EvaluationSummary) -> Table:
    def row(name: str, found: Spread | None, form: str) -> list[Cell]:
        if not found:
            return [Cell(name), BLANK, NOT_RUN, BLANK, BLANK]
        middle = (figure(found.median, form), figure(found.mean, form))
        return [Cell(name), number(found.bugs), *middle, Cell(format(found.most, form))]

    rows = [
        row("Seconds to the first suspect", summary.seconds_to_suspect, ",.1f"),
        row("Seconds to reproduction", summary.seconds_to_reproduction, ",.1f"),
        row("Seconds to a verified patch", summary.seconds_to_green, ",.1f"),
        row("Seconds to a suggestion", summary.seconds_to_suggestion, ",.1f"),
        row("Lines in a verified patch", summary.patch_lines, ",.1f"),
        row("Language model tokens", summary.tokens, ",.0f"),
    ]
    note = "Each row counts the bugs that got that far."
    return Table("Time and size", 1, ["Per bug", "Bugs", "Median", "Mean", "Most"], rows, note)


def _brief(file: Scores | None, function: Scores | None, line: Scores | None) -> list[Cell]:
    top_1, _, top_5, _, mrr = score_cells(function)
    return [score_cells(file)[0], top_1, top_5, mrr, score_cells(line)[2]]
