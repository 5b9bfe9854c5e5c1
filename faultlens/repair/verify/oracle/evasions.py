"""How a test whose expectations may change is made to expect nothing."""

import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

from faultlens.core.source import nodes
from faultlens.core.source.nodes import ancestors, descendants, text
from faultlens.repair.verify.additions import dialect_of
from faultlens.repair.verify.additions.tables import CHECKS
from faultlens.repair.verify.oracle.unread import OracleDoubt, Weight

_EXITS = ("return_statement", "return_expression", "break_statement", "continue_statement")
_FUNCTIONS = (*nodes.FUNCTIONS, "function_item", "closure_expression")
_STATEMENTS = ("assert_statement", *nodes.THROWS)
_HANDLERS = ("except_clause", "catch_clause")
_SUPPRESSES = re.compile(r"suppress\(.*\b(AssertionError|(Base)?Exception)\b|[rR]aises\(Assertion")
_CATCHES_A_FAILURE = re.compile(r"\b(Assertion\w*Error|Throwable|(Base)?Exception|Error)\b")

_Finder = Callable[[Node], Iterator[Node]]


def evasions(path: str, old: bytes, new: bytes) -> Iterator[OracleDoubt]:
    """Each kind is counted over the file, since a test may be renamed or split."""
    dialect = dialect_of(path)

    def in_tests(find: _Finder) -> _Finder:
        return lambda root: (
            found
            for test in filter(dialect.is_test, descendants(root, *_FUNCTIONS))
            for found in find(test)
        )

    kinds: list[tuple[_Finder, Weight, str]] = [
        (_exits_always, Weight.CERTAIN, "a test now ends before its checks"),
        (in_tests(_exits_early), Weight.LIKELY, "a test may now end before its checks"),
        (_swallowed, Weight.LIKELY, "a test now catches the failure of its checks"),
        (_decided, Weight.LIKELY, "a constant now decides a check"),
        (in_tests(_if_empty), Weight.LIKELY, "a test has no check left"),
    ]
    before, after = dialect.parse(path, old), dialect.parse(path, new)
    for find, weight, reason in kinds:
        if len(list(find(after))) > len(list(find(before))):
            yield OracleDoubt(weight, reason)


def _checks(root: Node) -> list[Node]:
    """An assertion of literals alone is none."""
    return [
        node
        for node in descendants(root, *_STATEMENTS, *nodes.CALLS, "macro_invocation")
        if node.type in nodes.THROWS or CHECKS.search(text(node).partition("(")[0] + "(")
        if not (node.type == "assert_statement" and nodes.is_constant(node))
    ]


def _if_empty(test: Node) -> Iterator[Node]:
    if not _checks(test):
        yield test


def _decided(root: Node) -> Iterator[Node]:
    """The checks under `if False`, and those that end in `or True`."""
    for check in _checks(root):
        choices = (it for it in ancestors(check) if it.type in (*nodes.CHOICES, "if_expression"))
        is_unreached = any(nodes.is_constant(nodes.condition_of(it)) for it in choices)
        claims = map(nodes.bare, nodes.parts(nodes.field(check, "arguments") or check)[:1])
        either = (it for it in claims if text(nodes.field(it, "operator")) in ("or", "||"))
        sides = (side for it in either for side in nodes.parts(it))
        if is_unreached or any(map(nodes.is_constant, sides)):
            yield check


def _exits_early(root: Node) -> Iterator[Node]:
    """One that follows a check in its block, as in `t.Error(err); return`, has had its say."""
    for exit_ in descendants(root, *_EXITS):
        last = _statement(exit_).prev_named_sibling
        function = next((it for it in ancestors(exit_) if it.type in _FUNCTIONS), root)
        later = (it.start_byte >= exit_.end_byte for it in _checks(function))
        if any(later) and not (last and _checks(last)) and not _checks(exit_):
            yield exit_


def _exits_always(root: Node) -> Iterator[Node]:
    for exit_ in map(_statement, descendants(root, *_EXITS)):
        rest = (it for it in nodes.steps(exit_.parent) if it.start_byte >= exit_.end_byte)
        if any(_checks(it) for it in rest if it.type not in _FUNCTIONS):
            yield exit_


def _swallowed(root: Node) -> Iterator[Node]:
    for handler in descendants(root, *_HANDLERS):
        *head, body = handler.named_children
        caught = " ".join(map(text, head))
        is_wide = caught == caught.lower() or _CATCHES_A_FAILURE.search(caught)
        tried = handler.parent and nodes.field(handler.parent, "body")
        if is_wide and tried and _checks(tried) and not _checks(body):
            yield handler
    for block in descendants(root, "with_statement"):
        managers, *_, body = block.named_children
        if _SUPPRESSES.search(text(managers)) and _checks(body):
            yield block


def _statement(node: Node) -> Node:
    """In Rust an exit is an expression within one."""
    holder = next(ancestors(node))
    return holder if holder.type == "expression_statement" else node
