"""A source file, with its imports as they were meant before and after a change."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from faultlens.core.git.repository import Tree
from faultlens.core.source import nodes
from faultlens.core.source.nodes import ancestors, descendants, field, text
from faultlens.core.source.symbols import parse
from faultlens.repair.patch.completion.definitions import Definition, definitions
from faultlens.repair.patch.completion.imports import Import, dialect_of

_NAMES = (
    *nodes.NAMES, "package_identifier", "shorthand_property_identifier",
    "shorthand_property_identifier_pattern", "private_property_identifier",
)  # fmt: skip
# For each kind of `a.b`, the fields of its two parts.
_ACCESSES = {
    "attribute": ("object", "attribute"),
    "member_expression": ("object", "property"),
    "nested_type_identifier": ("module", "name"),
    "selector_expression": ("operand", "field"),
    "qualified_type": ("package", "name"),
    "field_access": ("object", "field"),
    "method_invocation": ("object", "name"),
    "scoped_identifier": ("scope", "name"),
}
_BINDERS = (
    *nodes.ASSIGNMENTS, "for_statement", "for_in_statement", "for_in_clause", "range_clause",
    "enhanced_for_statement", "function_definition", "function_declaration", "as_pattern",
    "named_expression",
)  # fmt: skip


@dataclass(frozen=True)
class Trees:
    """The files before a change, and today."""

    old: Tree
    new: Tree
    # Where each file that has moved was before.
    old_paths: Mapping[str, str]


class SourceFile:
    def __init__(self, trees: Trees, path: str, content: bytes) -> None:
        self.trees, self.path, self.content = trees, path, content
        self.dialect = dialect_of(path)
        self.module = self.dialect.module_of(path, content)
        self.root = parse(path, content)

    @cached_property
    def imports(self) -> list[Import]:
        trees, resolve = self.trees, self.dialect.resolve
        was_at = trees.old_paths.get(self.path, self.path)

        def find(written: str) -> str | None:
            return resolve(trees.new, self.path, written) or resolve(trees.old, was_at, written)

        return list(self.dialect.read(self.root, find, (trees.new, trees.old)))

    def is_broken(self, it: Import) -> bool:
        """Whether it led to a module before the change, and leads nowhere now."""
        is_found = self.dialect.resolve(self.trees.new, self.path, it.written)
        return bool(it.target.module) and not is_found

    @cached_property
    def definitions(self) -> list[Definition]:
        return list(definitions(self.path, self.module, self.root))

    @cached_property
    def names(self) -> Mapping[str, list[Node]]:
        """Where each name stands, other than in an import."""
        parts = (part for it in self.imports for part in (it.source, it.item) if part)
        imported = {token for part in parts for token in descendants(part, *_NAMES)}
        found = defaultdict[str, list[Node]](list)
        for token in descendants(self.root, *_NAMES):
            if token not in imported:
                found[text(token)].append(token)
        return dict(found)

    def import_of(self, local: str) -> Import | None:
        return next((it for it in self.imports if it.target.local == local), None)

    def defines(self, name: str) -> bool:
        return any(it.name == name and not it.owner for it in self.definitions)


def qualifier_of(token: Node) -> Node | None:
    """The `a` of `a.b`, given the `b`."""
    holder = token.parent
    if holder and holder.type == "method_reference":
        return holder.children[0] if token != holder.children[0] else None
    if not holder or holder.type not in _ACCESSES:
        return None
    left, right = map(holder.child_by_field_name, _ACCESSES[holder.type])
    return left if right == token else None


def is_label(token: Node) -> bool:
    """Whether it names an argument or a key."""
    holder = token.parent
    if holder and holder.type == "literal_element":
        pair = holder.parent
        return bool(pair and pair.type == "keyed_element" and pair.children[0] == holder)
    is_named = holder and holder.type == "keyword_argument" and field(holder, "name") == token
    return bool(is_named) or (token.type == "property_identifier" and not qualifier_of(token))


def is_local(name: str, place: Node) -> bool:
    return name in local_names(place)


def local_names(place: Node) -> Iterator[str]:
    """The parameters and variables of each function around this place."""
    for function in (outer for outer in ancestors(place) if outer.type in nodes.FUNCTIONS):
        binders = (binder for binder in descendants(function, *_BINDERS) if binder != function)
        bound = [field(binder, "left", "name", "alias") for binder in binders]
        for part in filter(None, [field(function, "parameters", "parameter"), *bound]):
            tokens = descendants(part, "identifier", "shorthand_property_identifier_pattern")
            yield from (text(token) for token in tokens if _is_bound(token, part))


def function_name(place: Node) -> str:
    """Of the nearest function around it that has one."""
    functions = (outer for outer in ancestors(place) if outer.type in nodes.FUNCTIONS)
    return next(filter(None, map(nodes.name_of, functions)), "")


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def _is_bound(token: Node, pattern: Node) -> bool:
    """A type, a default value or the object of an attribute is only mentioned."""
    while token != pattern and (holder := token.parent):
        mentioned = (holder.child_by_field_name(name) for name in ("type", "right", "value"))
        is_mentioned = token in mentioned and holder.type != "pair_pattern"
        if is_mentioned or holder.type in _ACCESSES or "subscript" in holder.type:
            return False
        token = holder
    return True
