"""One view of the syntax trees of all our languages, so that a fix template is written once."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from faultlens.core.source.symbols import GRAMMARS


def _kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


FUNCTIONS = _kinds("lambda").union(*(grammar.functions for grammar in GRAMMARS))
COMPREHENSIONS = _kinds(
    "list_comprehension set_comprehension dictionary_comprehension generator_expression"
)
BLOCKS = _kinds("block statement_block statement_list constructor_body")
LOOPS = _kinds("for_statement for_in_statement enhanced_for_statement while_statement do_statement")
CALLS = _kinds("call call_expression method_invocation new_expression object_creation_expression")
ARGUMENTS = _kinds("argument_list arguments")
MEMBERS = _kinds("attribute member_expression field_access selector_expression")
INDEXINGS = _kinds("subscript subscript_expression array_access index_expression slice_expression")
CHOICES = _kinds("conditional_expression ternary_expression")
ASSIGNMENTS = _kinds(
    "assignment augmented_assignment assignment_expression augmented_assignment_expression "
    "assignment_statement"
)
INTEGERS = _kinds("integer decimal_integer_literal int_literal number")
STRINGS = _kinds("string string_literal interpreted_string_literal")
COMPARISONS = _kinds("< <= > >= == != === !==")
CONNECTIVES = _kinds("and or && ||")
_OPERATIONS = _kinds("binary_operator boolean_operator comparison_operator binary_expression")
_PREFIXED = _kinds("not_operator unary_operator unary_expression")
# What is written in these does not run, or is a check that no patch should weaken.
_UNTOUCHED = _kinds(
    "type type_annotation type_arguments decorator annotation marker_annotation assert_statement "
    "import_statement import_from_statement global_statement nonlocal_statement ERROR"
)
# From the loosest to the tightest.
_LEVELS = (
    "or,||,??", "and,&&", "not", "<,<=,>,>=,==,!=,===,!==,is,is not,in,not in", "|", "^", "&",
    "<<,>>,>>>", "+,-", "*,/,//,%,@", "prefix", "**", "postfix",
)  # fmt: skip
BINDING = {token: n for n, level in enumerate(_LEVELS, 1) for token in level.split(",")}


@dataclass(eq=False)
class Syntax:
    node: Node
    parent: "Syntax | None" = None
    # The grammar's name for its part in the parent.
    role: str | None = None
    children: list["Syntax"] = field(default_factory=list)

    @classmethod
    def of(cls, node: Node) -> "Syntax":
        """The view of a node, without comments."""
        root = cls(node)
        stack = [root]
        while stack:
            here = stack.pop()
            here.children = [
                cls(child, here, here.node.field_name_for_child(index))
                for index, child in enumerate(here.node.children)
                if "comment" not in child.type and child.type != "line_continuation"
            ]
            stack += here.children
        return root

    @property
    def kind(self) -> str:
        return self.node.type

    @property
    def text(self) -> str:
        return (self.node.text or b"").decode()

    @property
    def start(self) -> int:
        return self.node.start_byte

    @property
    def end(self) -> int:
        return self.node.end_byte

    @property
    def parts(self) -> list["Syntax"]:
        """The children that are not punctuation or keywords."""
        return [child for child in self.children if child.node.is_named]

    def part(self, *roles: str) -> "Syntax | None":
        return next((child for child in self.children if child.role in roles), None)

    def walk(self) -> Iterator["Syntax"]:
        """Itself and all within it that a patch may change, top to bottom."""
        stack = [self]
        while stack:
            if (here := stack.pop()).kind not in _UNTOUCHED:
                yield here
                stack += reversed(here.children)

    def outwards(self) -> Iterator["Syntax"]:
        here: Syntax | None = self
        while here:
            yield here
            here = here.parent

    def nearest(self, kinds: frozenset[str]) -> "Syntax | None":
        return next((outer for outer in self.outwards() if outer.kind in kinds), None)

    def holds(self, other: "Syntax") -> bool:
        return self.start <= other.start and other.end <= self.end

    def is_in(self, *kinds: str) -> bool:
        return bool(self.parent and self.parent.kind in kinds)

    @property
    def operator(self) -> str | None:
        """The operator, if this is an operation on two operands."""
        is_binary = self.kind in _OPERATIONS and len(self.children) == 3
        return self.children[1].kind if is_binary else None

    @property
    def operands(self) -> tuple["Syntax", "Syntax"]:
        return self.children[0], self.children[-1]

    @property
    def outer_operator(self) -> str | None:
        """The operator of the operation that this is an operand of, in parentheses or not."""
        parent = self.wrapped.parent
        return parent.operator if parent else None

    @property
    def bare(self) -> "Syntax":
        """What stands within its parentheses, or alone in a list of Go's."""
        is_shell = self.kind in ("parenthesized_expression", "expression_list")
        return self.parts[0].bare if is_shell and len(self.parts) == 1 else self

    @property
    def wrapped(self) -> "Syntax":
        """The reverse of `bare`."""
        return self.parent.wrapped if self.parent and self.parent.bare is self.bare else self

    @property
    def negated(self) -> "Syntax | None":
        is_negation = self.kind in _PREFIXED and self.children[0].kind in ("not", "!")
        return self.children[-1] if is_negation else None

    @property
    def receiver(self) -> "Syntax | None":
        """What it is a member or an element of."""
        if self.kind in MEMBERS or self.kind in INDEXINGS or self.kind == "method_invocation":
            return self.part("object", "operand", "value", "array")
        return None

    @property
    def is_member_name(self) -> bool:
        is_method = self.role == "name" and self.is_in("method_invocation")
        return is_method or self.role in ("attribute", "property", "field")

    @property
    def is_called(self) -> bool:
        """Whether this is the name of a function or a method that is called."""
        if self.is_in("method_invocation"):
            return self.role == "name"
        callee = self.parent if self.is_member_name else self
        return bool(callee and callee.role == "function")

    @property
    def callee(self) -> str:
        """The last name of what a call calls."""
        named = self.part("function", "name") if self.kind in CALLS else None
        return named.text.rpartition(".")[2] if named else ""

    @property
    def arguments(self) -> list["Syntax"]:
        listing = self.part("arguments")
        return listing.parts if listing and listing.kind in ARGUMENTS else []

    @property
    def is_path(self) -> bool:
        """Whether this only reads a value, and so can be written a second time."""
        if self.kind in ("identifier", "this"):
            return True
        is_access = self.kind in MEMBERS or self.kind in INDEXINGS
        return is_access and not any(inner.kind in CALLS for inner in self.walk())

    @property
    def is_condition(self) -> bool:
        """Whether this is used only for its truth value."""
        outer = self.wrapped
        if self is not self.bare or not (parent := outer.parent) or not self.node.is_named:
            return False
        if parent.operator in CONNECTIVES or parent.negated:
            return bool(parent.negated) or parent.is_condition
        if parent.kind == "conditional_expression":
            return outer is parent.parts[1]
        # Go's `for` has no name for a condition that stands alone.
        is_lone = parent.kind == "for_statement" and not outer.role and "clause" not in outer.kind
        return outer.role == "condition" or parent.kind == "if_clause" or is_lone

    @property
    def is_index(self) -> bool:
        outer = self.wrapped
        return outer.is_in("slice") or outer.role in ("subscript", "index", "start", "end")

    @property
    def is_statement(self) -> bool:
        return self.node.is_named and self.is_in(*BLOCKS) and self.kind not in BLOCKS

    @property
    def binding(self) -> int:
        """How tightly it holds together."""
        if self.kind in _OPERATIONS:
            return BINDING.get(self.children[1].kind, 0)
        if self.kind in _PREFIXED:
            return BINDING["not" if self.kind == "not_operator" else "prefix"]
        is_loose = self.kind in CHOICES | FUNCTIONS | ASSIGNMENTS | {"named_expression", "yield"}
        return 0 if is_loose else BINDING["postfix"]

    def under(self, operator: str) -> str:
        """The text, fit to be an operand of `operator`."""
        return f"({self.text})" if self.binding < BINDING[operator] else self.text

    def fitted(self, text: str, operator: str | None) -> str:
        """An operation to take its place, in parentheses if it needs them there."""
        parent, binding = self.parent, BINDING.get(operator or "", 0)
        if not parent or not (parent.kind in _OPERATIONS | _PREFIXED or parent.receiver is self):
            return text
        is_first = parent.children[0] is self or operator in CONNECTIVES
        is_safe = binding > parent.binding or (binding == parent.binding and is_first)
        return text if is_safe else f"({text})"
