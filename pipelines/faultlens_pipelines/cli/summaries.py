"""A case on the terminal: what a tired engineer should see in ten seconds."""

from collections.abc import Iterator
from pathlib import Path

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from faultlens.cases.explanation import Divergence, FrameVariables, Link
from faultlens.cases.models import Case
from faultlens.cases.report import incident
from faultlens.cases.report.divergence import caveats, lead, wording
from faultlens.cases.report.requests import spell_inferred, spell_request
from faultlens.cases.report.summary import sentence, summarize, tally
from faultlens.cases.verification import Verification
from faultlens.core.git.patches import changed_lines
from faultlens.core.text import count, cut, short, some
from faultlens_pipelines.cli.terminal import out, plain

_TONES = {"good": "green", "bad": "red", "unsure": "yellow"}
_MARKS = {
    "passed": ("passed", "green"),
    "failed": ("FAILED", "bold red"),
    "advises": ("advises", "yellow"),
    "not run": ("not run", "yellow"),
}
_SUGGESTIONS = {"edit": "Guess", "update_tests": "Updated\ntests", "command": "Command"}
_SUSPECTS, _LINKS, _VARIABLES = 3, 3, 6
_DIFF_LINES = 24


def print_case(case: Case, report: Path) -> None:
    summary = summarize(case)
    out.print()
    out.print(
        Text.assemble((summary.title, f"bold {_TONES[summary.tone]}"), (f"  case {case.id}", "dim"))
    )
    out.print(plain(summary.reason))
    out.print()
    rows = Table.grid(padding=(0, 2))
    rows.add_column(style="bold", no_wrap=True)
    rows.add_column(overflow="fold")
    for label, content in _rows(case):
        rows.add_row(label, content)
    for note in summary.notes:
        rows.add_row("Note", plain(note, "yellow"))
    if rows.row_count:
        out.print(rows)
        out.print()
    # Outside the table, which would break a command or a path that is to be copied.
    command = case.flake and case.flake.command
    for label, text in (("See it fail", command), ("Next", summary.next_step), ("Report", report)):
        if text:
            out.print(Text.assemble((f"{label}: ", "bold"), plain(text)), soft_wrap=True)


def print_gates(verification: Verification) -> None:
    rows = Table.grid(padding=(0, 2))
    for _ in range(2):
        rows.add_column(no_wrap=True)
    rows.add_column(overflow="fold")
    for gate in verification.reached:
        is_idle = gate.advisory and gate.status == "not_run"
        mark = Text(gate.wording, "dim") if is_idle else Text(*_MARKS[gate.wording])
        rows.add_row(gate.name, mark, plain(gate.detail, "dim" * is_idle))
    out.print(rows)
    out.print()
    for difference in verification.differences:
        out.print(Text.assemble(("Differs: ", "bold"), plain(difference)))
    for change in verification.test_changes:
        out.print(Text.assemble(("Changed test: ", "bold"), plain(f"{change.path}:{change.line}")))
        for sign, text, colour in (("-", change.before, "red"), ("+", change.after, "green")):
            for line in text.splitlines():
                out.print(plain(f"{sign}{line}", colour))
    for gap in verification.untested:
        out.print(Text.assemble(("Not tested: ", "bold"), plain(gap)))
    if stopped := verification.stopped_at:
        ending = f"{verification.outcome.capitalize()} at `{stopped.name}`; no later gate was run."
        out.print(plain(ending, "bold red" if verification.outcome == "rejected" else "yellow"))
    else:
        out.print(Text.assemble(("Verified. ", "bold green"), plain(tally(verification))))


def _rows(case: Case) -> list[tuple[str, RenderableType]]:
    rows = _what_failed(case)
    if case.ranking and case.ranking.suspects and not case.origin:
        rows.append(("Suspects", _suspects(case)))
    if case.suspect_commits:
        rows.append(("Suspect\ncommits", _suspect_commits(case)))
    if culprit := case.culprit:
        rows.append(
            ("Culprit", Text.assemble((short(culprit.commit), "cyan"), " ", plain(culprit.subject)))
        )
        for other in case.other_culprits:
            also = Text.assemble((short(other.commit), "cyan"), " ", plain(other.subject))
            rows.append(("and", also))
    elif case.bisection:
        none = "No commit" if case.dependency or case.dates or case.origin else "None"
        rows.append(("Culprit", plain(f"{none}: {case.bisection.reason}.")))
    if package := case.dependency:
        rows.append(("Package", plain(package.move)))
        if call := package.call:
            place = plain(f"{call.path}:{call.line}", "cyan")
            rows.append(("Called at", Text.assemble(place, "  ", plain(call.source[:240]))))
    for read in case.dates.reads if case.dates else ():
        place = plain(f"{read.path}:{read.line}", "cyan")
        rows.append(("Clock read", Text.assemble(place, "  ", plain(read.source[:240]))))
    for similar in case.similar[:1]:
        rows.append(
            ("Similar", plain(f"Case {similar.case}: {similar.likeness}. {similar.mending}"))
        )
    if minimal := case.minimal:
        rows.append(("Request", plain(spell_request(minimal))))
        if minimal.test:
            show = f"faultlens show {case.id[:8]} --format test"
            rows.append(("Test", plain(f"{minimal.test.path}, from `{show}`")))
    return rows + list(_patches(case))


def _patches(case: Case) -> Iterator[tuple[str, RenderableType]]:
    yield from _verified(case)
    for number, it in enumerate(case.all_suggestions, 1):
        show = f"`faultlens show {case.id[:8]} --format patch --suggestion {number}` prints it."
        advice = " ".join(filter(None, [it.caveat, it.diff and show]))
        lines = [
            *_changed_lines(it.diff or ""),
            plain(advice, "yellow" if it.kind == "edit" else "dim"),
        ]
        yield _SUGGESTIONS[it.kind], Group(plain(it.summary), *lines)
    if case.together:
        yield "Together", plain(sentence(case.together.summary))


