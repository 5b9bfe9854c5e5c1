"""Finds the tests that stand in a Rust file beside its code."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from faultlens.core.decoding import decode_source

_TEST = re.compile(r"#\[((\w+::)*\w*test(_case)?|quickcheck)\b.*")
ONLY_UNDER_TEST = re.compile(r"#!?\[cfg\((all\((\w+(=\"[^\"]*\")?,)*)?test\b.*")
# A macro that writes tests, or that is called to make one.
_MAKES_TESTS = re.compile(rb"\A(macro_rules! *)?[\w:]*(?<![a-z])(prop)?tests?(?![a-z])|#\[test\]")


def attributes(node: Node) -> list[Node]:
    """An item's attributes, the nearest first. The grammar puts them beside it."""
    found, above = [], node.prev_named_sibling
    while above and (above.type == "attribute_item" or above.type.endswith("comment")):
        found += [above] * (above.type == "attribute_item")
        above = above.prev_named_sibling
    return found


def is_test(node: Node) -> bool:
    return node.type == "function_item" and _is_marked(node, _TEST)


def items_of_tests(root: Node) -> Iterator[Node]:
    """The outermost items that are compiled for the tests alone."""
    for item in root.named_children:
        if item.type == "attribute_item" or item.type.endswith("comment"):
            continue
        is_macro = item.type in ("macro_definition", "macro_invocation", "expression_statement")
        if (
            is_test(item)
            or _is_marked(item, ONLY_UNDER_TEST)
            or (is_macro and root.type != "block" and _MAKES_TESTS.search(item.text or b""))
        ):
            yield item
        elif body := item.child_by_field_name("body"):
            yield from items_of_tests(body)


def _is_marked(node: Node, mark: re.Pattern[str]) -> bool:
    return any(mark.fullmatch("".join(decode_source(a.text).split())) for a in attributes(node))
