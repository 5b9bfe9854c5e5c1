"""The functions and module-level statements of a source file, found with tree-sitter."""

import importlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import PurePosixPath

from tree_sitter import Language, Node, Parser

from faultlens.core.decoding import decode
from faultlens.core.source import rust_tests

MODULE = "<module>"
# Of `exports.total` and `Cart.prototype.add`, the parts that nobody calls them by.
_INCIDENTAL = re.compile(r"^(module\.)?exports\.|\.prototype(?=\.)")
_LONGEST_LABEL = 60
_TEST_MACRO = re.compile(r"(?:TYPED_)?TEST(?:_[FP])?\(\s*(\w+)\s*,\s*(\w+)\s*\)")


@dataclass(frozen=True)
class Symbol:
    # Qualified within its file: `Cart.total`, `TAX_RATE`, or `<module>` for a nameless statement.
    # A callback is named by its call: `app.post("/checkout")`.
    name: str
    first_line: int
    last_line: int
    is_function: bool = False
    # A statement that gives a value to a name, at the level of a module or a class.
    is_binding: bool = False
    # Part of the tests, though its file may be the product's.
    is_test: bool = False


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
    # Statements that hold bindings, as Go's `const (...)` does.
    groups: frozenset[str]
    # Parts of a container's body that hold more of its statements.
    sections: frozenset[str] = frozenset()
    # Nodes that only wrap a definition, as decorators and `export` do.
    wrappers: frozenset[str] = frozenset()
    entry: str = "language"
    # Every definition has one of these words, if the language has such words. Code without any
    # need not be walked, and that is most of it.
    keywords: re.Pattern[bytes] = re.compile(b"")


def _script(module: str, entry: str, *suffixes: str) -> Grammar:
    return Grammar(
        module,
        suffixes,
        functions=frozenset({
            "function_declaration", "generator_function_declaration", "method_definition",
            "function_expression", "generator_function", "arrow_function",
        }),
        containers=frozenset({
            "class_declaration", "abstract_class_declaration", "class", "internal_module",
        }),
        bindings=(
            ("variable_declarator", "name"), ("assignment_expression", "left"), ("pair", "key"),
            ("field_definition", "property"), ("public_field_definition", "name"),
            ("enum_declaration", "name"),
        ),
        groups=frozenset({
            "export_statement", "expression_statement", "lexical_declaration",
            "variable_declaration",
        }),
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
        groups=frozenset({"expression_statement"}),
        wrappers=frozenset({"decorated_definition"}),
        keywords=re.compile(rb"def\b|class\b"),
    ),
    Grammar(
        "tree_sitter_java",
        (".java",),
        functions=frozenset(
            {
                "method_declaration",
                "constructor_declaration",
                "compact_constructor_declaration",
                "lambda_expression",
            }
        ),
        containers=frozenset(
            f"{kind}_declaration" for kind in ("class", "interface", "enum", "record")
        ),
        bindings=(("variable_declarator", "name"), ("enum_constant", "name")),
        groups=frozenset({"field_declaration", "constant_declaration"}),
        sections=frozenset({"enum_body_declarations"}),
    ),
    Grammar(
        "tree_sitter_go",
        (".go",),
        functions=frozenset({"function_declaration", "method_declaration", "func_literal"}),
        containers=frozenset(),
        bindings=(
            ("var_spec", "name"),
            ("const_spec", "name"),
            ("type_spec", "name"),
            ("short_var_declaration", "left"),
        ),
        groups=frozenset(
            {"const_declaration", "var_declaration", "var_spec_list", "type_declaration"}
        ),
    ),
    _script("tree_sitter_javascript", "language", ".js", ".jsx", ".mjs", ".cjs"),
    _script("tree_sitter_typescript", "language_typescript", ".ts", ".mts", ".cts"),
    _script("tree_sitter_typescript", "language_tsx", ".tsx"),
)
C_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".hxx")
# Their symbols can be suspects, but the fix templates and the gates do not know their syntax.
_OUTLINED = (
    Grammar(
        "tree_sitter_rust",
        (".rs",),
        functions=frozenset({"function_item"}),
        containers=frozenset({"impl_item", "trait_item", "mod_item"}),
        bindings=tuple(
            (kind, "name")
            for kind in ("const_item", "static_item", "struct_item", "macro_definition")
        ),
        groups=frozenset(),
        keywords=re.compile(rb"\bfn\b"),
    ),
    # The grammar of C++ reads C as well, and a header does not say which it is.
    Grammar(
        "tree_sitter_cpp",
        C_SUFFIXES,
        functions=frozenset({"function_definition"}),
        containers=frozenset({"class_specifier", "struct_specifier", "namespace_definition"}),
        bindings=(
            ("init_declarator", "declarator"), ("preproc_def", "name"),
            ("preproc_function_def", "name"),
        ),
        groups=frozenset({"declaration"}),
        sections=frozenset({
            "preproc_if", "preproc_ifdef", "preproc_elif", "preproc_else", "linkage_specification",
            "declaration_list",
        }),
        wrappers=frozenset({"template_declaration"}),
    ),
)  # fmt: skip
_BY_SUFFIX = {suffix: g for g in (*GRAMMARS, *_OUTLINED) for suffix in g.suffixes}
_SOURCES = frozenset(suffix for grammar in GRAMMARS for suffix in grammar.suffixes)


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
        """The symbol that holds a line. None for blank lines and comments between statements."""
        return self._by_line.get(line)


