"""Makes failing tests expect the values that they got, in their code or in their files of data."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from faultlens.core.git.repository import Tree
from faultlens.core.source import nodes
from faultlens.core.source.nodes import ancestors, descendants, lines_of, text
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import is_source, parse
from faultlens.execution.clone import Version
from faultlens.execution.results import RunResult, TestResult
from faultlens.repair.patch import edits
from faultlens.repair.patch.edits import Splice
from faultlens.repair.patch.outdated.assertions import Assertion, assertion_at
from faultlens.repair.patch.outdated.literals import LITERALS, is_same, replacing, value_of
from faultlens.repair.patch.outdated.mismatches import Mismatch, mismatches
from faultlens.repair.patch.trials import Trials

_ROUNDS = 10
_MOST_DATA_FILES = 2000


@dataclass(frozen=True)
class Complaint:
    """One assertion's failure."""

    test: str
    path: str
    line: int
    message: str
    assertion: Assertion | None
    root: Node


@dataclass(frozen=True)
class Update:
    complaint: Complaint
    mismatch: Mismatch
    splices: tuple[Splice, ...]
    # The literal's file, line and column, which stay as other lines change.
    place: tuple[str, int, int]


class ExpectedValues:
    """Each round tries one literal for each failure, and keeps those that took a failure away."""

    def __init__(self, trials: Trials) -> None:
        self._trials, self._clone = trials, trials.executor.clone
        self._tried: set[tuple[object, ...]] = set()
        # A literal that would have to change twice has no one right value.
        self._changed: set[tuple[str, int, int]] = set()

    def updated(self) -> Version | None:
        version = self._trials.executor.head
        for _ in range(_ROUNDS):
            complaints = self._complaints(version)
            updates = self._next(version, complaints) or self._next(
                version, self._in_full(version, complaints)
            )
            if not (trial := self._with(version, updates)):
                return None
            if self._trials.fixes(trial):
                return trial
            after = self._complaints(trial)
            kept = [update for update in updates if after and _helped(update, complaints, after)]
            self._changed.update(update.place for update in kept)
            version = self._with(version, kept) or version
            if kept and self._trials.fixes(version):
                return version
        return None

    def _with(self, version: Version, updates: list[Update]) -> Version | None:
        splices = [splice for update in updates for splice in update.splices]
        return edits.apply(self._clone, version, splices) if splices else None

    def _next(self, version: Version, complaints: list[Complaint]) -> list[Update]:
        tree, chosen = self._clone.tree(version.tree), dict[object, Update]()
        for complaint in complaints:
            for update in _updates(tree, complaint):
                key = (update.place, repr(update.mismatch))
                if (other := chosen.get(update.place)) and other.complaint.line != complaint.line:
                    break
                if key not in self._tried and not other and update.place not in self._changed:
                    self._tried.add(key)
                    chosen[update.place] = update
                    break
        return list(chosen.values())

    def _complaints(self, version: Version, source: Version | None = None) -> list[Complaint]:
        """Of a run of `version`, at the places that they have in `source`."""
        tree = self._clone.tree((source or version).tree)
        suite = self._trials.run(version) or RunResult({})
        failed = (result for result in suite.results.values() if result.failed)
        return [complaint for result in failed for complaint in _complaints_of(tree, result)]

    def _in_full(self, version: Version, complaints: list[Complaint]) -> list[Complaint]:
        """Frameworks shorten long values, or print only how they differ."""
        printing = {
            c.assertion.printing(c.path)
            for c in complaints
            if c.assertion and c.assertion.node.type != "if_statement"
        }
        splices = list(filter(None, printing))
        probe = edits.apply(self._clone, version, splices) if splices else None
        return self._complaints(probe, version) if probe else []


