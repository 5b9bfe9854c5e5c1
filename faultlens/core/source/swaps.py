"""Changes of one token that are both common faults and common fixes, in every language we parse."""

from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from faultlens.core.decoding import decode
from faultlens.core.source.symbols import parse


def _each_other(*groups: str) -> dict[str, list[str]]:
    """A token may become any other of a group that it is in."""
    others: dict[str, list[str]] = {}
    for tokens in (group.split(",") for group in groups):
        for token in tokens:
            others.setdefault(token, []).extend(other for other in tokens if other != token)
    return others


_OPERATORS = _each_other(
    "+,-", "*,/", "<<,>>", "&,|", "+=,-=", "*=,/=", "&=,|=", "++,--",
    "<,<=,>,>=", "==,!=", "===,!==", "is,is not", "in,not in", "and,or", "&&,||",
) | {"//": ["*"], "%": ["*"], "**": ["*"], "not": [""], "!": [""]}  # fmt: skip
# The nodes in which those tokens are operators: `<` also opens a list of types, and `in` a loop.
_OPERATIONS = frozenset({
    "binary_operator", "boolean_operator", "comparison_operator", "not_operator",
    "augmented_assignment", "binary_expression", "unary_expression", "update_expression",
    "assignment_expression", "augmented_assignment_expression", "assignment_statement",
    "inc_statement", "dec_statement",
})  # fmt: skip
_KEYWORDS = _each_other("True,False", "true,false", "break,continue")
_CALLS = _each_other("min,max", "any,all", "floor,ceil", "Min,Max", "Floor,Ceil")
_INTEGERS = frozenset({"integer", "decimal_integer_literal", "int_literal", "number"})
# What is written in these does not run.
_INERT = frozenset({"type", "type_annotation", "type_alias_declaration", "ERROR"})


@dataclass(frozen=True)
class Swap:
    line: int
    # In bytes, from the start of the file.
    start: int
    end: int
    old: str
    new: str

    def applied_to(self, content: bytes) -> bytes:
        rest = content[self.end :]
        return content[: self.start] + (self.new.encode() + rest if self.new else rest.lstrip(b" "))


def swaps(path: str, content: bytes) -> Iterator[Swap]:
    """All that a source file allows, top to bottom. The result parses, but may not compile."""
    stack = [parse(path, content)]
    while stack:
        node = stack.pop()
        if node.type in _INERT:
            continue
        # `is not` and `not in` are one operator of two tokens.
        if node.is_named and node.children:
            stack += reversed(node.children)
            continue
        for new in replacements(node):
            yield Swap(node.start_point[0] + 1, node.start_byte, node.end_byte, _text(node), new)


def replacements(token: Node) -> list[str]:
    """An empty one removes it."""
    parent, text = token.parent, _text(token)
    if not parent:
        return []
    if token.type in _INTEGERS:
        # A leading zero would make it octal.
        is_plain = text.isdecimal() and len(text) < 19 and text == str(int(text))
        return [str(n) for n in (int(text) + 1, int(text) - 1) if n >= 0] if is_plain else []
    if token.type.endswith("identifier"):
        follower = token.next_sibling or parent.next_sibling
        is_called = follower and follower.type in ("arguments", "argument_list")
        return _CALLS.get(text, []) if is_called else []
    if token.type == text.lower() and text in _KEYWORDS:
        return _KEYWORDS[text]
    return _OPERATORS.get(token.type, []) if _is_operator(token, parent) else []


def _text(token: Node) -> str:
    return " ".join(decode(token.text).split())


def _is_operator(token: Node, parent: Node) -> bool:
    if parent.type == "unary_expression":
        # Go's `*p` and `&v` have no counterpart.
        return token.type == "!"
    if token.type == "in" and parent.type == "binary_expression":
        # JavaScript has no `not in`.
        return False
    return parent.type in _OPERATIONS and not token.is_named
