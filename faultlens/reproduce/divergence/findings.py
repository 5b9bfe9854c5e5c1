"""A difference between two runs, at the statement where it arose."""

import re
from dataclasses import dataclass

from faultlens.cases.explanation import NOT_CALLED, LinkKind
from faultlens.reproduce.divergence.alignment import CallPair, Pair
from faultlens.reproduce.divergence.comparison import Comparison, ending
from faultlens.reproduce.divergence.differences import Difference


@dataclass(frozen=True)
class Finding:
    kind: LinkKind
    # For an argument, the caller's statement.
    pair: Pair
    name: str
    difference: Difference
    # The call that it is about, or that was given the argument.
    callee: CallPair | None = None

    @property
    def is_edited(self) -> bool:
        """Whether code that differs between the two versions made it."""
        if self.kind == "call" and self.callee:
            return self.pair.is_edited or self.callee.is_of_one_version
        # A statement that only hands on an object does not make its fields.
        is_made_here = not self.pair.is_in_both or self.name in self.pair.moment.outputs
        if self.kind == "input" or (self.kind == "variable" and not is_made_here):
            return False
        return self.is_a_new_default or self.pair.is_edited

    @property
    def is_a_new_default(self) -> bool:
        if self.kind != "argument" or not self.callee or not (frame := self.callee.failing):
            return False
        text = frame.tree.lines(frame.call.path)
        first = min(line for moment in frame.moments for line in moment.times)
        header = (text[line - 1] for line in self.callee.edit.new if line <= first)
        return any(f"{self.name}=" in _without_hints(line) for line in header)


def results(runs: Comparison, pair: Pair) -> list[Finding]:
    """The calls of a statement that came out differently, latest first."""
    return [
        Finding("result", calls.end, "", found, calls)
        for calls in reversed(pair.calls)
        if (found := runs.result(calls))
    ]


def lone_call(calls: CallPair) -> Finding:
    assert calls.caller
    frames = calls.failing, calls.passing
    sides = ((ending(frame.call) or "") if frame else NOT_CALLED for frame in frames)
    return Finding("call", calls.caller, "", Difference(*sides), calls)


def edit(pair: Pair) -> Finding:
    sides = (moment.syntax.text if moment else "" for moment in (pair.failing, pair.passing))
    return Finding("edit", pair, "", Difference(*sides))


def _without_hints(line: str) -> str:
    return re.sub(r"(:[^=,]*)?\s*=", "=", line)
