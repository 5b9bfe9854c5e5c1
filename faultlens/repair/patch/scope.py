"""What a fix template may draw on around the code that it changes."""

import re
from collections import defaultdict
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from typing import Literal

from faultlens.core.source.symbols import language_of, outline
from faultlens.repair.patch.dialects import DIALECTS
from faultlens.repair.patch.syntax import (
    ASSIGNMENTS,
    BLOCKS,
    COMPREHENSIONS,
    FUNCTIONS,
    INDEXINGS,
    INTEGERS,
    LOOPS,
    Syntax,
)

# What the failure's error says went wrong. A guard is written only against that.
Symptom = Literal["absent", "bounds", "key", "zero", "name", "other"]
Sort = Literal["number", "collection", "object"]

_PATTERNS = frozenset({
    "pattern_list", "tuple_pattern", "list_pattern", "list_splat_pattern", "expression_list",
    "dictionary_splat_pattern", "array_pattern", "rest_pattern", "typed_parameter",
})  # fmt: skip
_BINDERS = {
    "left": {
        "assignment", "for_statement", "for_in_clause", "for_in_statement", "range_clause",
        "short_var_declaration", "assignment_pattern", "assignment_expression",
        "assignment_statement",
    },
    "name": {
        "default_parameter", "typed_default_parameter", "variable_declarator", "formal_parameter",
        "enhanced_for_statement", "parameter_declaration", "var_spec", "named_expression",
    },
    "pattern": {"required_parameter", "optional_parameter"},
    "parameter": {"arrow_function"},
    None: {"parameters", "lambda_parameters", "formal_parameters", "as_pattern_target"},
}  # fmt: skip
_COLLECTIONS = frozenset({
    "list", "array", "dictionary", "set", "tuple", "composite_literal", *COMPREHENSIONS
})  # fmt: skip
_NUMERIC = frozenset({"-", "/", "//", "%", "**", "<", "<=", ">", ">=", "<<", ">>"})
_LENGTHS = frozenset({"len", "length", "size"})
_MEMBER = re.compile(r"(\w*)\.([A-Za-z_]\w*)(\(?)")


@dataclass(frozen=True)
class TemplateFix:
    """Replaces a range of bytes."""

    start: int
    end: int
    text: str
    # How often such an edit is the right one, beside 1 for the commonest slips.
    prior: float
    # It makes up behaviour, and so could fit a test or two by chance.
    invents: bool = False

    @classmethod
    def of(cls, old: Syntax, text: str, prior: float, *, invents: bool = False) -> "TemplateFix":
        return cls(old.start, old.end, text, prior, invents)