def _complaints_of(tree: Tree, result: TestResult) -> Iterator[Complaint]:
    for raised in result.stack.exceptions if result.stack and result.scope == "test" else ():
        own = (frame for frame in raised.frames if frame.in_repo and frame.path in tree)
        frame = next(own, None)
        # An error from within the product is no expectation.
        if frame and frame.line and is_test_path(frame.path) and is_source(frame.path):
            root = parse(frame.path, tree.read(frame.path) or b"")
            assertion = assertion_at(root, frame.line)
            yield Complaint(
                result.test, frame.path, frame.line, raised.message or "", assertion, root
            )


def _updates(tree: Tree, complaint: Complaint) -> Iterator[Update]:
    path = complaint.path
    for mismatch in mismatches(complaint.message, complaint.assertion):
        for literal in _literals(complaint, mismatch.expected):
            splices = tuple(replacing(path, literal, mismatch.actual))
            if splices:
                yield Update(complaint, mismatch, splices, (path, *literal.start_point))
        for splice in _in_data(tree, mismatch):
            yield Update(complaint, mismatch, (splice,), (splice.path, 0, 0))


def _literals(complaint: Complaint, expected: object) -> list[Node]:
    """Those with this value that may be the expectation, and not an input. The likeliest first."""
    assertion = complaint.assertion
    operand = assertion and assertion.operands[assertion.expected]
    found = [n for n in descendants(complaint.root, *LITERALS) if is_same(value_of(n), expected)]
    if operand and (own := [n for n in found if n == operand or operand in ancestors(n)]):
        return own
    if operand and operand.type in LITERALS:
        return []
    words = set(re.findall(r"\w+", f"{complaint.test} {complaint.message}"))

    def likelihood(literal: Node) -> tuple[int, bool, int, int]:
        row = next(
            (n for n in ancestors(literal) if len(_words(n)) > len(_words(literal))), literal
        )
        is_near = any(complaint.line in lines_of(n) for n in ancestors(literal) if n.parent)
        distance = abs(literal.start_point[0] - complaint.line)
        return -len(_words(row) - words), is_near, -distance, literal.start_byte

    inputs = assertion.operands[1 - assertion.expected] if assertion else None
    apart = (n for n in found if inputs not in [*ancestors(n)] and not _is_of_another(n, complaint))
    return sorted(apart, key=likelihood, reverse=True)


def _is_of_another(literal: Node, complaint: Complaint) -> bool:
    """Whether it is within another test."""
    function = nodes.function_of(literal)
    if not function or complaint.line in lines_of(function):
        return False
    name = nodes.name_of(function)
    return not name or (name.lower().startswith("test") and name not in complaint.test)


def _words(node: Node) -> set[str]:
    return set(re.findall(r"\w+", text(node)))


def _in_data(tree: Tree, mismatch: Mismatch) -> Iterator[Splice]:
    """A file of the tests' that holds just the expected text."""
    expected, actual = mismatch
    if isinstance(expected, str) and isinstance(actual, str) and expected.strip():
        paths = [p for p in tree.entries if is_test_path(p) and not is_source(p)][:_MOST_DATA_FILES]
        tree.prefetch(paths)
        sought = expected.encode(errors="replace")
        for path in paths:
            content = tree.read(path) or b""
            if content.strip() == sought.strip() and (start := content.find(sought)) >= 0:
                yield Splice(path, start, start + len(sought), actual.encode(errors="replace"))


def _helped(update: Update, before: list[Complaint], after: list[Complaint]) -> bool:
    """A changed input fails with the same expectation, and another row's with the new one."""
    own = update.complaint

    def expecting(complaints: list[Complaint], value: object) -> int:
        there = (c for c in complaints if (c.path, c.line) == (own.path, own.line))
        return sum(
            len({repr(m) for m in mismatches(c.message, c.assertion) if is_same(m.expected, value)})
            for c in there
        )

    old, new = update.mismatch
    if not expecting(before, old):
        return all((c.test, c.path, c.line) != (own.test, own.path, own.line) for c in after)
    is_spoilt = expecting(after, new) > expecting(before, new)
    return expecting(after, old) < expecting(before, old) and not is_spoilt
