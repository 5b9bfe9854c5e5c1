"""The edits that the fix templates offer for suspect lines, the likeliest first."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from tree_sitter import Node

from faultlens.core.source.diff_size import size_of_edit
from faultlens.core.source.symbols import is_source, parse
from faultlens.core.stacks.models import Stack
from faultlens.repair.patch.scope import EditScope, Symptom, TemplateFix
from faultlens.repair.patch.syntax import FUNCTIONS, Syntax
from faultlens.repair.patch.templates import TEMPLATES

_SYMPTOMS: dict[Symptom, str] = {
    "absent": r"NoneType|NullPointer|of (undefined|null)|(undefined|null) is not|nil (pointer|map)",
    "zero": r"ZeroDivision|(divi(de|sion)|/) by zero",
    "key": r"KeyError",
    "bounds": r"IndexError|OutOfBounds|out of range|NoSuchElement|empty|values to unpack",
    "name": r"NameError|ReferenceError|AttributeError|is not a function",
}


@dataclass(frozen=True, eq=False)
class Candidate:
    path: str
    content: bytes = field(repr=False)
    # The line by which coverage and the ranking know the edited code.
    run_as: int
    family: str
    fix: TemplateFix
    # The line's suspicion times the template's prior.
    weight: float
    # It is within the body of a function, and so takes effect without a new import.
    is_in_body: bool

    @property
    def line(self) -> int:
        return self.content.count(b"\n", 0, self.fix.start) + 1

    @property
    def before(self) -> str:
        return self._lines_with(self.content[self.fix.start : self.fix.end])

    @property
    def after(self) -> str:
        return self._lines_with(self.fix.text.encode())

    @cached_property
    def size(self) -> int:
        return size_of_edit(self.before, self.after)

    def _lines_with(self, text: bytes) -> str:
        content, start, end = self.content, self.fix.start, self.fix.end
        head = content[content.rfind(b"\n", 0, start) + 1 : start]
        tail = content[end:].partition(b"\n")[0]
        return " ".join((head + text + tail).decode().split())


def symptom_of(stacks: Iterable[Stack]) -> Symptom:
    errors = " ".join(
        f"{raised.type} {raised.message}"
        for stack in stacks
        for raised in stack.exceptions
        if "Assert" not in (raised.type or "")
    )
    return next((name for name, signs in _SYMPTOMS.items() if re.search(signs, errors)), "other")


def candidates_in(
    path: str, content: bytes, suspicion: Mapping[int, float], symptom: Symptom
) -> list[Candidate]:
    """The edits that the fix templates offer for a file.

    `suspicion` is by line. Of two templates that make the same edit, the likelier counts.
    """
    if not is_source(path):
        return []
    try:
        content.decode()
    except UnicodeDecodeError:
        return []
    best: dict[tuple[int, int, bytes], Candidate] = {}
    for root in _roots(parse(path, content), suspicion):
        scope = EditScope(path, content, Syntax.of(root), symptom)
        for candidate in _of_scope(scope, suspicion):
            key = _essence(candidate.fix, content)
            if key and (key not in best or best[key].weight < candidate.weight):
                best[key] = candidate
    return sorted(best.values(), key=lambda candidate: -candidate.weight)


def _roots(file: Node, lines: Mapping[int, float]) -> Iterator[Node]:
    """The outermost functions that hold any of the lines, and such statements outside them."""
    stack = list(file.named_children)
    while stack:
        node = stack.pop()
        if not any(node.start_point[0] < line <= node.end_point[0] + 1 for line in lines):
            continue
        body = node.child_by_field_name("body") or node.child_by_field_name("definition")
        if (
            body
            and node.type not in FUNCTIONS
            and node.type.endswith(("_definition", "_declaration"))
        ):
            stack += [body] if node.type == "decorated_definition" else body.named_children
        else:
            yield node


def _of_scope(scope: EditScope, suspicion: Mapping[int, float]) -> Iterator[Candidate]:
    body = scope.root.part("body") if scope.root.kind in FUNCTIONS else None
    for node in scope.nodes:
        # Coverage may know a statement only by its first line.
        statement = next((outer for outer in node.outwards() if outer.is_statement), scope.root)
        lines = (code.node.start_point[0] + 1 for code in (node, statement))
        line = next((line for line in lines if line in suspicion), 0)
        is_in_body = bool(body and body.holds(node))
        for family, offer in TEMPLATES.items() if line else ():
            for fix in offer(node, scope):
                weight = suspicion[line] * fix.prior
                yield Candidate(scope.path, scope.content, line, family, fix, weight, is_in_body)


def _essence(fix: TemplateFix, content: bytes) -> tuple[int, int, bytes] | None:
    """The edit without what it leaves as it was. None if that is everything."""
    start, end, text = fix.start, fix.end, fix.text.encode()
    while text and start < end and text[0] == content[start]:
        start, text = start + 1, text[1:]
    while text and start < end and text[-1] == content[end - 1]:
        end, text = end - 1, text[:-1]
    return (start, end, text) if text or start < end else None
