"""Parentheses that are missing, or in the wrong place."""

from collections.abc import Iterator

from faultlens.repair.patch.scope import EditScope, TemplateFix
from faultlens.repair.patch.syntax import COMPARISONS, CONNECTIVES, Syntax

_ASSOCIATIVE = CONNECTIVES | {"+", "*", "&", "|"}


def grouping(node: Syntax, scope: EditScope) -> Iterator[TemplateFix]:
    def between(one: Syntax, other: Syntax) -> str:
        return scope.content[one.start : other.end].decode()

    if node.kind == "parenthesized_expression" and node.parent:
        is_needed = node.parent.operator or node.parent.negated
        if is_needed and node.bare.binding <= node.parent.binding:
            yield TemplateFix.of(node, node.bare.text, 0.4)
    if not node.operator or node.operator in COMPARISONS:
        return
    if node.parent and _continues(node.parent, node):
        return
    # Any run of the terms of `a + b * c - d` may have been meant to go together.
    terms = list(_terms(node))
    grouped = {(inner.start, inner.end) for inner in node.walk() if inner.operator}
    operators = {inner.operator for inner in node.walk() if inner.operator}
    if len(operators) > 1 or not operators <= _ASSOCIATIVE:
        for index, first in enumerate(terms):
            for last in terms[index + 1 : index + 4]:
                if (first.start, last.end) not in grouped:
                    yield TemplateFix(first.start, last.end, f"({between(first, last)})", 0.45)
    if (negated := terms[0].negated) and node.operator in CONNECTIVES:
        whole = scope.dialect.negation.format(f"({between(negated, node)})")
        yield TemplateFix.of(node, whole, 0.3)


def _continues(outer: Syntax, inner: Syntax) -> bool:
    """Both are arithmetic, or both are logic."""
    if not outer.operator or not inner.operator or {outer.operator, inner.operator} & COMPARISONS:
        return False
    return (outer.operator in CONNECTIVES) == (inner.operator in CONNECTIVES)


def _terms(operation: Syntax) -> Iterator[Syntax]:
    stack = [operation]
    while stack:
        here = stack.pop()
        if _continues(operation, here):
            stack += reversed(here.operands)
        else:
            yield here