def _verified(case: Case) -> Iterator[tuple[str, RenderableType]]:
    if not case.verified:
        for attempt in case.attempts:
            if stopped := attempt.verification.stopped_at:
                why = f"{attempt.patch.summary}. Gate {stopped.name}: {stopped.detail}"
                yield attempt.verification.outcome.capitalize(), plain(why)
        for asked in case.consultations:
            yield "Model", plain(f"{sentence(asked.reason)} It took {asked.spending}.")
        return
    patch, verification = case.verified.patch, case.verified.verification
    caveat = [plain(patch.caveat, "dim")] if patch.caveat else []
    yield "Patch", Group(plain(patch.summary), *_changed_lines(patch.diff), *caveat)
    if patch.support:
        yield "Support", plain(patch.support)
    if places := [f"{change.path}:{change.line}" for change in verification.test_changes]:
        yield "Tests", plain(f"It changes what they expect, at {some(places)}.", "yellow")
    for gate in verification.advice:
        yield "Advice", plain(f"Gate {gate.name}: {gate.detail}", "yellow")
    if others := len(case.proven) - 1:
        yield "Others", plain(f"{others} more passed the gates too; the report has the diffs.")
    if risk := verification.risk:
        chief = f", mostly since {risk.reasons[0].reason}" if risk.reasons else ""
        yield "Risk", plain(f"{risk.score:.2f} of 1{chief}")


def _what_failed(case: Case) -> list[tuple[str, RenderableType]]:
    rows: list[tuple[str, RenderableType]] = []
    if (flake := case.flake) and flake.summary:
        place = plain(f"{flake.path}:{flake.line}", "cyan")
        at = [Text.assemble(place, "  ", plain((flake.source or "")[:240]))] * bool(flake.path)
        rows.append(("Why", Group(plain(flake.summary, "bold"), *at)))
    if said := incident.headline(case):
        rows.append(("Why", plain(said, "bold")))
    if case.divergence:
        rows.append(("Differs" if rows else "Why", _why(case.divergence)))
    if case.tests:
        more = [f"and {count(len(case.tests) - 3, 'more test')}"] if len(case.tests) > 3 else []
        rows.append(("Failing", plain("\n".join(case.tests[:3] + more))))
    if case.issue:
        rows.append(("Issue", plain(case.issue_title)))
    if case.failures:
        rows.append(("Error", plain(case.failures[0].headline[:240])))
    if facts := incident.facts(case):
        rows.append(("Seen", plain("\n".join(facts))))
    if given := case.replay and spell_inferred(case.replay):
        rows.append(("Given", plain(given)))
    is_explained = case.divergence and case.divergence.against != "test"
    if case.values and case.values[0].variables and not is_explained:
        rows.append(("Values", _values(case.values[0])))
    return rows


def _why(divergence: Divergence) -> Group:
    origin, *later = divergence.chain
    lines = [plain(lead(divergence), "bold"), _at(origin, origin.source)]
    if origin.given:
        given = ", ".join(f"{one.name} = {cut(one.value, 60)}" for one in origin.given)
        lines.append(plain(f"with {given}", "dim"))
    steps = [link for link in later if link.kind != "failure"]
    lines += (_at(link, wording(link)) for link in steps[:_LINKS])
    if more := len(steps[_LINKS:]) + divergence.left_out:
        lines.append(plain(f"and {count(more, 'more step')} to the failure", "dim"))
    notes = caveats(divergence.model_copy(update={"left_out": 0}))
    return Group(*lines, *(plain(note, "dim") for note in notes))


def _at(link: Link, text: str) -> Text:
    return Text.assemble(plain(f"{link.path}:{link.line}", "cyan"), "  ", plain(text))


def _values(frame: FrameVariables) -> Group:
    place = plain(f"{frame.path}:{frame.line}", "cyan")
    shown = (plain(f"{one.name} = {cut(one.value, 120)}") for one in frame.variables[:_VARIABLES])
    return Group(Text.assemble(place, "  ", plain(frame.symbol)), *shown)


def _suspects(case: Case) -> Group:
    assert case.ranking
    lines = []
    for index, suspect in enumerate(case.ranking.suspects[:_SUSPECTS]):
        place = plain(f"{suspect.path}:{suspect.line}", "cyan")
        churn = "" if suspect.churn is None else f"  churn {suspect.churn:.1f}"
        score, symbol = f"{suspect.score:.2f}  ", plain(suspect.symbol)
        lines.append(Text.assemble((score, "dim"), place, "  ", symbol, (churn, "dim")))
        if index == 0:
            lines += (plain(f"      {reason}", "dim") for reason in suspect.reasons[:3])
    # Beside a measured culprit, an estimate would only distract.
    if case.ranking.assurance and not case.culprit:
        lines.append(plain(case.ranking.assurance, "dim"))
    return Group(*lines)


def _suspect_commits(case: Case) -> Group:
    lines = (
        Text.assemble(
            (f"{c.score:.2f}  ", "dim"), (short(c.commit), "cyan"), "  ", plain(c.subject)
        )
        for c in case.suspect_commits[:_SUSPECTS]
    )
    return Group(*lines)


def _changed_lines(diff: str) -> list[Text]:
    changed = [
        plain(str(line).rstrip("\r\n"), "green" if line.is_added else "red")
        for line in changed_lines(diff)
    ]
    left_out = len(changed) - _DIFF_LINES
    return changed[:_DIFF_LINES] + [Text(f"and {count(left_out, 'more line')}", "dim")] * (
        left_out > 0
    )
