"""An assertion that two values are equal, as it stands in a test."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Node

from faultlens.core.source import nodes
from faultlens.core.source.nodes import ancestors, descendants, field, lines_of, spelling, text
from faultlens.repair.patch.edits import Splice
from faultlens.repair.patch.outdated.literals import LITERALS

MARK = "faultlens-compared:"
_OF_TWO = re.compile(
    r"(?i)(\w+\.)*(assert(_?\w*equals?)|(deep)?(strict)?equal(values)?|assert_?eq)|t\.is"
)
_OF_ONE = re.compile(r"\.(toBe|to(Strict)?Equal|equals?|eql|isEqualTo)$")
_SUBJECT = re.compile(r"expect|assertThat")
_COMPARISONS = ("comparison_operator", "binary_expression")


@dataclass(frozen=True)
class Assertion:
    # The statement or call that asserts.
    node: Node
    # In the order that they are written.
    operands: tuple[Node, Node]

    @property
    def expected(self) -> int:
        """Which of the operands is the expectation: a literal, or what is called one."""

        def likelihood(index: int) -> tuple[bool, bool, bool, int]:
            operand = self.operands[index]
            is_named = re.search(r"(?i)expect|want|golden", text(operand))
            has_call = any(descendants(operand, *nodes.CALLS))
            return operand.type in LITERALS, bool(is_named), not has_call, index

        return max((0, 1), key=likelihood)

    def printing(self, path: str) -> Splice | None:
        """An edit with which it prints both values in full when they differ. Its lines stay."""
        a, b = map(text, self.operands)
        if path.endswith(".py"):
            said = f'"{MARK}" + __import__("json").dumps([repr(a), repr(b)])'
            fail = f'exec("raise AssertionError(m)", {{"m": {said}}})'
            code = f"(lambda a, b: a == b or {fail})({a}, {b})"
        elif re.search(r"\.[cm]?[jt]sx?$", path):
            typed = ": any" * bool(re.search(r"\.[cm]?tsx?$", path))
            code = (
                f"((...v{typed}) => {{ v = v.map((x{typed}) => JSON.stringify(x) ?? ''); "
                f"if (v[0] !== v[1]) throw new Error('{MARK}' + JSON.stringify(v)); }})({a}, {b})"
            )
            # Without it, a line that has no semicolon would take this one for its arguments.
            code = f"void {code}"
        else:
            return None
        code += "\n" * (text(self.node).count("\n") - code.count("\n"))
        return Splice(path, self.node.start_byte, self.node.end_byte, code.encode())


def assertion_at(root: Node, line: int) -> Assertion | None:
    """The one on this line, or else the condition under which this line reports a failure."""
    nearby = [n for n in descendants(root, "assert_statement", *nodes.CALLS) if line in lines_of(n)]
    for node in reversed(nearby):
        if len(operands := list(_operands(node))) == 2:
            return Assertion(node, (operands[0], operands[1]))
    guards = (outer for node in nearby[-1:] for outer in ancestors(node))
    if guard := next((outer for outer in guards if outer.type == "if_statement"), None):
        found = _compared(nodes.condition_of(guard), ("!=", "!=="))
        return Assertion(guard, (found[0], found[1])) if found else None
    return None


def _operands(node: Node) -> Iterator[Node]:
    if node.type == "assert_statement":
        yield from _compared(node.named_children[0], ("==", "is"))
        return
    name, arguments = nodes.callee(node), _arguments(node)
    if _OF_TWO.fullmatch(name):
        # Testify takes the test first, and JUnit 4 a message.
        is_led = len(arguments) > 2 and (
            spelling(arguments[0]) == "t"
            or (arguments[0].type == "string_literal" and arguments[2].type != "string_literal")
        )
        yield from arguments[is_led : 2 + is_led]
    elif _OF_ONE.search(name) and ".not." not in name and len(arguments) == 1:
        subjects = (
            c for c in descendants(node, *nodes.CALLS) if _SUBJECT.fullmatch(nodes.callee(c))
        )
        if subject := next(subjects, None):
            yield from (*_arguments(subject)[:1], arguments[0])


def _arguments(call: Node) -> list[Node]:
    return nodes.parts(field(call, "arguments"))


def _compared(node: Node, operators: tuple[str, ...]) -> list[Node]:
    node = nodes.bare(node)
    is_one = node.type in _COMPARISONS and node.child_count == 3
    return node.children[::2] if is_one and text(node.children[1]) in operators else []
