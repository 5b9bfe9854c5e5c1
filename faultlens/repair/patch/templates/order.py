"""Arguments, operands, indices or branches the wrong way round."""

from collections.abc import Iterator
from itertools import combinations

from faultlens.repair.patch.scope import EditScope, TemplateFix
from faultlens.repair.patch.syntax import ARGUMENTS, CHOICES, INTEGERS, Syntax

_LISTS = ARGUMENTS | {"tuple", "expression_list", "pattern_list"}
# `+` joins text and lists too. A comparison is turned round by its operator.
_ORDERED = frozenset({"+", "-", "/", "//", "%", "**", "<<", ">>", "in", "or", "||", "??"})
_LONGEST = 6


def order(node: Syntax, scope: EditScope) -> Iterator[TemplateFix]:
    parts, prior = [], 0.5
    if node.kind in _LISTS:
        parts = [
            part.part("value") if part.kind == "keyword_argument" else part for part in node.parts
        ]
    elif node.kind == "subscript":
        parts = [*node.parts[1:]]
    elif node.kind in CHOICES:
        is_python = node.kind == "conditional_expression"
        parts, prior = [*(node.parts[::2] if is_python else node.parts[1:])], 0.2
    elif node.operator in _ORDERED:
        left, right = node.operands
        if node.operator != "+" or not {left.kind, right.kind} & INTEGERS:
            second = f"({left.text})" if left.binding <= node.binding else left.text
            between = scope.content[left.end : right.start].decode()
            yield TemplateFix.of(node, right.text + between + second, 0.35)
    for one, other in combinations(filter(None, parts[:_LONGEST]), 2):
        between = scope.content[one.end : other.start].decode()
        fit = max(scope.fit(one, other), 0.4)
        yield TemplateFix(one.start, other.end, other.text + between + one.text, prior * fit)
