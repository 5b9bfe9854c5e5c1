"""A missing check for a value that is absent, empty or zero.

Each is written only against the error that was seen, and only for a value that is then used.
"""

from collections.abc import Iterator

from faultlens.repair.patch.scope import EditScope, TemplateFix, is_length, is_stored_to
from faultlens.repair.patch.syntax import (
    ASSIGNMENTS,
    BLOCKS,
    CONNECTIVES,
    FUNCTIONS,
    INDEXINGS,
    LOOPS,
    MEMBERS,
    Syntax,
)

_DIVISIONS = ("/", "//", "%")
_NEED_ELEMENTS = ("max", "min", "pop", "popleft", "reduce", "get", "charAt", "next")


def guards(node: Syntax, scope: EditScope) -> Iterator[TemplateFix]:
    if scope.symptom in ("other", "name"):
        return
    if node.is_condition and node.outer_operator not in CONNECTIVES:
        yield from _in_a_condition(node, scope)
    if node.is_statement and (indent := scope.indent(node)):
        yield from _before(node, scope, indent)
    yield from _defaults(node, scope)


def _dangers(code: Syntax, scope: EditScope) -> dict[str, str]:
    """Conditions under which this code would fail as was seen, each with its opposite."""
    dialect, found = scope.dialect, {}
    for node in code.walk():
        parent, block = node.parent, node.nearest(BLOCKS)
        if not parent or not node.is_path or node.is_member_name or node.role == "function":
            continue
        # By descent and not by extent: in Python a block of one statement begins and ends with it.
        if node.text in ("self", "this") or (block and block not in code.outwards()):
            continue
        text, call = node.text, parent.parent if parent.role == "arguments" else None
        is_unpacked = node.role in ("right", "value") and not parent.operator
        if scope.symptom == "absent" and not is_stored_to(node):
            if parent.receiver is node or parent.operator or is_unpacked or call:
                found[dialect.is_absent.format(text)] = dialect.is_present.format(text)
        elif scope.symptom == "zero" and node.outer_operator in _DIVISIONS and node.role == "right":
            found[f"{text} {dialect.equals} 0"] = f"{text} != 0"
        elif scope.symptom in ("bounds", "zero"):
            needs = call and (is_length(call) or call.callee in _NEED_ELEMENTS)
            if parent.receiver is node or is_unpacked or needs:
                for empty in (form.format(text) for form in dialect.is_empty):
                    found[empty] = text if dialect.name == "python" else _opposite(empty)
    return found


def _opposite(condition: str) -> str:
    return condition.replace(" ==", " !=") if " ==" in condition else f"!{condition}"


def _in_a_condition(condition: Syntax, scope: EditScope) -> Iterator[TemplateFix]:
    either, both = scope.dialect.either, scope.dialect.both
    for danger, safety in _dangers(condition, scope).items():
        yield TemplateFix.of(
            condition, condition.fitted(f"{danger} {either} {condition.text}", either), 0.4
        )
        safe = f"{safety} {both} {condition.under(both)}"
        yield TemplateFix.of(condition, condition.fitted(safe, both), 0.4)


def _before(statement: Syntax, scope: EditScope, indent: str) -> Iterator[TemplateFix]:
    dialect = scope.dialect
    assert statement.parent
    exits = dict.fromkeys((f"return {nothing}" for nothing in dialect.nothings), 0.1)
    holder = statement.nearest(LOOPS | FUNCTIONS)
    if holder and holder is not statement and holder.kind in LOOPS:
        exits["continue"] = 0.15
    returns = [node for node in scope.nodes if node.kind == "return_statement"]
    if not any(node.parts for node in returns):
        exits = {word: prior for word, prior in exits.items() if word == "continue"}
        exits["return"] = 0.1
    earlier = [part for part in statement.parent.parts if part.end <= statement.start]
    for danger, safety in _dangers(statement, scope).items():
        # Best of all, a check that is already there takes this case too.
        for check in filter(_only_leaves, earlier):
            if condition := check.part("condition"):
                wider = f"{condition.bare.text} {dialect.either} {danger}"
                yield TemplateFix.of(condition.bare, wider, 0.25)
        for leave, prior in exits.items():
            guard = scope.branch(danger, leave + dialect.end, indent) + indent
            yield TemplateFix(statement.start, statement.start, guard, prior, invents=True)
        if statement.kind in ("expression_statement", "assignment_statement"):
            guarded = scope.branch(safety, statement.text, indent)
            yield TemplateFix.of(statement, guarded, 0.12, invents=True)


def _only_leaves(statement: Syntax) -> bool:
    body = statement.part("consequence") if not statement.part("alternative") else None
    while body and body.kind in BLOCKS and len(body.parts) == 1:
        body = body.parts[0]
    return bool(body and body.kind in ("return_statement", "continue_statement"))


def _defaults(node: Syntax, scope: EditScope) -> Iterator[TemplateFix]:
    """In place of a check, a value that does no harm."""
    language, receiver = scope.dialect.name, node.receiver
    if is_stored_to(node) or not scope.dialect.has_truthiness:
        return
    if scope.symptom == "key" and node.kind in INDEXINGS and receiver and len(node.parts) == 2:
        for default in ("", ", 0"):
            yield TemplateFix.of(
                node, f"{receiver.text}.get({node.parts[1].text}{default})", 0.2, invents=True
            )
    if scope.symptom != "absent" or not (node.is_path or node.callee == "get"):
        return
    if (
        language == "javascript"
        and node.kind in MEMBERS
        and receiver
        and node.children[1].kind == "."
    ):
        yield TemplateFix.of(node.children[1], "?.", 0.2, invents=True)
    if node.is_member_name or node.is_in(*ASSIGNMENTS) or node.role == "function":
        return
    operator = "or" if language == "python" else "??"
    sorts = scope.sorts(node)
    if node.outer_operator in ("+", "-", "*") or "collection" in sorts:
        nothing = "[]" if "collection" in sorts else "0"
        yield TemplateFix.of(
            node, node.fitted(f"{node.text} {operator} {nothing}", operator), 0.2, invents=True
        )
