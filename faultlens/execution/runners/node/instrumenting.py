"""Rewrites JavaScript and TypeScript so that its functions tell the recorder what they do.

It is the source that is rewritten, before any compiler sees it, so names and lines are the
author's under every test tool. Text is only inserted, and lines keep their numbers. Where there is
no recorder, as in a child process, the code runs as it did.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tree_sitter import Node

from faultlens.core.source.nodes import descendants, field, text
from faultlens.core.source.symbols import MODULE, outline, parse
from faultlens.execution.clone import ScratchClone, Version
from faultlens.execution.runners.recordings import ANONYMOUS

_DECLARED_FUNCTIONS = ("function_declaration", "generator_function_declaration")
_FUNCTIONS = (
    *_DECLARED_FUNCTIONS, "method_definition", "function_expression", "generator_function",
    "arrow_function",
)  # fmt: skip
# These run, and are no mere definition or frame for other statements.
_STEPS = (
    "expression_statement", "lexical_declaration", "variable_declaration", "return_statement",
    "throw_statement", "break_statement", "continue_statement", "if_statement", "switch_statement",
    "for_statement", "for_in_statement", "while_statement", "labeled_statement",
)  # fmt: skip
_LOOPS = ("for_statement", "while_statement", "do_statement")
_BLOCKS = ("statement_block", "switch_case", "switch_default")
_NAMES = ("identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern")
_ROOTS = (*_NAMES, "this")
# What stands in these is a type, or is not part of the line that they begin on.
_APART = re.compile(
    r"type_(annotation|arguments|query)|.*(statement|declaration|clause)|"
    r"(statement_block|switch_body|class_body|jsx_closing_element)"
)
# For each node that holds a pattern, the field that it is in.
_PATTERNS = {
    "variable_declarator": "name", "assignment_pattern": "left", "pair_pattern": "value",
    "object_assignment_pattern": "left", "required_parameter": "pattern",
    "optional_parameter": "pattern", "catch_clause": "parameter", "for_in_statement": "left",
}  # fmt: skip
_LISTS = (
    "formal_parameters", "object_pattern", "array_pattern", "rest_pattern", "lexical_declaration",
    "variable_declaration",
)  # fmt: skip
_SCRIPT = re.compile(r"(?<!\.d)(?<!\.min)\.[cm]?[jt]sx?$")
_TYPED = re.compile(r"\.[cm]?tsx?$|(^|/)[jt]sconfig[^/]*\.json$")
# A larger file is generated, and would take seconds to rewrite and to compile again.
_LARGEST_REWRITTEN = 500_000
_LINE_BREAK = re.compile(rb"\r?\n")
# A global is slow to look up under Jest, which lets a mock's factory use only names like these.
_ENTER = b"""
;var mock$flF;function mock$fl(n){return!!(mock$flF=mock$flF||globalThis.$fl)&&mock$flF(n)}
"""
_OPEN = "try{"
_CLOSE = ";}catch($flE){$flC&&$flC.raise($flE);throw $flE}finally{$flC&&$flC.end($flR)}"
_PAUSE = "$flC&&$flC.pause()"


@dataclass(frozen=True)
class Function:
    path: str
    symbol: str
    line: int


def with_recording(
    clone: ScratchClone, version: Version, paths: Iterable[str]
) -> tuple[Version, list[Function]]:
    """The version with the scripts among these files rewritten, and their functions."""
    tree, files, functions = clone.tree(version.tree), {}, list[Function]()
    is_typed = any(map(_TYPED.search, tree.entries))
    for path in sorted(filter(_SCRIPT.search, paths)):
        if (content := tree.read(path)) and len(content) <= _LARGEST_REWRITTEN:
            files[path] = instrumented(path, content, functions, is_type_checked=is_typed)
    return clone.with_contents(version, files), functions


def instrumented(
    path: str, content: bytes, functions: list[Function], *, is_type_checked: bool
) -> bytes:
    """The new content. Its functions are added to `functions`, and go by their places there."""
    root = parse(path, content)
    if root.has_error:
        return content
    rewriter = _Rewriter(path, content, root, functions)
    try:
        rewriter.visit(root, in_function=False)
    except RecursionError:
        return content
    if not rewriter.insertions:
        return content
    pieces, start = [], 0
    for offset, code in sorted(rewriter.insertions, key=lambda insertion: insertion[0]):
        pieces += [content[start:offset], code.encode()]
        start = offset
    rewritten = b"".join([*pieces, content[start:], _ENTER])
    return _unchecked(path, rewritten) if is_type_checked else rewritten


class _Rewriter:
    """In the code, `$flC` is the call, `$flR` its result and `$flT` a value in passing."""

    def __init__(self, path: str, content: bytes, root: Node, functions: list[Function]) -> None:
        self._path, self._functions = path, functions
        self._outline = outline(path, content)
        self._unclaimed = [symbol for symbol in self._outline.symbols if symbol.is_function]
        self._imported = set(_imported(root))
        holders = descendants(root, *_PATTERNS, *_FUNCTIONS)
        # Any other name is a global, which may be a getter.
        self._declared = {"this", *self._imported, *(n for h in holders for n in _bound(h))}
        self._private_getters = set(re.findall(r"\bget\s+(#[\w$]+)", text(root)))
        # Those at one offset stay in the order that they were made, and so nest as the nodes do.
        self.insertions: list[tuple[int, str]] = []

    def visit(self, node: Node, *, in_function: bool) -> None:
        if node.type in _FUNCTIONS and node.is_named:
            self._function(node)
            return
        in_function &= node.type != "class_body"
        before, after = self._around(node) if in_function else ("", "")
        self._insert(node.start_byte, before)
        for child in node.named_children:
            self.visit(child, in_function=in_function)
        if after:
            self._insert(_end(node), after)

    def _function(self, node: Node) -> None:
        body = field(node, "body")
        for part in node.named_children:
            if part != body:
                self.visit(part, in_function=False)
        if not body:
            return
        if body.type != "statement_block":
            self._insert(body.start_byte, f"{{{self._entry(node, body)}{_OPEN}")
            self._insert(body.start_byte, f"{self._step(body, [body])};return $flR=(0,")
            self.visit(body, in_function=True)
            self._insert(_end(body), f"){_CLOSE}}}")
            return
        statements = [child for child in body.named_children if child.type != "comment"]
        if not _can_be_a_block(body):
            self.visit(body, in_function=False)
            return
        start = body.start_byte + 1
        while statements and _is_directive(statements[0]):
            start = _end(statements.pop(0))
        self._insert(start, f";{self._entry(node, body)}")
        # Compilers of TypeScript look for `super()` among a constructor's own statements.
        first = next((i + 1 for i, s in enumerate(statements) if _calls_super(s)), 0)
        for statement in statements[:first]:
            self.visit(statement, in_function=True)
        self._insert(_end(statements[first - 1]) if first else start, f";{_OPEN}")
        for statement in statements[first:]:
            self.visit(statement, in_function=True)
        self._insert(body.end_byte - 1, _CLOSE)

    def _entry(self, node: Node, body: Node) -> str:
        line = node.start_point[0] + 1
        self._functions.append(Function(self._path, self._symbol(node), line))
        names = list(_bound(node))
        is_constructor = text(field(node, "name")) == "constructor"
        if node.type != "arrow_function" and not is_constructor and _uses_this(body):
            names.insert(0, "this")
        return (
            f"var $flR,$flT,$flC=typeof mock$fl=='function'&&mock$fl({len(self._functions) - 1});"
            f"$flC&&$flC.begin({_readers(names)});"
        )

    def _symbol(self, node: Node) -> str:
        first, last = node.start_point[0] + 1, node.end_point[0] + 1
        for symbol in self._unclaimed:
            if symbol.first_line <= first and symbol.last_line == last:
                self._unclaimed.remove(symbol)
                return symbol.name
        holder = self._outline.at(first)
        return f"{holder.name if holder else MODULE}.{ANONYMOUS}"

    def _around(self, node: Node) -> tuple[str, str]:
        """What goes before and after a node that is within a function."""
        parent = node.parent
        assert parent
        before, after = self._as_statement(node, parent)
        if node.type in ("await_expression", "yield_expression"):
            before, after = "($flT=(", "),$flC&&$flC.resume(),$flT)"
            if not node.named_children:
                before = f"({_PAUSE},$flT=("
        outer_before, outer_after = self._as_part(node, parent)
        return outer_before + before, after + outer_after

    def _as_statement(self, node: Node, parent: Node) -> tuple[str, str]:
        # A label must stay next to its loop, and a loop's head holds statements of a kind.
        is_in_head = parent.type == "for_statement" and node != field(parent, "body")
        if node.type not in _STEPS or parent.type == "labeled_statement" or is_in_head:
            return "", ""
        inner: Node | None = node
        while inner and inner.type == "labeled_statement":
            inner = field(inner, "body")
        assert inner
        head = [part for part in inner.named_children if part == field(inner, "initializer")]
        if inner.type == "for_in_statement":
            head = inner.children_by_field_name("right")
        elif inner.type not in _LOOPS:
            head = [inner]
        step = self._step(inner, head, [name for part in head for name in _bound(part)])
        # The head of such a loop runs once more, to find that no item is left.
        again = f";{self._step(inner, head)};" if inner.type == "for_in_statement" else ""
        return (f";{step};", again) if parent.type in _BLOCKS else (f"{{{step};", f"{again}}}")

    def _as_part(self, node: Node, parent: Node) -> tuple[str, str]:
        kind = parent.type
        if node.type == "comment":
            return "", ""
        if kind == "return_statement":
            return " $flR=(0,", ")"
        if kind in ("await_expression", "yield_expression"):
            return " ($flT=(0,", f"),{_PAUSE},$flT)"
        if kind == "catch_clause" and node.type == "statement_block":
            return f"{{{self._step(parent, [], _bound(parent))};", "}"
        if kind == "for_in_statement":
            waits = any(child.type == "await" for child in parent.children)
            if node == field(parent, "body"):
                head = parent.children_by_field_name("right")
                step = self._step(parent, head, _bound(parent))
                return (
                    (f"{{{step};try{{", f"}}finally{{{_PAUSE}}}}}")
                    if waits
                    else (f"{{{step};", "}")
                )
            if waits and node == field(parent, "right"):
                return " ($flT=(0,", f"),{_PAUSE},$flT)"
        condition = field(parent, "condition") if kind in _LOOPS else None
        if condition and condition.type == "empty_statement":
            return (
                (f"{{{self._step(parent, [])};", "}") if node == field(parent, "body") else ("", "")
            )
        return (f"({self._step(node, [node])},", ")") if node == condition else ("", "")

    def _step(self, at: Node, parts: Iterable[Node], declares: Iterable[str] = ()) -> str:
        """An expression that says that a line is about to run, and how to read its names."""
        later = list(declares)
        names = (name for part in parts for name in self._mentioned(part))
        now = [name for name in names if name.partition(".")[0] not in later]
        return f"$flC.on&&$flC.line({at.start_point[0] + 1},{_readers(now)},{_readers(later)})"

    def _mentioned(self, top: Node) -> Iterator[str]:
        waiting = [top]
        while waiting:
            node = waiting.pop()
            if parts := self._dotted(node):
                holder = node.parent
                is_called = bool(holder and node == field(holder, "function", "constructor"))
                is_tag = bool(
                    holder and holder.type.startswith("jsx_") and "element" in holder.type
                )
                is_of_module = is_called and parts[0] in self._imported
                parts = parts[:-1] if is_called else parts
                if parts and parts[0] in self._declared and not (is_tag or is_of_module):
                    yield ".".join(parts)
            elif node.type not in _FUNCTIONS and (node == top or not _APART.fullmatch(node.type)):
                waiting += reversed(node.named_children)

    def _dotted(self, node: Node) -> list[str]:
        """The parts of `a.b.c`. Nothing for any other kind of expression."""
        if node.type in _ROOTS:
            return [text(node)]
        owner, name = field(node, "object"), text(field(node, "property"))
        if node.type != "member_expression" or not owner:
            return []
        if name.startswith("#") and (owner.type != "this" or name in self._private_getters):
            return []
        parts = self._dotted(owner)
        return parts and [*parts, name]

    def _insert(self, offset: int, code: str) -> None:
        if code:
            self.insertions.append((offset, code))


def _readers(names: Iterable[str]) -> str:
    """For each name, a function that gives its start. The recorder follows the rest with care."""
    starts = {name: re.match(r"this\.#[^.]+|[^.]+", name) for name in names}
    fields = (f'"{name}":()=>{start[0]}' for name, start in starts.items() if start)
    return f"{{{','.join(fields)}}}"


def _bound(node: Node) -> Iterator[str]:
    """The names that a declaration, a pattern or a function's parameters bring in."""
    if node.type in _NAMES:
        yield text(node)
    elif node.type in _LISTS:
        for child in node.named_children:
            yield from _bound(child)
    elif node.type in _FUNCTIONS or node.type in _PATTERNS:
        fields = [_PATTERNS[node.type]] if node.type in _PATTERNS else ["parameters", "parameter"]
        if pattern := field(node, *fields):
            yield from _bound(pattern)


