"""Puts the functions that runs have singled out before all other suspects."""

from collections.abc import Callable, Iterator

from faultlens.cases.models import Suspect
from faultlens.core.source.diff_size import hunks_of
from faultlens.core.source.symbols import MODULE, Symbol
from faultlens.localize.ranking.inputs import RankingInputs

_PATCHED = "the verified patch changes this line"
_READS_THE_CLOCK = "it reads the clock, and the date decides the test"


def led_by_runs(
    inputs: RankingInputs, suspects: list[Suspect], reasons_at: Callable[[str, int], list[str]]
) -> list[Suspect]:
    """The suspects, with the functions that the verified patch changes first.

    A run has shown that changing them fixes the failure, which no signal can. Without a patch
    or a culprit, the line that reads the clock leads a failure that depends on the date.
    """
    leaders: list[Suspect] = []
    reason, lines = (_PATCHED, _changed) if inputs.case.verified else (_READS_THE_CLOCK, _clock)
    for path, line, symbol in lines(inputs):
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
            reasons = reasons_at(path, line)
            reasons = [*reasons[:1], reason, *reasons[1:]]
            leaders.append(known.model_copy(update={"line": line, "reasons": reasons}))
    leaders.sort(key=lambda leader: -leader.score)
    lifted = (s.model_copy(update={"score": 1, "lines": s.lines | {s.line: 1}}) for s in leaders)
    return [*lifted, *suspects]


def _changed(inputs: RankingInputs) -> Iterator[tuple[str, int, Symbol]]:
    verified = inputs.case.verified
    for hunk in hunks_of(verified.patch.diff) if verified else ():
        if hunk.path in inputs.tree and (inputs.is_product(hunk.path) or hunk.old):
            at = inputs.outline(hunk.path).at
            for start in hunk.starts:
                # Lines that are added at the end of a function stand before a line outside it.
                is_appended = not hunk.old and hunk.new[:1].isspace() and at(start - 1)
                line = max(start - 1 if is_appended and not at(start) else start, 1)
                yield hunk.path, line, at(line) or Symbol(MODULE, line, line)


def _clock(inputs: RankingInputs) -> Iterator[tuple[str, int, Symbol]]:
    dates = None if inputs.case.culprit else inputs.case.dates
    for read in dates.reads[:1] if dates else ():
        if inputs.is_product(read.path):
            symbol = inputs.outline(read.path).at(read.line)
            yield read.path, read.line, symbol or Symbol(MODULE, read.line, read.line)


def _holds(suspect: Suspect, path: str, line: int) -> bool:
    return suspect.path == path and suspect.first_line <= line <= suspect.last_line
