"""The things that a file defines, which other code refers to by name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from tree_sitter import Node

from faultlens.core.source import nodes
from faultlens.core.source.nodes import ancestors, descendants, field, spelling, text

# An "entry" is a key or an attribute, which comes to be by being given a value.
Kind = Literal["type", "function", "value", "entry"]

TYPES = (
    "class_definition", "class_declaration", "abstract_class_declaration", "interface_declaration",
    "enum_declaration", "record_declaration", "type_alias_declaration", "type_spec",
)  # fmt: skip
_FUNCTIONS = (
    "function_definition", "function_declaration", "generator_function_declaration",
    "method_definition", "method_declaration", "method_signature", "abstract_method_signature",
    "method_elem",
)  # fmt: skip
_VALUES = (
    "variable_declarator", "const_spec", "var_spec", "field_declaration", "enum_constant",
    "field_definition", "public_field_definition", "property_signature", "assignment",
    "assignment_expression", "pair",
)  # fmt: skip
_CONSTRUCTORS = ("__init__", "constructor")
_SELF = re.compile(r"(self|this)\.\w+")
_NO_OWNER = "{}"


@dataclass(frozen=True, eq=False)
class Definition:
    path: str
    module: str
    # The class, object or function that it is part of. Empty at the top of a module.
    owner: str
    name: str
    kind: Kind
    node: Node

    @cached_property
    def tokens(self) -> list[str]:
        return list(tokens_of(self.node))

    @cached_property
    def function(self) -> Node | None:
        """What has its parameters: for a class, the constructor if there is just one."""
        if self.kind == "type":
            found = [
                function
                for function in descendants(self.node, *nodes.FUNCTIONS)
                if function.type == "constructor_declaration"
                or nodes.name_of(function) in _CONSTRUCTORS
                if type_around(function) == self.node
            ]
            return found[0] if len(found) == 1 else None
        value = field(self.node, "value", "right") or self.node
        return value if field(value, "parameters", "parameter") else None


def definitions(path: str, module: str, root: Node) -> Iterator[Definition]:
    for node in descendants(root, *TYPES, *_FUNCTIONS, *_VALUES):
        name, left = _name(node), spelling(field(node, "left"))
        is_entry = bool(_SELF.fullmatch(left)) or node.type == "pair"
        if not name or name in _CONSTRUCTORS or (nodes.function_of(node) and not is_entry):
            continue
        value = field(node, "value", "right")
        if value and spelling(value).startswith("require("):
            continue
        kind: Kind = "type" if node.type in TYPES else "entry" if is_entry else "value"
        if node.type in _FUNCTIONS or (value and value.type in nodes.FUNCTIONS):
            kind = "function"
        yield Definition(path, module, _owner(node, left), name, kind, node)


def tokens_of(node: Node) -> Iterator[str]:
    """Without comments and docstrings."""
    stack = [node]
    while stack:
        node = stack.pop()
        is_docstring = node.type == "expression_statement" and nodes.bare(node).type == "string"
        if "comment" in node.type or is_docstring:
            continue
        if node.children and node.type != "string_content":
            stack += node.children[::-1]
        else:
            yield text(node)


def type_around(node: Node) -> Node | None:
    return next((outer for outer in ancestors(node) if outer.type in TYPES), None)


def is_defining(token: Node) -> bool:
    """Whether it is the name in the head of a class, a function or a declaration."""
    holder = token.parent
    kinds = (*TYPES, *_FUNCTIONS, *_VALUES, "constructor_declaration", "function_expression")
    return bool(holder and holder.type in kinds and field(holder, "name", "property") == token)


def _name(node: Node) -> str | None:
    name = spelling(field(node, "name", "left", "key", "property")).strip("\"'")
    name = name.rpartition(".")[2] if field(node, "left") else name
    return name if re.fullmatch(r"[\w$#]+", name) and name != "exports" else None


def _owner(node: Node, left: str) -> str:
    if receiver := field(node, "receiver"):
        return text(next(descendants(receiver, "type_identifier"), None))
    if _SELF.fullmatch(left):
        outer = type_around(node)
        return (outer and _name(outer)) or _NO_OWNER
    if "." in left:
        return re.sub(r"^(module\.)?exports$|\.prototype$", "", left.rpartition(".")[0])
    for outer in ancestors(node):
        if spelling(field(outer, "left")) == "module.exports":
            return ""
        if outer.type in (*TYPES, *_FUNCTIONS, *_VALUES) and (name := _name(outer)):
            return name
    return _NO_OWNER if node.type in ("pair", "method_definition") else ""
