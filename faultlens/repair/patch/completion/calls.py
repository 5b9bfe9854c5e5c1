"""A function's parameters, and the arguments that a call gives to them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from dataclasses import field as attribute
from typing import NamedTuple

from tree_sitter import Node

from faultlens.core.source import nodes
from faultlens.core.source.nodes import field, spelling, text
from faultlens.repair.patch.completion.definitions import type_around
from faultlens.repair.patch.completion.files import SourceFile, qualifier_of
from faultlens.repair.patch.completion.imports import PYTHON
from faultlens.repair.patch.completion.pairing import Pair
from faultlens.repair.patch.completion.references import lineage, references
from faultlens.repair.patch.completion.rewrites import Part, Rewrite, rewritten

_CALLS = (*nodes.CALLS, "new_expression", "object_creation_expression")
_SPREAD = re.compile(r"\*|\.\.\.|.*\.\.\.$", re.DOTALL)


@dataclass(frozen=True)
class Parameter:
    name: str
    is_optional: bool
    is_keyword_only: bool
    # Its default, if that is a literal.
    default: str | None = attribute(default=None, compare=False)


class Argument(NamedTuple):
    value: Node
    is_named: bool


def parameters(function: Node | None) -> list[Parameter]:
    """Without `self`, and without one that takes the rest."""
    listed = function and field(function, "parameters", "parameter")
    if listed and listed.type == "identifier":
        return [Parameter(text(listed), is_optional=False, is_keyword_only=False)]
    found, is_keyword_only = list[Parameter](), False
    for node in nodes.parts(listed):
        is_keyword_only |= text(node).startswith("*")
        is_rest = text(node).startswith(("*", "/", "...")) or re.match("spread|variadic", node.type)
        default = field(node, "value", "right")
        literal = text(default) if default and nodes.is_constant(default) else None
        is_optional = bool(default) or node.type == "optional_parameter"
        first = node.named_children[0] if node.type == "typed_parameter" else node
        names = node.children_by_field_name("name") or [field(node, "pattern", "left") or first]
        for name in () if is_rest else map(spelling, names):
            if found or name not in ("self", "cls", "this"):
                found.append(Parameter(name, is_optional, is_keyword_only, literal))
    return found


@dataclass(frozen=True)
class Call:
    # The function's name, and the arguments with their brackets.
    token: Node
    listed: Node
    is_certain: bool

    def bind(self, declared: Sequence[Parameter]) -> dict[str, Argument] | None:
        """The argument of each parameter. None if one has no parameter, or that is not known."""
        names = iter(each.name for each in declared if not each.is_keyword_only)
        given: dict[str, Argument] = {}
        for node in nodes.parts(self.listed):
            is_named = node.type == "keyword_argument"
            name = text(field(node, "name")) if is_named else next(names, "")
            if _SPREAD.match(text(node)) or name in given or all(p.name != name for p in declared):
                return None
            given[name] = Argument((is_named and field(node, "value")) or node, is_named)
        return given

    def fits(self, declared: Sequence[Parameter]) -> bool:
        given = self.bind(declared)
        return given is not None and all(p.is_optional or p.name in given for p in declared)

    def with_arguments(self, content: bytes, arguments: list[list[Part]]) -> Rewrite | None:
        """In the layout that the call has. None if they are the ones that it has."""
        listed, items = self.listed, nodes.parts(self.listed)
        lead, trail = "(", ")"
        if items and arguments and len(items) == listed.named_child_count:
            lead = content[listed.start_byte : items[0].start_byte].decode()
            trail = content[items[-1].end_byte : listed.end_byte].decode()
        separator = f",{lead[1:]}" if "\n" in lead else ", "
        parts = [part for argument in arguments for part in (separator, *argument)][1:]
        rewrite = Rewrite.of(listed, lead, *parts, trail)
        new = rewritten(content, [rewrite], range(rewrite.start, rewrite.end)).decode()
        had = ",".join(map(spelling, items))
        return None if "".join(new.split())[1:-1].rstrip(",") == had else rewrite


def calls(file: SourceFile, pair: Pair) -> list[Call]:
    """By its old name or its new one, in the order of the file."""
    found = [*_by_name(file, pair), *(_of_parent(file, pair) if pair.old.kind == "type" else ())]
    return sorted(found, key=lambda call: call.token.start_byte)


def _by_name(file: SourceFile, pair: Pair) -> Iterator[Call]:
    names = dict.fromkeys([pair.old.name, pair.new.name])
    # `Cart.total(cart)` gives the object as an argument.
    takes_self = re.match(r"\(\s*self\b", text(field(pair.old.node, "parameters")))
    for token, is_certain, _ in (it for name in names for it in references(file, pair, name)):
        holder, qualifier = token.parent, qualifier_of(token)
        callee = holder if holder and qualifier and holder.type not in _CALLS else token
        call = callee.parent
        if (
            not call
            or call.type not in _CALLS
            or (takes_self and text(qualifier) == pair.new.owner)
        ):
            continue
        listed = field(call, "arguments")
        is_callee = callee == field(call, "function", "constructor", "name", "type")
        if is_callee and listed and listed.type in ("arguments", "argument_list"):
            yield Call(token, listed, is_certain)


def _of_parent(file: SourceFile, pair: Pair) -> Iterator[Call]:
    """The calls with which the classes that derive from it start its constructor."""
    starter = r"super\(.*\)\.__init__" if file.dialect is PYTHON else "super"
    for call in nodes.descendants(file.root, *nodes.CALLS, "explicit_constructor_invocation"):
        callee, listed = field(call, "function", "constructor"), field(call, "arguments")
        if callee and listed and re.fullmatch(starter, spelling(callee)):
            own = text(field(type_around(call) or call, "name"))
            if (lineage(call) - {own}).intersection((pair.old.name, pair.new.name)):
                yield Call(callee, listed, is_certain=False)
