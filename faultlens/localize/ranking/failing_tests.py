"""Reads a failing test's source, for the statement that failed and those that fed it."""

import re
from dataclasses import dataclass

from faultlens.cases.models import Failure
from faultlens.core.git.repository import Tree
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.statements import statements
from faultlens.core.source.symbols import Symbol, outline
from faultlens.localize.ranking.words import identifiers

# What a statement counts for, against the one that takes its value.
_DECAY = 0.7
# The statement just before may have set the inputs without sharing a name, as before `fail()`.
_JUST_BEFORE = 0.4
_ASSIGNMENT = re.compile(r"([^=(\"']*?):?=(?!=)")
_ALIAS = re.compile(r"\b(?:as|for) (\w+)")
_CHECK = re.compile(r"\s*(self\.|[A-Z]\w*\.)?(assert|expect|verify|require\.)")
_NO_VALUE = frozenset({"self", "this", "final", "var", "let", "const"})


@dataclass(frozen=True)
class TestStatement:
    """One statement of a failing test."""

    lines: range
    text: str
    # From 1 for the statement that failed, to 0 for one that has nothing to do with it.
    bearing: float


@dataclass(frozen=True)
class TestSource:
    """The statements of a failing test's function."""

    path: str
    # In order, up to the statement that failed. All of them if that is not known.
    steps: list[TestStatement]


def read_test(tree: Tree, failure: Failure) -> TestSource | None:
    if not (place := _place(tree, failure)):
        return None
    path, function, failed_at = place
    source, known = tree.lines(path), statements(path, tree.read(path))
    # A compound statement is left with its head, as its body has statements of its own.
    heads: dict[int, list[int]] = {}
    for line in range(function.first_line + 1, function.last_line + 1):
        if line in known and known[line].first_line > function.first_line:
            heads.setdefault(known[line].first_line, []).append(line)
    failed = known.get(failed_at or 0)
    # Only a statement such as `with raises(...)` fails as a whole, body and all.
    end = failed.last_line if failed and failed.kind == "with_statement" else failed_at
    spans = [
        range(lines[0], lines[-1] + 1)
        for first, lines in heads.items()
        if not (failed and end) or first <= end
    ]
    texts = [" ".join(source[span[0] - 1 : span[-1]]) for span in spans]
    certain = [not failed or span[0] >= failed.first_line for span in spans]
    bearings = _bearings(texts, certain)
    return TestSource(path, list(map(TestStatement, spans, texts, bearings)))


def _place(tree: Tree, failure: Failure) -> tuple[str, Symbol, int | None] | None:
    """The test's function, and the line of it that was running."""
    name = re.split(r"[\[(]", failure.name or failure.test or "")[0].rpartition("::")[2]
    frames = [
        (frame.path, symbol, frame.line)
        for frame in failure.stack.exceptions[0].frames
        if frame.in_repo and frame.line and frame.path in tree
        if (symbol := outline(frame.path, tree.read(frame.path)).at(frame.line))
        and symbol.is_function
        and (symbol.is_test or is_test_path(frame.path))
    ]
    named = [frame for frame in frames if frame[1].name.rpartition(".")[2] == name]
    if frames:
        return (named or frames)[-1]
    path = failure.path or (failure.test or "").partition("::")[0]
    symbols = outline(path, tree.read(path)).symbols
    return next(((path, s, None) for s in symbols if s.name.rpartition(".")[2] == name), None)


def _bearings(texts: list[str], certain: list[bool]) -> list[float]:
    """Follows the names in the failing statement back to where they got their values."""
    assigned = [_assigned(text) for text in texts]
    local = set[str]().union(*assigned)
    wanted: dict[str, float] = {}
    bearings = [0.0] * len(texts)
    for index in reversed(range(len(texts))):
        names = identifiers(texts[index]) & local
        if certain[index]:
            bearing = 1.0
        elif _CHECK.match(texts[index]):
            continue
        else:
            # A statement that assigns nothing may change what it is given.
            touched = assigned[index] or names
            bearing = _DECAY * max((wanted.get(name, 0) for name in touched), default=0)
            bearing = max(bearing, _JUST_BEFORE * any(certain[index + 1 : index + 2]))
            if "." not in texts[index].partition("=")[0]:
                wanted = {name: w for name, w in wanted.items() if name not in assigned[index]}
                names -= assigned[index] - identifiers(texts[index].partition("=")[2])
        bearings[index] = bearing
        wanted |= {name: max(bearing, wanted.get(name, 0)) for name in names}
    return bearings


def _assigned(text: str) -> set[str]:
    left = _ASSIGNMENT.match(text)
    if _CHECK.match(text):
        return set()
    return (identifiers(left[1]) if left else set(_ALIAS.findall(text))) - _NO_VALUE
