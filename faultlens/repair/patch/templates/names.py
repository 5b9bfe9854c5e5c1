"""A wrong variable, member, function or key, where the right one is close at hand."""

import re
from collections.abc import Iterable, Iterator
from math import sqrt

from faultlens.repair.patch.scope import EditScope, TemplateFix, binder_of, is_stored_to, likeness
from faultlens.repair.patch.syntax import ASSIGNMENTS, CALLS, INDEXINGS, STRINGS, Syntax

_MOST = 8
_ALIKE = 0.6
# Library functions that are taken for each other.
_SIBLINGS = [
    group.split()
    for group in (
        "startswith endswith", "startsWith endsWith", "HasPrefix HasSuffix",
        "strip lstrip rstrip", "trim trimStart trimEnd", "TrimPrefix TrimSuffix",
        "lower upper", "toLowerCase toUpperCase", "ToLower ToUpper", "find rfind", "split rsplit",
        "partition rpartition", "indexOf lastIndexOf", "Index LastIndex", "keys values items",
        "append extend", "add addAll", "pop popleft", "pop shift", "push unshift", "some every",
        "anyMatch allMatch", "round floor ceil", "round int", "int float", "match search fullmatch",
        "bisect_left bisect_right", "replace replaceAll", "remove discard", "parseInt parseFloat",
    )
]  # fmt: skip
# Words that tell two members apart.
_OPPOSITES = [
    group.split()
    for group in (
        "left right", "first last", "start end", "min max", "lower upper", "prev next", "in out",
        "incoming outgoing", "width height", "source target", "old new", "read write", "x y",
    )
]  # fmt: skip


def names(node: Syntax, scope: EditScope) -> Iterator[TemplateFix]:
    if node.is_member_name:
        yield from _choices(node, _members(node, scope), scope, 0.4)
    elif node.kind == "identifier" and node.is_called:
        others = dict.fromkeys(scope.definitions(functions=True), 0.3)
        yield from _choices(node, others | _kin(node.text, _SIBLINGS), scope, 0.4)
    elif scope.is_read(node) or _is_reassigned(node, scope):
        others = {name: scope.fit(node, name) for name in scope.variables(node)}
        constants = scope.definitions(functions=False)
        others = dict.fromkeys(constants, 0.6 if node.text in constants else 0.1) | others
        yield from _choices(node, others, scope, 0.6 if scope.is_read(node) else 0.2)
    elif node.kind in STRINGS and node.is_index:
        keys = re.findall(r"""["'](\w+)["']\s*[]:]""", scope.content.decode())
        quoted = (node.text[-1] + key + node.text[-1] for key in keys)
        yield from _choices(node, dict.fromkeys(quoted, 0.5), scope, 0.4)


def stand_ins(node: Syntax, scope: EditScope) -> Iterator[TemplateFix]:
    """Something computed or constant, where a value at hand was meant."""
    is_constant = node.kind == "true" and node.is_condition
    is_computed = node.kind in CALLS | INDEXINGS and not node.is_in("expression_statement")
    if not (is_constant or is_computed) or is_stored_to(node):
        return
    if len(node.arguments) == 1 and (only := node.arguments[0]).kind != "keyword_argument":
        yield TemplateFix.of(node, only.under("postfix"), 0.15, invents=True)
    variables = scope.variables(node)
    for name in variables:
        fit = scope.fit(node, name) if is_computed else 2 * _is_changed_within(node, name)
        if fit:
            yield TemplateFix.of(node, name, 0.12 * fit / sqrt(len(variables)), invents=True)


def _choices(
    node: Syntax, fits: dict[str, float], scope: EditScope, prior: float
) -> Iterator[TemplateFix]:
    """The likeliest few. One spelt much the same counts for more, most of all for a typo."""
    fits.pop(node.text, None)
    bonus = 6 if scope.symptom in ("name", "key") else 1.5
    for name in fits:
        fits[name] *= bonus if likeness(node.text, name) >= _ALIKE else 1
    best = sorted(fits, key=lambda name: (-fits[name], -likeness(node.text, name), name))[:_MOST]
    for name in best:
        yield TemplateFix.of(node, name, min(prior * fits[name] / sqrt(len(best)), 0.9))


def _members(node: Syntax, scope: EditScope) -> dict[str, float]:
    receiver = node.parent and node.parent.receiver
    owner = re.split(r"\W", receiver.text)[-1] if receiver else ""
    nearby = {other.text for other in scope.nodes if other.is_member_name}
    fits: dict[str, float] = {}
    for other_owner, name, is_called in scope.members:
        if is_called == node.is_called:
            fit = 0.4 * (other_owner == owner) + 0.4 * (name in nearby)
            if fit or likeness(node.text, name) >= _ALIKE:
                fits[name] = max(fits.get(name, 0.2), fit)
    words = re.findall(r"[A-Z]?[a-z]+|.", node.text)
    for index, word in enumerate(words):
        for opposite in _kin(word.lower(), _OPPOSITES):
            spelt = opposite.title() if word.istitle() else opposite
            fits["".join([*words[:index], spelt, *words[index + 1 :]])] = 1
    return fits | (_kin(node.text, _SIBLINGS) if node.is_called else {})


def _kin(name: str, groups: Iterable[list[str]]) -> dict[str, float]:
    return {other: 1.5 for group in groups if name in group for other in group if other != name}


def _is_reassigned(node: Syntax, scope: EditScope) -> bool:
    binder = binder_of(node)
    return bool(binder and binder.kind in ASSIGNMENTS and node.text in scope.variables(node))


def _is_changed_within(condition: Syntax, name: str) -> bool:
    """Only something that a loop changes can end it."""
    loop = condition.wrapped.parent
    return any(
        inner.text == name and (is_stored_to(inner) or (inner.parent and inner.parent.receiver))
        for inner in (loop.walk() if loop else ())
        if inner.kind == "identifier"
    )
