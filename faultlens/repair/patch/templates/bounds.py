"""Off by one."""

from collections.abc import Iterator

from faultlens.repair.patch.scope import EditScope, TemplateFix, is_length, is_stored_to
from faultlens.repair.patch.syntax import ARGUMENTS, CALLS, COMPARISONS, INDEXINGS, INTEGERS, Syntax


def bounds(node: Syntax, scope: EditScope) -> Iterator[TemplateFix]:
    if node.operator in ("+", "-", "*"):
        for kept, dropped in (node.operands, node.operands[::-1]):
            is_offset = dropped.text == "1" and node.operator != "*"
            if is_offset and (node.operator == "+" or kept.start < dropped.start):
                yield TemplateFix.of(node, kept.text, 0.6)
    if node.operator in COMPARISONS:
        yield from _wider(node)
    if prior := _as_a_bound(node, scope):
        for sign in "+-":
            moved = node.fitted(f"{node.under(sign)} {sign} 1", sign)
            yield TemplateFix.of(node, moved, prior, invents=prior < 0.1)
    if node.kind == "identifier" and node.is_in(*ARGUMENTS) and scope.dialect.name in _SLICING:
        # A recursion or a loop that does not move on. The function shows how it does elsewhere.
        for other in scope.nodes:
            is_cut = other.kind in INDEXINGS and "collection" in scope.sorts(other)
            if is_cut and other.receiver and other.receiver.text == node.text:
                yield TemplateFix.of(node, other.text, 0.15)


_SLICING = ("python", "go")


def _as_a_bound(node: Syntax, scope: EditScope) -> float:
    """The prior for moving it by one, which depends on what it is used for."""
    is_value = node.is_path or node.kind in CALLS or node.operator in ("+", "-", "*", "/", "//")
    is_name = node.kind == "identifier" and not scope.is_read(node)
    if not is_value or is_name or node.role == "function" or is_stored_to(node):
        return 0
    is_offset = node.operator in ("+", "-") and node.operands[1].kind in INTEGERS
    if is_offset or (
        node.outer_operator in ("+", "-") and not node.is_in("parenthesized_expression")
    ):
        # Moving the number, or the whole sum, is the same edit.
        return 0
    is_number = "number" in scope.sorts(node)
    if node.is_index or is_length(node):
        return 0.4 if is_number else 0.25
    if node.is_in(*ARGUMENTS):
        return 0.35 if is_number else 0 if scope.sorts(node) else 0.05
    if node.outer_operator in COMPARISONS:
        return 0.15 if is_number else 0
    return 0.08 if is_number else 0


def _wider(comparison: Syntax) -> Iterator[TemplateFix]:
    """A test for one value, where its neighbour needs the same treatment."""
    value, limit = comparison.operands
    if limit.text.isdecimal() and comparison.operator in ("==", "==="):
        yield TemplateFix.of(comparison, f"{value.text} <= {int(limit.text) + 1}", 0.12)
