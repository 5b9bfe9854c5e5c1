"""Cuts a test file down to one test, so that it compiles on commits that lack what others need."""

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from faultlens.core.source.nodes import ancestors, descendants, field, text
from faultlens.core.source.symbols import is_source, parse

_FUNCTIONS = ("function_definition", "function_declaration", "method_declaration", "function_item")
# What a test runner calls although nothing names it.
_HOOK_NAME = re.compile(r"(?i)_|set_?up|tear_?down|init$|TestMain$|pytest_|load_tests$")
_MARK = re.compile(r"@[\w.]+|#\[[\w:]+")
_MARK_OF_A_TEST = re.compile(r"Test$|TestFactory$|\btest$|pytest\.mark\.")
_TITLED = re.compile(r"(it|test)(\.\w+)*$")
_NAMES = ("identifier", "type_identifier", "package_identifier", "shorthand_property_identifier")


def cut_down(path: str, content: bytes, test: str) -> bytes:
    """The file without its other tests, and without the functions and imports that only they use.

    Lines keep their numbers.
    """
    while is_source(path) and (spans := list(_unused(parse(path, content), test))):
        kept = bytearray(content)
        for start, end in spans:
            kept[start:end] = re.sub(rb"[^\r\n]", b" ", content[start:end])
        content = bytes(kept)
    return content


def _unused(root: Node, test: str) -> Iterator[tuple[int, int]]:
    uses = Counter(map(text, descendants(root, *_NAMES)))
    # A table of cases may name the function that supplies it in a string.
    uses.update(map(text, descendants(root, "string_fragment")))
    for function in descendants(root, *_FUNCTIONS):
        name = text(field(function, "name"))
        parts = _with_marks(function)
        is_nested = any(outer.type in _FUNCTIONS for outer in ancestors(function))
        if is_nested or uses[name] > 1 or re.search(rf"(?<!\w){re.escape(name)}(?!\w)", test):
            continue
        marks = _MARK.findall(_head(parts, function))
        is_test = any(map(_MARK_OF_A_TEST.search, marks)) or name.lower().startswith("test")
        is_plain = not marks and function.type != "method_declaration" and not _is_member(parts[0])
        if (is_test or is_plain) and not _HOOK_NAME.match(name):
            yield parts[0].start_byte, function.end_byte
    for statement in descendants(root, "expression_statement"):
        call = statement.named_children[0]
        if call.type == "call_expression" and _TITLED.match(text(field(call, "function"))):
            title = next(iter((field(call, "arguments") or call).named_children), call)
            if title.type == "string" and text(title)[1:-1] not in test:
                yield statement.byte_range
    yield from _unused_imports(root, uses)


def _with_marks(function: Node) -> list[Node]:
    """The function, after its decorators or attributes."""
    parts = [function]
    if function.parent and function.parent.type == "decorated_definition":
        return [function.parent, function]
    while (before := parts[0].prev_named_sibling) and before.type == "attribute_item":
        parts.insert(0, before)
    return parts


def _head(parts: list[Node], function: Node) -> str:
    marks = [*parts[:-1], *function.named_children]
    marks += (child for part in parts[:-1] for child in part.named_children)
    return " ".join(
        text(m) for m in marks if m.type in ("decorator", "attribute_item", "modifiers")
    )


def _is_member(definition: Node) -> bool:
    """A method may be called by its base class."""
    return any(outer.type in ("class_definition", "impl_item") for outer in ancestors(definition))


def _unused_imports(root: Node, uses: Counter[str]) -> Iterator[tuple[int, int]]:
    for spec in descendants(root, "import_spec"):
        # Go's last part of a path may be a version, or differ from the package's name.
        last = re.sub(r"[/.]v\d+$", "", text(field(spec, "path")).strip('"')).rpartition("/")[2]
        alias = text(field(spec, "name"))
        if alias not in ("_", ".") and uses[alias or re.split(r"\W", last)[-1]] <= bool(alias):
            alone = spec.parent and spec.parent.type == "import_declaration"
            yield (spec.parent if alone and spec.parent else spec).byte_range
    statements = ("import_statement", "import_from_statement", "use_declaration")
    for statement in descendants(root, *statements, "import_declaration", "lexical_declaration"):
        bound = _bound_by(statement)
        inner = Counter(map(text, descendants(statement, *_NAMES)))
        idle = [node for node, name in bound if uses[name] <= inner[name]]
        if idle and len(idle) == len(bound):
            yield statement.byte_range
            continue
        for node in idle[:1]:
            commas = [n for n in (node.next_sibling, node.prev_sibling) if n and n.type == ","]
            yield from (part.byte_range for part in (node, *commas[:1]))


def _bound_by(statement: Node) -> list[tuple[Node, str]]:
    """What an import brings in, each with the name that it gets. Nothing for a wildcard."""
    if statement.type == "lexical_declaration":
        declared = statement.named_children[0]
        is_import = statement.named_child_count == 1 and "require(" in text(declared)
        name = field(declared, "name")
        parts = [] if not name or not is_import else name.named_children or [name]
    elif statement.type == "use_declaration":
        listed = next(descendants(statement, "use_list"), None)
        parts = listed.named_children if listed else statement.named_children[-1:]
    elif statement.type == "import_declaration":
        parts = [n for n in statement.named_children[-1:] if n.type == "scoped_identifier"]
    elif clause := next(descendants(statement, "import_clause"), None):
        parts = [
            part
            for child in clause.named_children
            for part in (child.named_children if child.type == "named_imports" else [child])
        ]
    else:
        parts = statement.children_by_field_name("name")
    bound = []
    for part in parts:
        words = re.findall(r"[\w$]+|\*$", text(part))
        # Python's `import a.b` binds `a`.
        is_dotted = statement.type == "import_statement" and part.type == "dotted_name"
        bound += [(part, words[0 if is_dotted else -1])] if words else []
    return [] if any(name in ("*", "self") for _, name in bound) else bound
