"""The nodes of Python, Java, JavaScript, TypeScript and Go that play the same part in each."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from faultlens.core.decoding import decode_source
from faultlens.core.source.symbols import GRAMMARS

FUNCTIONS = ("lambda", *sorted({kind for grammar in GRAMMARS for kind in grammar.functions}))
CALLS = ("call", "call_expression", "method_invocation")
THROWS = ("raise_statement", "throw_statement")
NAMES = ("identifier", "property_identifier", "field_identifier", "type_identifier")
ASSIGNMENTS = (
    "assignment", "assignment_expression", "assignment_statement", "short_var_declaration",
    "variable_declarator", "const_spec", "var_spec",
)  # fmt: skip
CHOICES = ("if_statement", "elif_clause", "conditional_expression", "ternary_expression")
STRINGS = (
    "string", "template_string", "string_literal", "interpreted_string_literal",
    "raw_string_literal", "character_literal", "rune_literal",
)  # fmt: skip
NUMBERS = (
    "integer", "float", "number", "int_literal", "float_literal", "decimal_integer_literal",
    "hex_integer_literal", "decimal_floating_point_literal",
)  # fmt: skip
_INSERTIONS = ("interpolation", "template_substitution")
BLOCKS = ("block", "statement_block", "statement_list", "constructor_body")
_QUOTED = re.compile(r"""[A-Za-z]*("{3}|'{3}|["'`])(.*)\1""", re.DOTALL)
# Calls that only put a literal in another form.
_WRAPPERS = re.compile(
    r"Decimal|Fraction|BigDecimal|BigInt|float|float64|int|int64|str|list|tuple|set|dict|iter|next"
    r"|List|Set|Map|Arrays|Optional|Promise|of|asList|valueOf|resolve|string|undefined"
)

Value = str | float


def text(node: Node | None) -> str:
    return decode_source(node.text) if node else ""


def descendants(root: Node, *types: str) -> Iterator[Node]:
    stack = [root]
    while stack:
        if (node := stack.pop()).type in types:
            yield node
        stack += node.named_children[::-1]


def lines_of(node: Node) -> range:
    return range(node.start_point[0] + 1, node.end_point[0] + 2)


def spelling(node: Node | None) -> str:
    """The node's text without its layout."""
    return "".join(text(node).split())


def brief(node: Node | None, longest: int = 60) -> str:
    words = " ".join(text(node).split()).replace("`", "'")
    return f"`{words if len(words) <= longest else words[: longest - 1] + '…'}`"


def field(node: Node, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None)


def parts(node: Node | None) -> list[Node]:
    """Its named children, less comments."""
    return [part for part in node.named_children if "comment" not in part.type] if node else []


def bare(node: Node) -> Node:
    """The node without the brackets around it."""
    wrappers = ("parenthesized_expression", "expression_list", "expression_statement")
    while node.type in wrappers and node.named_child_count == 1:
        node = node.named_children[0]
    return node


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        yield (node := node.parent)


def function_of(node: Node) -> Node | None:
    return next((outer for outer in ancestors(node) if outer.type in FUNCTIONS), None)


def own(function: Node, *types: str) -> list[Node]:
    """A function's nodes of these types, but not those of the functions within it."""
    return [node for node in descendants(function, *types) if function_of(node) == function]


def name_of(function: Node) -> str:
    """A function's own name, or the last part of what it is assigned to."""
    holder = function.parent
    named = field(function, "name") or (holder and field(holder, "left", "name", "key"))
    return text(named).strip("\"'").rpartition(".")[2]


def parameters_of(function: Node) -> set[str]:
    listed = field(function, "parameters", "parameter")
    return set(map(text, descendants(listed, "identifier"))) - {"self", "cls"} if listed else set()


def callee(call: Node) -> str:
    parts = (spelling(field(call, name)) for name in ("object", "name", "function"))
    return ".".join(filter(None, parts))


def steps(block: Node | None) -> list[Node]:
    """The statements of a block, less comments and docstrings. Anything else is its own step."""
    if not block or block.type not in BLOCKS:
        return [block] if block else []
    return [
        step
        for child in block.named_children
        if "comment" not in child.type and bare(child).type not in STRINGS
        for step in (steps(child) if child.type == "statement_list" else [child])
    ]


def condition_of(choice: Node) -> Node:
    # Python's `a if b else c` names none of its parts.
    named = parts(choice)
    return bare(field(choice, "condition") or (named[1] if len(named) > 1 else choice))


def results(function: Node) -> list[Node]:
    """The expressions that it returns."""
    body = field(function, "body")
    if body and body.type not in BLOCKS:
        return [bare(body)]
    return [
        bare(r.named_children[0]) for r in own(function, "return_statement") if r.named_children
    ]


def is_constant(node: Node) -> bool:
    """Made of literals alone, so that no input can change it."""
    names = descendants(node, "identifier", "this")
    return all(_WRAPPERS.fullmatch(text(name)) or _is_label(name) for name in names)


def value_of(literal: Node) -> Value | None:
    """Numbers lose their sign, which every grammar treats as an operator."""
    if literal.type in STRINGS:
        found = _QUOTED.fullmatch(text(literal))
        return found[2] if found and not any(descendants(literal, *_INSERTIONS)) else None
    digits = text(literal).replace("_", "").lower()
    try:
        is_hex = digits.startswith("0x")
        return float(int(digits.rstrip("ln"), 16) if is_hex else digits.rstrip("lfdn"))
    except (ValueError, OverflowError):
        return None


def values(node: Node) -> list[Value]:
    found = map(value_of, descendants(node, *STRINGS, *NUMBERS))
    return [value for value in found if value is not None]


def _is_label(name: Node) -> bool:
    holder = name.parent
    return bool(holder and holder.type == "keyword_argument" and field(holder, "name") == name)
