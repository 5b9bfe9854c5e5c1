"""The cause in plain words. Each sentence rests on one section of the report."""

from collections.abc import Iterator
from typing import NamedTuple

from faultlens.cases.conditions import setting
from faultlens.cases.dates import CONDITION
from faultlens.cases.models import UNCOMMITTED, Case
from faultlens.cases.report.divergence import lead
from faultlens.cases.report.incident import headline
from faultlens.core.source.diff_size import hunks_of
from faultlens.core.source.roles import is_test_path
from faultlens.core.text import count, every_time, quoted, short, some

_LONGEST_QUOTE = 120


class Claim(NamedTuple):
    text: str
    # The id of the section that bears it out.
    section: str


def cause_of(case: Case) -> list[Claim]:
    """Empty until runs have shown the failure: a ranking alone explains nothing."""
    if not case.is_shown and not (case.flake and case.flake.command):
        return []
    parts = (_flake, _production, _divergence, _symptom, _needs, _onset, _package, _place)
    return [claim for part in parts for claim in part(case)]


def _flake(case: Case) -> Iterator[Claim]:
    if case.flake and case.flake.summary:
        yield Claim(case.flake.summary, "flake")


def _production(case: Case) -> Iterator[Claim]:
    if said := headline(case):
        yield Claim(said, "incident")


def _divergence(case: Case) -> Iterator[Claim]:
    if case.divergence:
        yield Claim(lead(case.divergence), "why")


def _symptom(case: Case) -> Iterator[Claim]:
    if case.slowdown:
        return
    failure = case.failures[0]
    path, function = failure.signature.path, failure.signature.function
    is_raised_there = path and function and not is_test_path(path)
    where = f", raised in {quoted(function)} in {quoted(path)}" if is_raised_there else ""
    others = len(case.tests) - 1
    more = f", and {count(others, 'other test')} with it" if others > 0 else ""
    error = quoted(failure.headline, _LONGEST_QUOTE)
    yield Claim(f"{quoted(failure.test)} fails with {error}{where}{more}.", "evidence")
    if not case.origin and case.trace and case.trace.path and (span := case.trace.path[-1]).service:
        began = f"{quoted(span.name)}, in the service {quoted(span.service)}"
        yield Claim(f"In its trace the error begins at {began}.", "evidence")


def _needs(case: Case) -> Iterator[Claim]:
    found = case.reproduction
    needed = dict(found.conditions) if found else {}
    if days := needed.pop(CONDITION, None):
        yield Claim(f"It fails only {days}.", "ledger")
    for read in case.dates.reads[:1] if case.dates else ():
        yield Claim(f"The clock is read at {quoted(f'{read.path}:{read.line}')}.", "culprit")
    if needed:
        settings = some([quoted(setting(*each)) for each in needed.items()])
        yield Claim(f"It needs {settings} in order to fail.", "ledger")
    if found and found.polluters and not found.flake:
        yield Claim(f"It fails only after {some(list(map(quoted, found.polluters)))}.", "ledger")


def _onset(case: Case) -> Iterator[Claim]:
    if not (culprit := case.culprit):
        return
    change = (
        "your uncommitted changes"
        if culprit.commit == UNCOMMITTED
        else f"commit {quoted(short(culprit.commit))}"
    )
    times = every_time(culprit.runs)
    times += " when provoked" * bool(case.reproduction and case.reproduction.varies)
    yield Claim(f"It began with {change}: it fails {times} there, and passes before.", "culprit")
    for other in case.other_culprits:
        also = f"With that undone, {quoted(short(other.commit))} breaks it as well"
        yield Claim(f"{also}: it fails {times} there, and passes before.", "culprit")


def _package(case: Case) -> Iterator[Claim]:
    if package := case.dependency:
        name, good, bad = map(quoted, (package.name, package.good, package.bad))
        yield Claim(f"The same code fails with {name} {bad}, and passes with {good}.", "culprit")
        if call := package.call:
            yield Claim(f"The test reaches it at {quoted(f'{call.path}:{call.line}')}.", "culprit")


def _place(case: Case) -> Iterator[Claim]:
    suspects = case.ranking.suspects if case.ranking else []
    if hunks := list(hunks_of(case.verified.patch.diff)) if case.verified else []:
        first, places = hunks[0], some([quoted(f"{hunk.path}:{hunk.line}") for hunk in hunks])
        sides = first.old.strip(), first.new.strip()
        is_short = all(0 < len(side) <= _LONGEST_QUOTE and "\n" not in side for side in sides)
        swap = f"{quoted(sides[1])} in place of {quoted(sides[0])}"
        change = swap if is_short and len(hunks) == 1 else "a change"
        yield Claim(f"It passes with {change} at {places}.", "patch")
    elif suspects and not (case.dependency or case.dates or case.flake or case.origin):
        top = f"{quoted(suspects[0].symbol)} at {quoted(f'{suspects[0].path}:{suspects[0].line}')}"
        yield Claim(f"The evidence points most at {top}, which no run has proved.", "suspects")
