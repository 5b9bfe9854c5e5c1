"""What each statement of a file reads, assigns and decides."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from tree_sitter import Node

from faultlens.core.decoding import decode
from faultlens.core.source.nodes import descendants
from faultlens.core.source.statements import statements_of
from faultlens.core.source.symbols import has_outline, parse

HANDLERS = ("except_clause", "catch_clause")
_DOTTED = re.compile(rb"[\w$\x80-\xff]+(?:\.[\w$\x80-\xff]+)*")
_NAMES = frozenset(
    {"identifier", "this", "attribute", "member_expression", "field_access"}
    | {"shorthand_property_identifier", "shorthand_property_identifier_pattern"}
)
# By kind of node, the field that it gives a value to.
_TARGETS = {
    **dict.fromkeys(("assignment", "augmented_assignment", "for_statement"), "left"),
    **dict.fromkeys(("assignment_expression", "augmented_assignment_expression"), "left"),
    **dict.fromkeys(("variable_declarator", "named_expression", "enhanced_for_statement"), "name"),
    "for_in_statement": "left",
    "as_pattern": "alias",
}
# These name a member or a parameter, and no variable.
_LABELS = {"attribute": "attribute", "field_access": "field", "keyword_argument": "name"}
_LOOPS = ("for_", "while_", "enhanced_for_", "do_")


@dataclass(eq=False)
class Syntax:
    """A statement. Of a compound one, all but `last_line` is about its header."""

    line: int
    last_line: int
    kind: str = ""
    lines: list[int] = field(default_factory=list)
    text: str = ""
    # Dotted names, each with the first line that reads it.
    reads: dict[str, int] = field(default_factory=dict)
    assigns: set[str] = field(default_factory=set)
    condition: str | None = None
    # The lines that run if its condition holds, or its loop goes on.
    body: range | None = None
    # The first lines of the loops around it, outermost first. A loop is within itself.
    loops: tuple[int, ...] = ()

    @property
    def is_loop(self) -> bool:
        return self.loops[-1:] == (self.line,)


@lru_cache(maxsize=64)
def _parsed(path: str, content: bytes) -> tuple[Node, list[str]]:
    root, code = parse(path, content), bytearray(content)
    for comment in descendants(root, "comment", "line_comment", "block_comment"):
        span = slice(comment.start_byte, comment.end_byte)
        code[span] = re.sub(rb"[^\n]", b" ", content[span])
    return root, [line.strip() for line in decode(bytes(code)).split("\n")]


def code_lines(path: str, content: bytes | None) -> list[str]:
    """A file's lines without indentation and comments, an edit of which changes nothing."""
    return _parsed(path, content)[1] if content and has_outline(path) else []


@lru_cache(maxsize=4096)
def syntax_of(path: str, content: bytes | None, function: range) -> dict[int, Syntax]:
    """By line, for the function on these lines. Empty for a file that is not code."""
    if not content or not has_outline(path) or not function:
        return {}
    (root, text), by_first, found = _parsed(path, content), dict[int, Syntax](), dict[int, Syntax]()
    while around := [node for node in root.children if _holds(node, function)]:
        root = around[0]
    # A callback is part of its caller's statement.
    while root.parent and not root.type.endswith(("_statement", "declaration", "_definition")):
        root = root.parent
    for line, statement in sorted(statements_of(path, root).items()):
        first = statement.first_line
        if first not in by_first:
            by_first[first] = Syntax(first, statement.last_line, statement.kind)
        found[line] = by_first[first]
        found[line].lines.append(line)
    for one in by_first.values():
        one.text = " ".join(text[line - 1] for line in one.lines if line <= len(text))
    loops = defaultdict[int, list[int]](list)
    for node in _nodes(root, found):
        first = node.start_point[0] + 1
        body = node.child_by_field_name("consequence") or node.child_by_field_name("body")
        is_loop = node.type.startswith(_LOOPS) and node.type.endswith("_statement")
        if (own := by_first.get(first)) and body and (is_loop or "if_" in node.type):
            lines = range(body.start_point[0] + 1, body.end_point[0] + 2)
            inner = [line for line in lines if found.get(line, own) is not own]
            own.body = range(inner[0], inner[-1] + 1) if inner else None
            if condition := node.child_by_field_name("condition"):
                is_wrapped = condition.type == "parenthesized_expression"
                own.condition = _text(condition.named_children[0] if is_wrapped else condition)
            for line in range(first, lines.stop) if is_loop else ():
                loops[line].append(first)
    for one in by_first.values():
        one.loops = tuple(loops[one.line])
    return found


def _nodes(root: Node, found: dict[int, Syntax]) -> Iterator[Node]:
    """Outer before inner. On the way it notes each name with the statement that mentions it."""
    waiting = [(root, False, True)]
    while waiting:
        node, is_assigned, is_read = waiting.pop()
        line = node.start_point[0] + 1
        if node.type in _NAMES and _DOTTED.fullmatch(node.text or b""):
            if (statement := found.get(line)) and is_assigned:
                statement.assigns.add(_text(node))
            if statement and is_read:
                statement.reads.setdefault(_text(node), line)
            continue
        yield node
        target, label = (
            node.child_by_field_name(kinds.get(node.type, "")) for kinds in (_TARGETS, _LABELS)
        )
        operator = node.child_by_field_name("operator")
        is_update = node.type.startswith("augmented") or bool(operator and operator.text != b"=")
        # In `rows[key] = 1` nothing is assigned to a name.
        passes_on = "pattern" in node.type or node.type in ("tuple", "list")
        for child in reversed(node.named_children):
            if child == target:
                waiting.append((child, True, is_update and "for_" not in node.type))
            elif child != label:
                waiting.append((child, is_assigned and passes_on, is_read or not passes_on))


def _holds(node: Node, lines: range) -> bool:
    return node.start_point[0] < lines[0] and lines[-1] <= node.end_point[0] + 1


def _text(node: Node) -> str:
    lines = map(str.strip, decode(node.text or b"").split("\n"))
    return " ".join(line for line in lines if not line.startswith(("#", "//")))
