"""A recorded run, statement by statement, with each name's value at any time."""

import math
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from faultlens.core.git.repository import Tree
from faultlens.execution.recording import Call
from faultlens.reproduce.divergence.edits import function_at
from faultlens.reproduce.divergence.syntax import Syntax, syntax_of


@dataclass(eq=False)
class Moment:
    """One run of a statement. For a call without lines, all of that call."""

    frame: "Frame"
    syntax: Syntax
    # By line, when it first came to that.
    times: dict[int, int]
    calls: list[Call] = field(default_factory=list)
    next: "Moment | None" = None

    @property
    def start(self) -> int:
        return min(self.times.values())

    @cached_property
    def inputs(self) -> dict[str, str]:
        """The values that it read, by the names that they were recorded under."""
        frame, found = self.frame, dict[str, str]()
        for written, line in self.syntax.reads.items():
            time = self.times.get(line, max(self.times.values()))
            if (name := frame.known_as(written)) and (value := frame.value(name, time)):
                found.setdefault(name, value)
        return found

    @cached_property
    def outputs(self) -> dict[str, str]:
        """The values that it assigned, or that it read and left changed."""
        frame = self.frame
        changed = (name for name, value in self.inputs.items() if self.after(name) != value)
        names = [*sorted(self.syntax.assigns & frame.history.keys()), *changed]
        return {name: value for name in names if (value := self.after(name))}

    def after(self, name: str) -> str | None:
        return self.frame.value(name, self.next.start if self.next else math.inf)

    @property
    def decision(self) -> bool | None:
        """Whether its condition held, or its loop went on."""
        body, call = self.syntax.body, self.frame.call
        if not body or (call.raised and self is self.frame.last):
            return None
        return bool(self.next and self.next.syntax.line in body)


class Frame:
    def __init__(self, call: Call, tree: Tree, *, with_lines: bool) -> None:
        self.call, self.tree, self.has_lines = call, tree, with_lines and call.has_lines

    @cached_property
    def syntax(self) -> dict[int, Syntax]:
        path = self.call.path
        return syntax_of(path, self.tree.read(path), self.lines) if path else {}

    @cached_property
    def lines(self) -> range:
        """Those of its function."""
        call = self.call
        return function_at(self.tree, call.path, call.line) if call.path else range(0)

    @cached_property
    def history(self) -> dict[str, list[tuple[float, str]]]:
        call, found = self.call, defaultdict[str, list[tuple[float, str]]](list)
        seen = ((step.time, step.seen) for step in call.steps)
        for time, values in [(call.time, call.arguments), *seen, (math.inf, call.seen_at_end)]:
            for name, value in values.items():
                found[name].append((time, value))
        return dict(found)

    @cached_property
    def moments(self) -> list[Moment]:
        call = self.call
        if not self.has_lines:
            line, reads = call.line, dict.fromkeys(call.arguments, call.line)
            whole = Syntax(line, line, lines=list(self.lines), reads=reads)
            calls = [inner for step in call.steps for inner in step.calls]
            return [Moment(self, whole, {line: call.time}, calls)]
        found: list[Moment] = []
        for step in call.steps:
            syntax = self.syntax.get(step.line)
            # A line with no statement of its own, such as a closing bracket, goes with the last.
            if not found or (syntax and syntax is not found[-1].syntax):
                found.append(Moment(self, syntax or Syntax(step.line, step.line), {}))
                if len(found) > 1:
                    found[-2].next = found[-1]
            found[-1].times.setdefault(step.line, step.time)
            found[-1].calls += step.calls
        return found

    @cached_property
    def last(self) -> Moment:
        """The statement that returned or raised, which a `finally` may have followed."""
        call, moments = self.call, self.moments
        if call.raised and moments[-1].syntax.kind in ("raise_statement", "throw_statement"):
            return moments[-1]
        if call.raised:
            there = (m for m in reversed(moments) if call.last_line in (*m.times, *m.syntax.lines))
            return next(there, moments[-1])
        returns = (m for m in reversed(moments) if m.syntax.kind == "return_statement")
        return next(returns, moments[-1])

    def value(self, name: str, time: float) -> str | None:
        known = self.history.get(name, [])
        position = bisect_right(known, time, key=lambda entry: entry[0])
        return known[position - 1][1] if position else None

    def known_as(self, name: str) -> str | None:
        """The longest start of a dotted name that has values."""
        # Java leaves out `this`.
        if name.partition(".")[0] not in self.history and f"this.{name}" in self.history:
            return f"this.{name}"
        while name and name not in self.history:
            name = name.rpartition(".")[0]
        return name or None
