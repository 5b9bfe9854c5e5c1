"""Puts first the suspects that a tool or a run has pointed at, which no signal can outweigh."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from faultlens.cases.ranking import Suspect
from faultlens.core.source.diff_size import hunks_of
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import MODULE, Symbol
from faultlens.core.stacks.diagnostics import is_diagnostic
from faultlens.localize.ranking.inputs import RankingInputs

_PATCHED = "the verified patch changes this line"
_PARTS = "the failing run first differs here from the last one that passed"
_READS_THE_CLOCK = "it reads the clock, and the date decides the test"
_Place = tuple[str, int, Symbol]
_Reasons = Callable[[str, int], list[str]]


def with_leaders(
    inputs: RankingInputs, suspects: list[Suspect], reasons_at: _Reasons
) -> list[Suspect]:
    """The suspects, led by a diagnostic's place, the verified patch's lines, and the divergence.

    Without a patch or a culprit, the line that reads the clock leads a failure that depends on the
    date.
    """
    suspects = _led_by(_parted(inputs), _PARTS, suspects, reasons_at)
    reason, lines = (_PATCHED, _changed) if inputs.case.verified else (_READS_THE_CLOCK, _clock)
    suspects = _led_by(lines(inputs), reason, suspects, reasons_at)
    for place, message in islice(_diagnosed(inputs), 1):
        suspects = _led_by([place], f"the build reports: {message}", suspects, reasons_at)
    return suspects


def _led_by(
    places: Iterable[_Place], reason: str, suspects: list[Suspect], reasons_at: _Reasons
) -> list[Suspect]:
    leaders: list[Suspect] = []
    for path, line, symbol in places:
        if not any(_holds(leader, path, line) for leader in leaders):
            blank = Suspect(
                path=path,
                symbol=symbol.name,
                line=line,
                score=0,
                reasons=[],
                first_line=symbol.first_line,
                last_line=symbol.last_line,
                lines={},
                signals={},
            )
            same = (s for s in suspects if s.symbol == symbol.name and _holds(s, path, line))
            known = next(same, blank)
            suspects = [suspect for suspect in suspects if suspect is not known]
            is_led = known.score == 1 and known.line == line and _PATCHED in known.reasons
            is_led |= known.line == line and _PARTS in known.reasons
            reasons = known.reasons if is_led else reasons_at(path, line)
            reasons = [*reasons[:1], reason, *reasons[1:]]
            leaders.append(known.model_copy(update={"line": line, "reasons": reasons}))
    leaders.sort(key=lambda leader: -leader.score)
    lifted = (s.model_copy(update={"score": 1, "lines": s.lines | {s.line: 1}}) for s in leaders)
    return [*lifted, *suspects]


def _diagnosed(inputs: RankingInputs) -> Iterator[tuple[_Place, str]]:
    """The errors that a compiler, type checker or linter found outside the tests."""
    errors = (raised for failure in inputs.case.failures for raised in failure.stack.exceptions)
    for raised in filter(is_diagnostic, errors):
        for path, line in ((f.path, f.line) for f in raised.frames if f.in_repo and f.line):
            symbol = inputs.outline(path).at(line) or Symbol(MODULE, line, line)
            if not is_test_path(path) and not symbol.is_test:
                yield (path, line, symbol), raised.summary[:200]


def _changed(inputs: RankingInputs) -> Iterator[_Place]:
    verified = inputs.case.verified
    for hunk in hunks_of(verified.patch.diff) if verified else ():
        if hunk.path in inputs.tree and (inputs.is_product(hunk.path) or hunk.old):
            at = inputs.outline(hunk.path).at
            for start in hunk.starts:
                # Lines that are added at the end of a function stand before a line outside it.
                is_appended = not hunk.old and hunk.new[:1].isspace() and at(start - 1)
                line = max(start - 1 if is_appended and not at(start) else start, 1)
                yield hunk.path, line, at(line) or Symbol(MODULE, line, line)


def _parted(inputs: RankingInputs) -> Iterator[_Place]:
    found = inputs.case.divergence
    if found and found.against == "commit" and found.is_complete:
        path, line = found.origin.path, found.origin.line
        if path in inputs.tree and inputs.is_product_line(path, line):
            yield path, line, inputs.outline(path).at(line) or Symbol(MODULE, line, line)


def _clock(inputs: RankingInputs) -> Iterator[_Place]:
    dates = None if inputs.case.culprit else inputs.case.dates
    for read in dates.reads[:1] if dates else ():
        if inputs.is_product(read.path):
            symbol = inputs.outline(read.path).at(read.line)
            yield read.path, read.line, symbol or Symbol(MODULE, read.line, read.line)


def _holds(suspect: Suspect, path: str, line: int) -> bool:
    return suspect.path == path and suspect.first_line <= line <= suspect.last_line
