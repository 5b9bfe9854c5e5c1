"""A wrong operator, keyword or small number, and a missing negation."""

from collections.abc import Iterator

from faultlens.core.source.swaps import replacements
from faultlens.repair.patch.scope import EditScope, TemplateFix
from faultlens.repair.patch.syntax import (
    ASSIGNMENTS,
    CALLS,
    COMPARISONS,
    CONNECTIVES,
    INTEGERS,
    Syntax,
)

_BITWISE = ("&", "|", "^")
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_IDENTITY = {"==": "is", "is": "==", "!=": "is not", "is not": "!="}
_STRICTNESS = {"==": "===", "===": "==", "!=": "!==", "!==": "!="}


def slips(node: Syntax, _: EditScope) -> Iterator[TemplateFix]:
    """The swaps of one token that are commonest, as faults and as fixes."""
    if node.children and node.node.is_named:
        return
    for new in replacements(node.node):
        if not new and node.parent:
            yield TemplateFix(node.start, node.parent.children[-1].start, "", 1)
        elif node.kind in _MIRRORED:
            # Of two that both pass, the one that changes a single thing about the comparison.
            is_near = new[0] == node.kind[0] or new == _MIRRORED[node.kind]
            yield TemplateFix.of(node, new, 1 if is_near else 0.8)
        else:
            yield TemplateFix.of(node, new, 0.7 if node.kind in INTEGERS else 1)


def operators(node: Syntax, scope: EditScope) -> Iterator[TemplateFix]:
    dialect, token, parent = scope.dialect, node.kind, node.parent
    if node.node.is_named or not parent:
        return
    others: dict[str, float] = {}
    if parent.operator or parent.kind in ASSIGNMENTS:
        suffix = "" if parent.operator else "="
        plain = token.removesuffix(suffix)
        for group in (dialect.arithmetic, _BITWISE):
            for new in group if plain in group else ():
                # Products, quotients and remainders are taken for each other more than for sums.
                others[new + suffix] = 0.2 if {plain, new} & {"+", "-"} else 0.5
    if parent.kind in ASSIGNMENTS:
        others |= {"+=": 0.3} if token == "=" else {"=": 0.3}
    elif parent.operator in COMPARISONS:
        ordered = token in _MIRRORED
        others |= dict.fromkeys((dialect.equals, "!=") if ordered else _MIRRORED, 0.25)
    kin = {"python": _IDENTITY, "javascript": _STRICTNESS}.get(dialect.name, {})
    if parent.operator in kin:
        others[kin[token]] = 0.3
    yield from (TemplateFix.of(node, new, prior) for new, prior in others.items())
    if parent.operator in ("==", "!=") and dialect.name == "java":
        left, right = parent.operands
        if not {left.kind, right.kind} & {*INTEGERS, "null_literal"}:
            same = f"{left.under('postfix')}.equals({right.text})"
            yield TemplateFix.of(parent, "!" * (token == "!=") + same, 0.4)


def negations(node: Syntax, scope: EditScope) -> Iterator[TemplateFix]:
    if node.kind in ("unary_operator", "unary_expression") and node.children[0].kind == "-":
        yield TemplateFix.of(node, node.children[-1].text, 0.3)
    outer = node.wrapped
    is_answer = outer.is_in("return_statement", "lambda") or outer.role == "right"
    is_asked = node.is_condition or node.outer_operator in CONNECTIVES
    if node is not node.bare or node.negated or (outer.parent and outer.parent.negated):
        return
    word = "not" if scope.dialect.name == "python" else "prefix"
    if is_asked and node.node.is_named:
        # A comparison is better turned round by its operator.
        prior = 0.15 if node.operator else 0.9
    elif is_answer and (node.kind in CALLS or node.is_path) and not scope.sorts(node):
        prior = 0.3
    else:
        return
    yield TemplateFix.of(
        node, node.fitted(scope.dialect.negation.format(node.under(word)), word), prior
    )
