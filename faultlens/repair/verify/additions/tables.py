"""Tells a table of test cases, which may gain rows, from a value that a test expects."""

import re

from tree_sitter import Node

from faultlens.core.source.nodes import CALLS, ancestors, callee, descendants, field, text

_LISTS = (
    "list", "tuple", "set", "dictionary", "array", "object", "literal_value", "array_initializer",
    "element_value_array_initializer", "array_expression", "argument_list",
)  # fmt: skip
_WRAPPERS = (
    "composite_literal", "expression_list", "parenthesized_expression", "as_expression",
    "satisfies_expression", "array_creation_expression", "reference_expression", "keyword_argument",
    "element_value_pair",
)  # fmt: skip
_ARGUMENTS = ("argument_list", "arguments", "annotation_argument_list")
_BUILDS_A_LIST = re.compile(r"(\w+\.)*((List|Set|Stream)\.of|Arrays\.asList)")
_PASSES_ROWS_ON = re.compile(r"enumerate|sorted|list|Object\.(entries|keys|values)|Arrays\.stream")
_VIEWS = ("items", "keys", "values", "entries", "iter", "stream")
_TAKES_ROWS = re.compile(r"(.*\.)?(parametrize|expand|fixture|each|for|data)")
_LOOPS = (
    "for_statement", "for_in_statement", "range_clause", "enhanced_for_statement", "for_expression",
)  # fmt: skip
_BINDINGS = (
    "assignment", "variable_declarator", "short_var_declaration", "var_spec", "let_declaration",
)  # fmt: skip
CHECKS = re.compile(
    r"(?<![A-Za-z])(?:(?:debug_)?assert|expect\s*[.(]|verify\w*\(|require\.|should\b|raises\(|warns\("
    r"|fail\()|\b[tb]\.(?:Error|Fatal|Fail|Run)|(?<![\w.])(?:it|test)[.(]"
)


def is_table(node: Node) -> bool:
    """Whether each of its elements is checked by itself."""
    if node.type not in _LISTS or not node.parent:
        return False
    if node.type == "argument_list":
        if not _BUILDS_A_LIST.fullmatch(callee(node.parent)):
            return False
        node = node.parent
    whole = _outermost(node)
    if _is_run_row_by_row(whole):
        return True
    if not (binding := whole.parent) or binding.type not in _BINDINGS:
        return False
    name = field(binding, "left", "name", "pattern") or binding
    scope = next(a for a in ancestors(binding) if not a.parent or a.type.endswith("block"))
    uses = [
        use
        for use in descendants(scope, "identifier")
        if text(use) == text(name) and use.start_byte != name.start_byte
    ]
    return any(_is_run_row_by_row(_outermost(use)) for use in uses)


def is_text_table(node: Node) -> bool:
    """Jest's tagged template and JUnit's text block, which hold a row in each line."""
    if node.type == "template_string":
        return bool(node.parent and _TAKES_ROWS.fullmatch(callee(node.parent)))
    return text(node).startswith('"""') and _is_run_row_by_row(_outermost(node))


def _outermost(node: Node) -> Node:
    """The largest expression that still stands for the same rows."""
    while (holder := node.parent) and (outer := holder.parent):
        called = callee(outer) if outer.type in CALLS else ""
        passes_on = _PASSES_ROWS_ON.fullmatch(called) or _BUILDS_A_LIST.fullmatch(called)
        if holder.type in _WRAPPERS:
            node = holder
        elif (holder.type in _ARGUMENTS and passes_on and holder.named_child_count == 1) or (
            called in (f"{text(node)}.{view}" for view in _VIEWS)
        ):
            node = outer
        else:
            break
    return node


def _is_run_row_by_row(rows: Node) -> bool:
    if not (holder := rows.parent) or not (outer := holder.parent):
        return False
    if holder.type in _LOOPS:
        return bool(CHECKS.search(text(field(holder, "body") or field(outer, "body"))))
    if holder.type == "annotation_argument_list":
        return text(field(outer, "name")).endswith("Source")
    if holder.type in _ARGUMENTS:
        return bool(_TAKES_ROWS.fullmatch(callee(outer)))
    if holder.type == "return_statement":
        return _provides_rows(holder)
    is_traced = text(field(holder, "property")) == "forEach"
    return is_traced and bool(CHECKS.search(text(field(outer, "arguments"))))


def _provides_rows(statement: Node) -> bool:
    """Of a Java method that JUnit or TestNG asks for a test's arguments."""
    *outer, root = ancestors(statement)
    if not (method := next((node for node in outer if node.type == "method_declaration"), None)):
        return False
    name = re.escape(text(field(method, "name")))
    named = rf'@MethodSource\s*(\([^)]*"{name}"|[^(][^;{{]*\b{name}\s*\()'
    marked = re.search(r"@([\w.]+\.)?(Parameters|DataProvider)\b", text(method.children[0]))
    return bool(marked or re.search(named, text(root)))
