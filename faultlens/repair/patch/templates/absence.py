"""Zero, an empty text or an empty list mistaken for a value that is absent, and the reverse."""

from collections.abc import Iterator

from faultlens.repair.patch.scope import EditScope, TemplateFix
from faultlens.repair.patch.syntax import CALLS, Syntax


def absence(node: Syntax, scope: EditScope) -> Iterator[TemplateFix]:
    dialect = scope.dialect
    if not dialect.has_truthiness:
        return
    if node.negated and _is_value(node.negated):
        yield TemplateFix.of(
            node, node.fitted(dialect.is_absent.format(node.negated.text), "=="), 0.6
        )
    elif node.is_condition and _is_value(node) and not (node.parent and node.parent.negated):
        yield TemplateFix.of(node, dialect.is_present.format(node.text), 0.6)
    elif node.operator == dialect.either and not node.is_condition:
        yield from _default(node, scope)
    elif node.operator and node.operands[1].kind in ("none", "null", "undefined"):
        value = node.operands[0].text
        is_absent = node.operator in ("is", "==", "===")
        yield TemplateFix.of(node, dialect.negation.format(value) if is_absent else value, 0.25)


def _default(choice: Syntax, scope: EditScope) -> Iterator[TemplateFix]:
    """`value or fallback`"""
    value, fallback = choice.operands
    if scope.dialect.name != "python":
        yield TemplateFix.of(choice.children[1], "??", 0.7)
    elif value.callee == "get" and len(value.arguments) == 1:
        yield TemplateFix.of(choice, f"{value.text[:-1]}, {fallback.text})", 0.7)
    if scope.dialect.name == "python" and _is_value(value):
        spelt_out = f"{fallback.text} if {value.text} is None else {value.text}"
        yield TemplateFix.of(choice, choice.fitted(spelt_out, None), 0.6)


def _is_value(node: Syntax) -> bool:
    return node.is_path or (node.kind in CALLS and node.callee in ("get", "getattr", "getenv"))
