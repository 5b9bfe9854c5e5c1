"""Finds a trace's lines again in a later version. An issue's trace is seldom of today's code."""

from dataclasses import replace

from faultlens.core.git.repository import Tree
from faultlens.core.source.symbols import MODULE, outline
from faultlens.core.stacks.models import Frame, Stack


def relocated(tree: Tree, stack: Stack) -> Stack:
    """The stack must have been resolved against the tree."""
    exceptions = [
        replace(raised, frames=[replace(f, line=line_today(tree, f)) for f in raised.frames])
        for raised in stack.exceptions
    ]
    return replace(stack, exceptions=exceptions)


def line_today(tree: Tree, frame: Frame) -> int | None:
    """The nearest line with its statement, or else of its function. None if both are gone."""
    if not frame.in_repo or not (was := frame.line):
        return frame.line
    name = (frame.function or "").rpartition(".")[2]
    text = tree.lines(frame.path)
    symbols = outline(frame.path, tree.read(frame.path)).symbols
    spans = [
        range(symbol.first_line, symbol.last_line + 1)
        for symbol in symbols
        if symbol.name.rpartition(".")[2] == name != MODULE
    ]
    same = [number for number, line in enumerate(text, 1) if line.strip() == frame.code]
    fitting = (
        [number for number in same if any(number in span for span in spans)]
        or [was if was in span else span[0] for span in spans]
        or same
    )
    if fitting:
        return min(fitting, key=lambda number: abs(number - was))
    # With neither a statement nor a plain name to check it by, the number has to be believed.
    return None if frame.code or name.isidentifier() or was > len(text) else was
