"""A step that was left out: a result that is dropped, or state that is never brought up to date."""

from collections import Counter
from collections.abc import Iterator
from math import sqrt

from faultlens.repair.patch.scope import EditScope, TemplateFix, binder_of
from faultlens.repair.patch.syntax import CALLS, FUNCTIONS, LOOPS, Syntax

_ADDERS = ("append", "add", "push")
_ADDER_OF = {"[]": "append", "set()": "add", "new Set()": "add"}


def dropped_results(node: Syntax, scope: EditScope) -> Iterator[TemplateFix]:
    if node.kind != "expression_statement" or not node.parent or not node.parts:
        return
    value = node.parts[0]
    if value.kind in CALLS or value.operator:
        if node is node.parent.parts[-1]:
            yield TemplateFix.of(value, f"return {value.text}", 0.3)
        # Methods of texts, among others, leave their receiver as it is.
        receiver = (value.part("function") or value).receiver
        if receiver and receiver.is_path and receiver.text not in ("self", "this"):
            yield TemplateFix.of(value, f"{receiver.text} = {value.text}", 0.15)
        if value.callee in _ADDERS or not value.arguments or not value.arguments[0].is_path:
            return
        yield TemplateFix.of(value, f"{value.arguments[0].text} = {value.text}", 0.08)


def missing_updates(node: Syntax, scope: EditScope) -> Iterator[TemplateFix]:
    if not node.is_statement or not node.parent or not (indent := scope.indent(node)):
        return
    variables = scope.variables(node)
    updates = list(_updates(node, scope, variables))
    for update, fit in updates:
        statement, prior = update + scope.dialect.end, 0.1 * fit / sqrt(len(updates))
        yield TemplateFix(node.start, node.start, statement + indent, prior, invents=True)
        is_last = node is node.parent.parts[-1]
        if is_last and not node.kind.startswith(("return", "break", "continue", "raise", "throw")):
            yield TemplateFix(node.end, node.end, indent + statement, prior, invents=True)


def _updates(at: Syntax, scope: EditScope, variables: list[str]) -> Iterator[tuple[str, float]]:
    bound = [(name, binder) for name in scope.nodes if (binder := binder_of(name))]
    times = Counter(name.text for name, _ in bound)
    adders: dict[str, tuple[str, float]] = {}
    for name, binder in bound:
        value = binder.part("right", "value")
        if value and (adder := _ADDER_OF.get(value.text)):
            # It starts empty, and unless a call is found below, it stays so.
            is_array = adder == "append" and scope.dialect.name != "python"
            adders[name.text] = ("push" if is_array else adder, 1)
    for call in scope.nodes:
        if call.callee in _ADDERS and (receiver := (call.part("function") or call).receiver):
            adders[receiver.text] = (call.callee, 0.5)
    for collection, (adder, fit) in adders.items():
        for item in variables if collection in variables else ():
            if item not in adders:
                yield f"{collection}.{adder}({item})", fit

    loop = at.parent and at.parent.nearest(LOOPS | FUNCTIONS)
    if not loop or loop.kind not in LOOPS:
        return
    # What is given a constant before a loop and read within it was probably meant to move on.
    read = {node.text for node in loop.walk() if scope.is_read(node)}
    for name, binder in bound:
        value = binder.part("right", "value")
        is_stuck = times[name.text] == 1 and name.text in read and binder.end <= loop.start
        if is_stuck and value and not value.bare.children and name.text in variables:
            others = (other for other in variables if other != name.text)
            yield from ((f"{name.text} = {other}", 2 * scope.fit(name, other)) for other in others)
            if "number" in scope.sorts(name):
                yield f"{name.text} += 1", 2
