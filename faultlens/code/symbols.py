"""The functions and module-level statements of a source file, found with tree-sitter."""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import PurePosixPath

from tree_sitter import Language, Node, Parser

MODULE = "<module>"


@dataclass(frozen=True)
class Symbol:
    # Qualified within its file: `Cart.total`, `TAX_RATE`, or `<module>` for a nameless statement.
    name: str
    first_line: int
    last_line: int
    is_function: bool = False
    # A statement that gives a value to a name, at the level of a module or a class.
    is_binding: bool = False


@dataclass(frozen=True)
class Grammar:
    """What we need to know of a language: which of its nodes play which part."""

    module: str
    suffixes: tuple[str, ...]
    functions: frozenset[str]
    # Classes and the like: they lend their name to what they hold.
    containers: frozenset[str]
    # Nodes that give a statement its name, with the field that holds it.
    bindings: tuple[tuple[str, str], ...]
    # Nodes that only wrap a definition, as decorators and `export` do.
    wrappers: frozenset[str] = frozenset()
    entry: str = "language"


def _script(module: str, entry: str, *suffixes: str) -> Grammar:
    return Grammar(
        module,
        suffixes,
        functions=frozenset({
            "function_declaration", "generator_function_declaration", "method_definition",
            "function_expression", "arrow_function",
        }),
        containers=frozenset({"class_declaration", "abstract_class_declaration", "class"}),
        bindings=(
            ("variable_declarator", "name"), ("assignment_expression", "left"), ("pair", "key"),
            ("field_definition", "property"), ("public_field_definition", "name"),
        ),
        wrappers=frozenset({"export_statement"}),
        entry=entry,
    )  # fmt: skip


GRAMMARS = (
    Grammar(
        "tree_sitter_python",
        (".py",),
        functions=frozenset({"function_definition"}),
        containers=frozenset({"class_definition"}),
        bindings=(("assignment", "left"), ("augmented_assignment", "left")),
        wrappers=frozenset({"decorated_definition"}),
    ),
    Grammar(
        "tree_sitter_java",
        (".java",),
        functions=frozenset({"method_declaration", "constructor_declaration"}),
        containers=frozenset(
            f"{kind}_declaration" for kind in ("class", "interface", "enum", "record")
        ),
        bindings=(("variable_declarator", "name"),),
    ),
    Grammar(
        "tree_sitter_go",
        (".go",),
        functions=frozenset({"function_declaration", "method_declaration"}),
        containers=frozenset(),
        bindings=(("var_spec", "name"), ("const_spec", "name"), ("type_spec", "name")),
    ),
    _script("tree_sitter_javascript", "language", ".js", ".jsx", ".mjs", ".cjs"),
    _script("tree_sitter_typescript", "language_typescript", ".ts", ".mts", ".cts"),
    _script("tree_sitter_typescript", "language_tsx", ".tsx"),
)
_BY_SUFFIX = {suffix: grammar for grammar in GRAMMARS for suffix in grammar.suffixes}


class Outline:
    def __init__(self, symbols: list[Symbol]) -> None:
        # Outer before inner, so that the innermost symbol of a line is the last one written.
        self.symbols = symbols
        self._by_line = {
            line: symbol
            for symbol in symbols
            for line in range(symbol.first_line, symbol.last_line + 1)
        }

    def at(self, line: int) -> Symbol | None:
        """None for blank lines and comments between statements."""
        return self._by_line.get(line)


def is_source(path: str) -> bool:
    return PurePosixPath(path).suffix in _BY_SUFFIX


def parse(path: str, content: bytes) -> Node:
    """The syntax tree of a file that `is_source`."""
    return Parser(_language(_BY_SUFFIX[PurePosixPath(path).suffix])).parse(content).root_node


@lru_cache(maxsize=4096)
def outline(path: str, content: bytes | None) -> Outline:
    if not content or not is_source(path):
        return Outline([])
    return Outline(list(_walk(_BY_SUFFIX[PurePosixPath(path).suffix], parse(path, content))))


@cache
def _language(grammar: Grammar) -> Language:
    return Language(getattr(importlib.import_module(grammar.module), grammar.entry)())


def _walk(grammar: Grammar, root: Node) -> Iterator[Symbol]:
    # A stack rather than recursion: generated code nests deeper than Python's limit.
    stack = [(child, "", True) for child in reversed(root.named_children)]
    while stack:
        node, scope, is_statement = stack.pop()
        if "comment" in node.type:
            continue
        children, hold_statements = node.named_children, False
        name = _definition_name(grammar, node)
        if name:
            scope = f"{scope}{name}."
            is_function = node.type in grammar.functions
            outer = node.parent if node.parent and node.parent.type in grammar.wrappers else node
            yield Symbol(scope[:-1], *_lines(outer), is_function=is_function)
            body = node.child_by_field_name("body")
            if body and not is_function:
                children, hold_statements = body.named_children, True
        elif is_statement:
            bound = _bound_name(grammar, node)
            name = f"{scope}{bound}" if bound else scope[:-1] or MODULE
            yield Symbol(name, *_lines(node), is_binding=bool(bound))
        stack.extend((child, scope, hold_statements) for child in reversed(children))


def _definition_name(grammar: Grammar, node: Node) -> str | None:
    if node.type not in grammar.functions and node.type not in grammar.containers:
        return None
    name = _text(node.child_by_field_name("name"))
    if not name and node.parent and (field := dict(grammar.bindings).get(node.parent.type)):
        name = _text(node.parent.child_by_field_name(field))
    if receiver := _text(node.child_by_field_name("receiver")):
        name = f"{receiver.strip('()').split('[')[0].replace('*', ' ').split()[-1]}.{name}"
    return name


def _bound_name(grammar: Grammar, statement: Node) -> str | None:
    fields = dict(grammar.bindings)
    for node in (statement, *statement.named_children):
        if node.type in fields:
            name = _text(node.child_by_field_name(fields[node.type]))
            return name if name.isidentifier() else None
    return None


def _text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def _lines(node: Node) -> tuple[int, int]:
    return node.start_point[0] + 1, node.end_point[0] + 1