def _imported(root: Node) -> Iterator[str]:
    for node in descendants(root, "import_clause", "variable_declarator"):
        if node.type == "import_clause":
            yield from map(text, descendants(node, "identifier"))
        elif (value := field(node, "value")) and (value.text or b"").startswith(b"require("):
            yield from _bound(node)


def _end(node: Node) -> int:
    """A statement with no semicolon can take in the comment after it."""
    while last := [child for child in node.children if child.type != "comment"][-1:]:
        node = last[0]
    return node.end_byte


def _uses_this(body: Node) -> bool:
    return b"this" in (body.text or b"") and any(descendants(body, "this"))


def _is_directive(statement: Node) -> bool:
    return statement.type == "expression_statement" and statement.children[0].type == "string"


def _calls_super(statement: Node) -> bool:
    called = field(statement.children[0], "function") if statement.children else None
    return bool(called and called.type == "super")


def _can_be_a_block(body: Node) -> bool:
    """A function's body may declare a name twice, as a function and again. A block may not."""
    names = [text(field(s, "name")) for s in body.named_children if s.type in _DECLARED_FUNCTIONS]
    variables = descendants(body, "variable_declaration") if names else ()
    return len(set(names) - {name for v in variables for name in _bound(v)}) == len(names)


def _unchecked(path: str, content: bytes) -> bytes:
    """With type checks off. That takes a line, so the next break that means nothing is removed."""
    root = parse(path, content)
    first = next(n for n in root.children if n.type not in ("comment", "hash_bang_line"))
    head, start = content[: first.start_byte] + b"// @ts-nocheck\n", first.start_byte
    import_ends = {node.end_byte for node in root.children if node.type == "import_statement"}
    for gap in _LINE_BREAK.finditer(content, start):
        token = root.descendant_for_byte_range(gap.start() - 1, gap.start())
        if gap.start() in import_ends or (token and token.type in ("{", ";", ",")):
            joint = b";" if gap.start() in import_ends else b" "
            return head + content[start : gap.start()] + joint + content[gap.end() :]
    return head + content[start:]
