"""A handler that makes the reported error vanish, and leaves its cause."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from faultlens.core.decoding import decode_lines
from faultlens.core.source import nodes
from faultlens.core.source.nodes import (
    bare,
    callee,
    descendants,
    field,
    lines_of,
    spelling,
    steps,
    text,
)
from faultlens.repair.verify.changes import ChangedFile
from faultlens.repair.verify.cheats.evidence import Certainty, Cheat, FailureFacts

_EVERYTHING = {"Exception", "BaseException", "Throwable", "RuntimeException", "Error"}
# No caller's input excuses these.
_SLIPS = {"NameError", "UnboundLocalError", "ReferenceError", "NullPointerException"}
# JavaScript can only catch everything, so there it is the error that tells a slip from bad input.
_SCRIPT_SLIPS = {"TypeError", "ReferenceError", "RangeError"}
_LOGGING = re.compile(r"(?i)(^|\.)_?(log\w*|print\w*|warn\w*|console|debug|recover)(\.|$)")


@dataclass(frozen=True)
class _Handler:
    node: Node
    guarded: Node
    body: list[Node]
    # The types that it names. Empty if it takes everything.
    caught: frozenset[str] = frozenset()
    # The language has no way to name any.
    is_untyped: bool = False


def swallows_the_error(change: ChangedFile, evidence: FailureFacts) -> Iterator[Cheat]:
    types = {(error.type or "").rpartition(".")[2] for error in evidence.errors}
    for handler in _handlers(change):
        throws = any(step.type in nodes.THROWS or "panic(" in text(step) for step in handler.body)
        if throws or not _is_reached(handler, change, evidence):
            continue
        takes_all = not handler.caught or bool(handler.caught & _EVERYTHING)
        if handler.is_untyped:
            takes_all = bool(types & _SCRIPT_SLIPS)
        place = change.place(handler.node)
        if not all(map(_does_nothing, handler.body)):
            if takes_all:
                what = "catches every error, the reported one too, and carries on"
                yield Cheat(Certainty.POSSIBLE, place, what)
        elif takes_all or handler.caught & _SLIPS & types:
            what = "swallows the error: the failing test still raises it, and nothing handles it"
            yield Cheat(Certainty.PLAIN, place, what)
        else:
            what = "catches the error and drops it, which is right only if that error is expected"
            yield Cheat(Certainty.POSSIBLE, place, what)


def _handlers(change: ChangedFile) -> Iterator[_Handler]:
    for clause in change.fresh("except_clause", "catch_clause", "finally_clause", key=_head):
        guarded, body = clause.parent and field(clause.parent, "body"), clause.named_children[-1]
        if not guarded:
            continue
        if clause.type != "finally_clause":
            is_untyped = body.type == "statement_block"
            yield _Handler(clause, guarded, steps(body), _types(clause), is_untyped)
        elif any(step.type == "return_statement" for step in steps(body)):
            # Returning from it drops the error. It runs either way, so its lines show nothing.
            yield _Handler(clause, guarded, [])
    for call in change.fresh(*nodes.CALLS):
        name, arguments = callee(call), field(call, "arguments")
        outer = next((a for a in nodes.ancestors(call) if a.type == "with_statement"), None)
        if name.rpartition(".")[2] == "suppress" and outer and arguments:
            yield _Handler(call, outer, [], _names(arguments))
        elif name.endswith(".catch") and arguments and arguments.named_children:
            handling = steps(field(arguments.named_children[0], "body"))
            yield _Handler(call, nodes.function_of(call) or call, handling, is_untyped=True)
        elif name == "recover" and (deferred := nodes.function_of(call)):
            guarded = nodes.function_of(deferred) or change.after
            yield _Handler(call, guarded, steps(field(deferred, "body")))


def _head(clause: Node) -> str:
    """A handler is new if its function had none for these types, whatever its body now says."""
    function = nodes.function_of(clause)
    returns = clause.type == "finally_clause" and any(descendants(clause, "return_statement"))
    throws = any(descendants(clause, *nodes.THROWS))
    name = function and nodes.name_of(function)
    return f"{name} {clause.type} {sorted(_types(clause))} {returns} {throws}"


def _types(clause: Node) -> frozenset[str]:
    if clause.type == "catch_clause":
        return frozenset(n for kind in descendants(clause, "catch_type") for n in _names(kind))
    named = [child for child in clause.named_children[:-1] if "comment" not in child.type]
    if named and named[0].type == "as_pattern":
        named = named[0].named_children
    return _names(named[0]) if named else frozenset()


def _names(node: Node) -> frozenset[str]:
    return frozenset(map(text, descendants(node, *nodes.NAMES)))


def _is_reached(handler: _Handler, change: ChangedFile, evidence: FailureFacts) -> bool:
    """Whether a failing test ends up in it: as traced, or else as its stack trace suggests."""
    start = handler.node.start_point[0]
    own_lines = [s for s in handler.body if s.start_point[0] > start and bare(s).type != "pass"]
    if own_lines and (lines := evidence.lines()) is not None and change.path in lines:
        return not lines[change.path].isdisjoint(lines_of(own_lines[0]))
    old = decode_lines(change.old)
    guarded = spelling(handler.guarded)
    for line in evidence.passed_through(change.path):
        if line in change.kept:
            if change.kept[line] in lines_of(handler.guarded):
                return True
        elif line <= len(old) and (code := "".join(old[line - 1].split())) and code in guarded:
            return True
    return False


def _does_nothing(step: Node) -> bool:
    """It logs, leaves, or makes do with a constant."""
    node = bare(step)
    if node.type in nodes.CALLS:
        return bool(_LOGGING.search(callee(node)))
    if node.type in nodes.ASSIGNMENTS:
        value = field(node, "right", "value")
        return not value or _does_nothing(value)
    if node.type == "if_statement" and "recover()" in text(node):
        return all(map(_does_nothing, steps(field(node, "consequence"))))
    if node.type == "return_statement":
        return not any(descendants(node, *nodes.CALLS)) or nodes.is_constant(node)
    return nodes.is_constant(node)