def is_source(path: str) -> bool:
    """Whether its statements and expressions are understood, and not only its outline."""
    return PurePosixPath(path).suffix in _SOURCES


def has_outline(path: str) -> bool:
    return PurePosixPath(path).suffix in _BY_SUFFIX


def language_of(path: str) -> str:
    """Such as "python", for a file that `has_outline`."""
    return _BY_SUFFIX[PurePosixPath(path).suffix].module.removeprefix("tree_sitter_")


def parse(path: str, content: bytes) -> Node:
    """The syntax tree of a file that `has_outline`."""
    return Parser(_language(_BY_SUFFIX[PurePosixPath(path).suffix])).parse(content).root_node


@lru_cache(maxsize=4096)
def outline(path: str, content: bytes | None) -> Outline:
    if not content or not has_outline(path):
        return Outline([])
    grammar = _BY_SUFFIX[PurePosixPath(path).suffix]
    root = parse(path, content)
    symbols = _merged(_walk(grammar, root, content))
    if path.endswith(".rs"):
        tests = {
            line
            for item in rust_tests.items_of_tests(root)
            for node in (item, *rust_tests.attributes(item))
            for line in range(_lines(node)[0], _lines(node)[1] + 1)
        }
        symbols = [replace(s, is_test=True) if s.first_line in tests else s for s in symbols]
    return Outline(symbols)


@cache
def _language(grammar: Grammar) -> Language:
    return Language(getattr(importlib.import_module(grammar.module), grammar.entry)())


def _walk(grammar: Grammar, root: Node, content: bytes) -> Iterator[Symbol]:
    # A stack rather than recursion: generated code nests deeper than Python's limit.
    stack = [(child, "", True, False) for child in reversed(root.named_children)]
    while stack:
        node, scope, is_statement, in_function = stack.pop()
        may_define = is_statement or grammar.keywords.search(content, *node.byte_range)
        if not may_define or "comment" in node.type:
            continue
        children, hold_statements = node.named_children, False
        body = node.child_by_field_name("body")
        if name := _definition_name(grammar, node, in_function):
            scope = f"{scope}{name}."
            is_function = node.type in grammar.functions
            outer = node.parent if node.parent and node.parent.type in grammar.wrappers else node
            yield Symbol(scope[:-1], *_lines(outer), is_function=is_function)
            in_function |= is_function
            if body and not is_function:
                children, hold_statements = body.named_children, True
        elif node.type in grammar.sections:
            hold_statements = True
        elif is_statement:
            yield from _statement(grammar, node, scope)
        elif body and node.type in grammar.functions and not (in_function or _is_one_line(node)):
            # It has no name because it is called at once, and so holds a module of its own.
            children, hold_statements = body.named_children, body.type.endswith("block")
        stack.extend((child, scope, hold_statements, in_function) for child in reversed(children))


def _merged(symbols: Iterable[Symbol]) -> list[Symbol]:
    """A statement that only names or wraps a definition is one symbol with it."""
    merged: list[Symbol] = []
    for symbol in symbols:
        last = merged[-1] if merged else None
        if last and last.is_binding and symbol.is_function and last.name == symbol.name:
            symbol = Symbol(symbol.name, last.first_line, last.last_line, is_function=True)
        is_wrapper = last and not last.is_function and last.first_line == symbol.first_line
        if last and is_wrapper and last.last_line == symbol.last_line and not symbol.is_binding:
            merged.pop()
        merged.append(symbol)
    return merged