class EditScope:
    """An outermost function, or a statement that is in none."""

    def __init__(self, path: str, content: bytes, root: Syntax, symptom: Symptom) -> None:
        self.path, self.content, self.root, self.symptom = path, content, root, symptom
        self.dialect = DIALECTS[language_of(path)]
        self.nodes = list(root.walk())

    def variables(self, at: Syntax) -> list[str]:
        """The local names that have a value there."""
        visible = (
            name.text
            for name, holder, ready in self._bindings
            if holder.holds(at) and (ready <= at.start or holder.kind in COMPREHENSIONS)
        )
        return [name for name in dict.fromkeys(visible) if name not in ("_", "self", "cls")]

    def is_read(self, node: Syntax) -> bool:
        """Whether the node is a name that stands for its value."""
        is_label = node.is_member_name or node.is_called or node.role == "name"
        return node.kind == "identifier" and not is_label and not binder_of(node)

    def sorts(self, node: Syntax | str) -> set[Sort]:
        """What its form and its uses suggest that it is. Often nothing."""
        if isinstance(node, str):
            return self._sorts.get(node, set())
        return self.sorts(node.text) | _by_form(node.bare) | _by_use(node)

    def fit(self, one: Syntax | str, other: Syntax | str) -> float:
        """How well one could stand in for the other."""
        ours, theirs = self.sorts(one), self.sorts(other)
        return 1 if ours & theirs else 0.1 if ours and theirs else 0.5

    def indent(self, statement: Syntax) -> str | None:
        """A statement's indentation, with the line break before it.

        None if it does not begin its line.
        """
        begins = self.content.rfind(b"\n", 0, statement.start) + 1
        margin = self.content[begins : statement.start].decode()
        return None if margin.strip() else self._newline + margin

    def branch(self, condition: str, statement: str, indent: str) -> str:
        """An `if` around a statement, to stand at that indentation."""
        step = "\t" if "\t" in indent else self._step
        closing = "" if self.dialect.name == "python" else indent + "}"
        inner = (indent + statement).replace(indent, indent + step)
        return self.dialect.branch.format(condition) + inner + closing

    @property
    def members(self) -> set[tuple[str, str, bool]]:
        """Throughout the file: the word before a dot, the one after, and whether it is called."""
        return _members(self.content)

    def definitions(self, *, functions: bool) -> list[str]:
        """The file's functions, or else its constants and fields."""
        return [
            symbol.name.rpartition(".")[2]
            for symbol in outline(self.path, self.content).symbols
            if (symbol.is_function if functions else symbol.is_binding)
            # Only Java reaches the members of a class by their bare names.
            if "." not in symbol.name or self.dialect.name == "java"
        ]

    @cached_property
    def _newline(self) -> str:
        return "\r\n" if b"\r\n" in self.content else "\n"

    @cached_property
    def _step(self) -> str:
        first = re.search(rb"[:{]\r?\n+( +)\S", self.content)
        return first[1].decode() if first else "    "

    @cached_property
    def _bindings(self) -> list[tuple[Syntax, Syntax, int]]:
        """Each name that is given a value, the code in which it holds, and from where on."""
        holders = FUNCTIONS | COMPREHENSIONS
        if self.dialect.name != "python":
            holders |= BLOCKS | LOOPS
        found = []
        for name in self.nodes:
            if binder := binder_of(name):
                value = binder.part("right", "value")
                found.append((name, name.nearest(holders) or self.root, (value or name).end))
        return found

    @cached_property
    def _sorts(self) -> dict[str, set[Sort]]:
        sorts: defaultdict[str, set[Sort]] = defaultdict(set)
        for node in self.nodes:
            if node.is_path and not node.is_member_name:
                sorts[node.text] |= _by_use(node)
                binder = binder_of(node)
                if binder and (value := binder.part("right", "value")):
                    is_loop = binder.kind in LOOPS or binder.kind.endswith("_clause")
                    if not is_loop and node.wrapped.parent is binder:
                        sorts[node.text] |= _by_form(value.bare)
                    elif value.callee == "range":
                        sorts[node.text].add("number")
        return sorts


def binder_of(name: Syntax) -> Syntax | None:
    """The assignment, loop or list of parameters that gives this very name its value."""
    if name.kind != "identifier":
        return None
    while name.parent and name.parent.kind in _PATTERNS:
        name = name.parent
    return name.parent if name.is_in(*_BINDERS.get(name.role, ())) else None


def is_stored_to(node: Syntax) -> bool:
    while node.parent and node.parent.kind in _PATTERNS:
        node = node.parent
    return bool(node.role == "left" and node.is_in(*ASSIGNMENTS)) or bool(binder_of(node))


def is_length(node: Syntax) -> bool:
    return node.callee in _LENGTHS or (node.is_path and node.text.endswith(".length"))


def likeness(one: str, other: str) -> float:
    return SequenceMatcher(None, one.lower(), other.lower()).ratio()


def _by_form(node: Syntax) -> set[Sort]:
    is_sum = node.operator in ("+", "*") and all(n.kind not in _COLLECTIONS for n in node.operands)
    has_number = is_sum and any(operand.kind in INTEGERS for operand in node.operands)
    if node.kind in INTEGERS or node.operator in _NUMERIC or has_number or is_length(node):
        return {"number"}
    is_slice = node.kind == "slice_expression" or any(p.kind == "slice" for p in node.parts)
    return {"collection"} if node.kind in _COLLECTIONS or is_slice else set()


def _by_use(node: Syntax) -> set[Sort]:
    outer = node.wrapped
    if not (parent := outer.parent):
        return set()
    if parent.receiver is outer:
        return {"collection"} if parent.kind in INDEXINGS or is_length(parent) else {"object"}
    callee = parent.parent.callee if parent.role == "arguments" and parent.parent else ""
    is_looped_over = outer.role in ("right", "value") and "for" in parent.kind.split("_")
    if callee in ("len", "enumerate", "sorted") or is_looped_over:
        return {"collection"}
    beside_number = parent.operator and any(n.kind in INTEGERS for n in parent.operands)
    is_number = parent.operator in _NUMERIC or beside_number or outer.is_in("slice")
    return {"number"} if is_number or callee == "range" else set()


@lru_cache(maxsize=16)
def _members(content: bytes) -> set[tuple[str, str, bool]]:
    return {(owner, name, bool(call)) for owner, name, call in _MEMBER.findall(content.decode())}
