"""A term that is missing from a calculation, or has no place in it."""

from collections.abc import Iterator
from math import sqrt

from faultlens.repair.patch.scope import EditScope, TemplateFix
from faultlens.repair.patch.syntax import ARGUMENTS, ASSIGNMENTS, CONNECTIVES, Syntax


def terms(node: Syntax, scope: EditScope) -> Iterator[TemplateFix]:
    if node.operator in {*scope.dialect.arithmetic, *CONNECTIVES}:
        for kept in node.operands:
            if kept.kind not in ("true", "false") and any(n.is_path for n in kept.walk()):
                yield TemplateFix.of(node, kept.text, 0.08, invents=True)
    outer = node.wrapped
    is_whole = outer.is_in(*ARGUMENTS, "return_statement") or _target(node) or node.is_index
    if node is not node.bare or not is_whole or "number" not in scope.sorts(node):
        return
    numbers = [name for name in scope.variables(node) if "number" in scope.sorts(name)]
    for name in numbers if node.is_path or node.operator else ():
        for sign in "-+*" if name != node.text else "":
            prior = 0.06 / sqrt(len(numbers))
            yield TemplateFix.of(node, f"{node.under(sign)} {sign} {name}", prior, invents=True)


def clamps(node: Syntax, scope: EditScope) -> Iterator[TemplateFix]:
    """A running extreme that is overwritten, or a number that must not fall below zero."""
    target, dialect = _target(node), scope.dialect
    is_result = target or node.wrapped.is_in("return_statement")
    if not is_result or not (node.operator in dialect.arithmetic or node.is_path):
        return
    if "number" not in scope.sorts(node) | scope.sorts(target or node):
        return
    forms = [f"{dialect.largest}(0, {node.text})", f"{dialect.magnitude}({node.text})"]
    if target and target.is_path and (target.receiver or target.text in scope.variables(node)):
        forms += (
            f"{end}({target.text}, {node.text})" for end in (dialect.largest, dialect.smallest)
        )
    yield from (TemplateFix.of(node, form, 0.08, invents=True) for form in forms)


def _target(value: Syntax) -> Syntax | None:
    """What it is assigned to."""
    outer = value.wrapped
    if outer.role == "right" and outer.parent and outer.parent.kind in ASSIGNMENTS:
        return outer.parent.children[0].bare
    return None