def _statement(grammar: Grammar, statement: Node, scope: str) -> Iterator[Symbol]:
    bound = list(_bindings(grammar, statement))
    if len(bound) != 1:
        yield Symbol(scope[:-1] or MODULE, *_lines(statement))
    for name, node in bound:
        lines = _lines(statement if len(bound) == 1 else node)
        yield Symbol(f"{scope}{name}", *lines, is_binding=True)


def _bindings(grammar: Grammar, node: Node) -> Iterator[tuple[str, Node]]:
    if name := _bound_name(grammar, node):
        is_import = _text(node.child_by_field_name("value")).startswith("require(")
        if name.replace("$", "_").isidentifier() and not is_import:
            yield name, node
    elif node.type in grammar.groups:
        for child in node.named_children:
            yield from _bindings(grammar, child)


def _definition_name(grammar: Grammar, node: Node, in_function: bool) -> str | None:
    if node.type not in grammar.functions and node.type not in grammar.containers:
        return None
    if grammar in _OUTLINED:
        return _declared_name(node)
    name = _text(node.child_by_field_name("name"))
    if receiver := _text(node.child_by_field_name("receiver")):
        return f"{receiver.strip('()').split('[')[0].replace('*', ' ').split()[-1]}.{name}"
    if name:
        return name if in_function else _owner(grammar, node) + name
    # A line belongs to one symbol, and most of this one is the enclosing function's.
    if in_function and _is_one_line(node):
        return None
    return _given_name(grammar, node, in_function)


def _declared_name(node: Node) -> str | None:
    """In Rust, C and C++. An `impl` is named by its type, a C function by its declarator."""
    if not node.child_by_field_name("body"):
        return None
    if not (named := node.child_by_field_name("declarator")):
        named = node.child_by_field_name("name") or node.child_by_field_name("type")
    elif test := _TEST_MACRO.fullmatch(_text(named)):
        return ".".join(test.groups())
    name = re.sub(r"<[^()]*?>+(?=::|\(|$)", "", _text(named)).lstrip("*&( \n").partition("(")[0]
    # An anonymous namespace still holds statements.
    return " ".join(name.split()).replace("::", ".") or "(anonymous)"


def _given_name(grammar: Grammar, node: Node, in_function: bool) -> str | None:
    """For a function without a name: what it is assigned to, or the call that it is passed to."""
    holder = node.parent
    if holder and holder.type == "expression_list":
        holder = holder.parent
    if not holder:
        return None
    if name := _bound_name(grammar, holder):
        return name if in_function else _owner(grammar, holder) + name
    if holder.type in grammar.wrappers:
        return "default"
    if holder.type not in ("arguments", "argument_list") or not (call := holder.parent):
        return None
    parts = (_text(call.child_by_field_name(field)) for field in ("object", "name", "function"))
    # Of a chain of calls, only the last.
    callee = re.split(r"[^\w$.]", ".".join(filter(None, parts)))[-1].lstrip(".")
    first = holder.named_children[0]
    if "string" in first.type:
        label = " ".join(_text(first)[1:-1].split())[:_LONGEST_LABEL]
        return f'{callee}("{label}")'
    # In `RATES = names.map((name) => ...)`, it is the constant that matters.
    if in_function or not callee or _is_one_line(node):
        return None
    return (call.parent and _bound_name(grammar, call.parent)) or f"{callee}()"


def _owner(grammar: Grammar, member: Node) -> str:
    """The name of the object literal that it stands in, and a dot."""
    literal = member.parent
    holder = literal.parent if literal and literal.type == "object" else None
    name = holder and _bound_name(grammar, holder)
    return f"{name}." if name and name != "module.exports" else ""


def _bound_name(grammar: Grammar, node: Node) -> str | None:
    field = dict(grammar.bindings).get(node.type)
    name = _text(node.child_by_field_name(field)) if field else ""
    if node.type == "init_declarator":
        name = name.lstrip("*& ").partition("[")[0]
    return _INCIDENTAL.sub("", name.strip("\"'")) or None


def _text(node: Node | None) -> str:
    return decode(node.text) if node else ""


def _is_one_line(node: Node) -> bool:
    return node.start_point[0] == node.end_point[0]


def _lines(node: Node) -> tuple[int, int]:
    return node.start_point[0] + 1, node.end_point[0] + 1
