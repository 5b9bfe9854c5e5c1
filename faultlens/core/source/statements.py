"""Which lines of a file hold code, and which statement each belongs to."""

from dataclasses import dataclass
from functools import lru_cache

from tree_sitter import Node

from faultlens.core.source.symbols import has_outline, is_source, parse

_STATEMENTS = ("_statement", "declaration", "_definition", "_clause")
# They end a block or open the next, and say nothing of their own.
_PUNCTUATION = frozenset({"{", "}", "(", ")", "[", "]", ";", ","})


@dataclass(frozen=True)
class Statement:
    # The grammar's name for it, such as `if_statement`.
    kind: str
    first_line: int
    # Of a compound statement this includes its body.
    last_line: int


@lru_cache(maxsize=512)
def statements(path: str, content: bytes | None) -> dict[int, Statement]:
    """The statement of each line.

    Blank lines, comments, docstrings and lone brackets are left out.
    """
    return statements_of(path, parse(path, content)) if content and has_outline(path) else {}


def statements_of(path: str, root: Node) -> dict[int, Statement]:
    """The same for a part of the file."""
    found: dict[int, Statement] = {}
    stack: list[tuple[Node, Statement | None]] = [(root, None)]
    while stack:
        node, statement = stack.pop()
        if "comment" in node.type or _is_docstring(node):
            continue
        first, last = node.start_point[0] + 1, node.end_point[0] + 1
        # Rust's items, and the expression that ends a block.
        is_rust_step = path.endswith(".rs") and node.is_named and _is_item_or_in_block(node)
        if is_rust_step or (node.type.endswith(_STATEMENTS) and not _is_inside_expression(node)):
            statement = Statement(node.type, first, last)
        if node.child_count and "string" not in node.type:
            stack.extend((child, statement) for child in reversed(node.children))
        elif statement and node.type not in _PUNCTUATION:
            for line in range(first, last + 1):
                found.setdefault(line, statement)
    return found


def _is_docstring(node: Node) -> bool:
    only = node.children[0] if node.type == "expression_statement" else None
    return bool(only and only.type in ("string", "concatenated_string"))


def _is_item_or_in_block(node: Node) -> bool:
    return node.type.endswith("_item") or bool(node.parent and node.parent.type == "block")


def _is_inside_expression(node: Node) -> bool:
    """As the `for` and `if` of a comprehension are."""
    return node.type in ("for_in_clause", "if_clause")


def tokens(path: str, content: bytes | None, *, loosely: bool = False) -> list[tuple[int, bytes]]:
    """What is left of a file without layout, comments and docstrings. Empty if it is not code.

    `loosely` also evens out what formatters choose, and leaves out the type hints of functions.
    """
    found = []
    stack = [(parse(path, content), 0)] if content and is_source(path) else []
    while stack:
        node, depth = stack.pop()
        if "comment" in node.type or _is_docstring(node) or (loosely and _is_optional(node)):
            continue
        if loosely and node.type in ("parenthesized_expression", "typed_parameter"):
            stack.extend((child, depth) for child in reversed(node.named_children))
        elif node.child_count and "string" not in node.type:
            # The depth keeps indentation that has a meaning.
            stack.extend((child, depth + 1) for child in reversed(node.children))
        else:
            text = node.text or b""
            found.append((depth, text.replace(b"'", b'"') if loosely else text))
    return found


def _is_optional(node: Node) -> bool:
    hint = node.next_sibling if node.type in (":", "->") else node
    # The hint of a class's field is often read when the program runs.
    is_hint = hint and hint.type == "type" and hint.parent and hint.parent.type != "assignment"
    return bool(is_hint) or node.type in (",", "type_annotation")
