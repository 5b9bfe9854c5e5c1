"""A test's run as a tree of calls with their values, in one form for every language.

A recorder gives a list of events, in the order that they happened:

    ["call", id, parent, path, symbol, line, {name: value}]   with the arguments, in their order
    ["line", id, line, {name: value}]                         the line is about to run
    ["return", id, line, {name: value}, value]                a generator gives "yielded VALUE"
    ["raise", id, line, {name: value}, "Type: message"]       an exception leaves the call
    ["skip", path, symbol]                                    its further calls are left out
    ["cut", id]                                               its further lines are left out
    ["end"]                                                   nothing was left out at the end

Only the repository's code is recorded, tests included. `parent` is the id of the nearest recorded
caller, or null. With each event of a call come the values that have changed since its last one, of
at least the names that the line before and the line to come mention. A name may be dotted, as in
`self.total`. A recorder that sees no lines gives calls and their ends alone.

A value is printed text of at most 1,000 characters, with no addresses in it, and with
`…` wherever some is left out. Printing runs none of the project's code. Nothing here is redacted,
so a recording is never stored.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

_CUT_WORD = re.compile(r"""(?<![^\s'"(\[{,])[^\s'"(\[{,…]*…""")

Values = dict[str, str]


def without_cut_words(value: str) -> str:
    """What is left of a secret that a recorder has cut would not be recognized."""
    return _CUT_WORD.sub("…", value)


@dataclass(frozen=True)
class FrameValues:
    """The arguments and locals of one of the repository's frames, as a failure left them."""

    path: str
    line: int
    symbol: str
    variables: Values


@dataclass(eq=False)
class Step:
    """One run of a line."""

    call: "Call"
    line: int
    # Its place among all events.
    time: int
    # What was seen to have changed just before it ran.
    seen: Values
    calls: list["Call"] = field(default_factory=list)


@dataclass(eq=False)
class Call:
    path: str
    symbol: str
    line: int
    time: int
    arguments: Values
    caller: Step | None = None
    steps: list[Step] = field(default_factory=list)
    # What it returned or raised. None if it never ended.
    result: str | None = None
    raised: bool = False
    last_line: int = 0
    seen_at_end: Values = field(default_factory=dict)
    # Its steps are all the lines that it ran. Otherwise some only stand for the calls it made.
    has_lines: bool = False

    def walk(self) -> Iterator["Call"]:
        """It and all the calls under it, in the order that they began."""
        waiting = [self]
        while waiting:
            yield (call := waiting.pop())
            waiting += reversed([inner for step in call.steps for inner in step.calls])


@dataclass(frozen=True)
class Recording:
    events: list[list[Any]]

    @property
    def is_whole(self) -> bool:
        return self.events[-1:] == [["end"]]

    @property
    def skipped(self) -> set[tuple[str, str]]:
        """The functions that were called too often for all their calls to be recorded."""
        return {(event[1], event[2]) for event in self.events if event[0] == "skip"}

    @cached_property
    def counts(self) -> Counter[tuple[str, str]]:
        """The recorded calls of each function."""
        return Counter((event[3], event[4]) for event in self.events if event[0] == "call")

    def named_values(self) -> Iterator[tuple[str, str]]:
        """Each value with its variable's name, and each result with its function's."""
        for call in self.tree().walk():
            for values in (call.arguments, *(step.seen for step in call.steps), call.seen_at_end):
                yield from values.items()
            yield call.symbol, call.result or ""

    def tree(self, most: Mapping[tuple[str, str], int] = {}, *, as_begun: bool = False) -> Call:
        """A root above the test and its fixtures.

        Of the functions in `most` it has only so many calls, and what the others called falls to
        their callers. `as_begun`, a call whose further lines were left out keeps its first ones.
        """
        made = Counter[tuple[str, str]]()
        root = Call("", "", 0, 0, {})
        calls: dict[object, Call] = {}
        stand_ins: dict[object, Call] = {}
        for time, (kind, *facts) in enumerate(self.events, 1):
            if kind == "call":
                number, parent, path, symbol, line, arguments = facts
                caller = calls.get(parent) or stand_ins.get(parent, root)
                made[path, symbol] += 1
                if made[path, symbol] > most.get((path, symbol), math.inf):
                    stand_ins[number] = caller
                    continue
                if not caller.has_lines:
                    caller.steps.append(Step(caller, caller.line, time, {}))
                calls[number] = Call(path, symbol, line, time, arguments, caller.steps[-1])
                caller.steps[-1].calls.append(calls[number])
            elif kind in ("skip", "end") or not (call := calls.get(facts[0])):
                continue
            elif kind == "line":
                call.has_lines = True
                call.steps.append(Step(call, facts[1], time, facts[2]))
            elif kind == "cut":
                call.has_lines &= as_begun
            else:
                _, call.last_line, call.seen_at_end, call.result = facts
                call.raised = kind == "raise"
        return root
