"""JavaScript and TypeScript under Jest, Vitest, Mocha or node:test, and their snapshots."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from faultlens.core.source.nodes import descendants, text
from faultlens.repair.verify.additions.dialect import ACTS_ON_OTHERS, RUNS_FOR_ALL, TestSyntax

_FUNCTIONS = ("arrow_function", "function_expression")
_VARIABLES = ("lexical_declaration", "variable_declaration")
_NAMES = ("identifier", "type_identifier", "shorthand_property_identifier_pattern")
_MODIFIERS = r"(\.(each|for|concurrent|sequential|skip|skipIf|runIf|todo|failing|fails))*"
_GROUP = re.compile(rf"((test\.)?describe|suite|context){_MODIFIERS}")
_TEST = re.compile(rf"(test|it|specify){_MODIFIERS}")
# These leave out every other test.
_FOCUS = re.compile(r"fit|fdescribe|(test|it|specify|describe|suite|context)(\.\w+)*\.only(\.\w+)*")
# These are moved to the top of the file from wherever they stand.
_HOISTED = re.compile(r"(vi|jest)\.(mock|unmock|hoisted|enableAutomock)")
_SETS_UP = re.compile(
    r"(\w+\.)?(before|after)(Each|All)?|(jest|vi|mock|sinon)\.(?!fn$|mocked$)[\w.]+|expect\.extend"
)
_PRAGMA = re.compile(r"@(jest|vitest)-environment|@jsx")


class Script(TestSyntax):
    NAME = "JavaScript or TypeScript"

    def bound(self, statement: Node) -> list[str]:
        node = statement.child_by_field_name("declaration") or statement
        if node.type == "import_statement":
            return [name for name, *_ in sorted(self.imported(node))]
        if node.type in _VARIABLES:
            patterns = filter(None, (d.child_by_field_name("name") for d in node.named_children))
            return [text(name) for pattern in patterns for name in descendants(pattern, *_NAMES)]
        name = node.child_by_field_name("name")
        return [text(name)] if name else []

    def label(self, statement: Node) -> str:
        arguments = _arguments(statement)
        is_titled = arguments and arguments[0].type == "string"
        return text(arguments[0]) if is_titled else super().label(statement)

    def objection(self, statement: Node) -> str | None:
        calls = [_callee(call) for call in descendants(statement, "call_expression")]
        if _focuses(statement) or any(map(_HOISTED.fullmatch, calls)):
            return ACTS_ON_OTHERS
        if self.bound(statement):
            runs_now = statement.type in _VARIABLES and not any(descendants(statement, *_FUNCTIONS))
            is_hook = any(_SETS_UP.fullmatch(call) for call in calls[: None if runs_now else 1])
            return RUNS_FOR_ALL if is_hook and statement.type in _VARIABLES else None
        callee = _callee(_call(statement))
        declares = _arguments(statement) and (_TEST.fullmatch(callee) or _GROUP.fullmatch(callee))
        return None if declares or statement.type == "empty_statement" else RUNS_FOR_ALL

    def is_test(self, node: Node) -> bool:
        call = node.parent and node.parent.parent
        return node.type in _FUNCTIONS and bool(_TEST.fullmatch(_callee(call)))

    def imported(self, statement: Node) -> set[tuple[str, ...]]:
        if statement.type == "import_statement":
            source = text(statement.child_by_field_name("source"))
            return {
                (text(name), source, " ".join(self.tokens(part)) if part else "default")
                for name in descendants(statement, "identifier")
                for part in [name.parent if name.parent != statement.named_children[0] else None]
                if not part or part.child_by_field_name("alias") in (None, name)
            }
        # `const { a, b } = require("x")`
        declarator, *others = statement.named_children or [statement]
        names, value = (declarator.child_by_field_name(field) for field in ("name", "value"))
        if others or not names or names.type != "object_pattern" or _callee(value) != "require":
            return set()
        return {(*self.tokens(value), *self.tokens(name)) for name in self.statements(names)}

    def body(self, statement: Node) -> Node | None:
        functions = [node for node in _arguments(statement) if node.type in _FUNCTIONS]
        is_group = functions and _GROUP.fullmatch(_callee(_call(statement)))
        body = functions[0].child_by_field_name("body") if is_group else None
        return body if body and body.type == "statement_block" else None

    def used(self, root: Node) -> set[str]:
        return set(map(text, descendants(root, *_NAMES, "shorthand_property_identifier")))

    def is_directive(self, comment: Node) -> bool:
        return bool(_PRAGMA.search(text(comment)))

    def new_file(self, root: Node) -> Iterator[str]:
        if _focuses(root):
            yield "it asks for only some tests to be run"


class Snapshots(TestSyntax):
    """A list of ``exports[`title`] = `value`;``."""

    NAME = "as a file of snapshots"

    def parse(self, path: str, content: bytes) -> Node:
        return super().parse("snapshots.js", content)

    def bound(self, statement: Node) -> list[str]:
        match self.tokens(statement):
            case ["exports", "[", title, "]", "=", _, ";", "}"]:
                return [title]
        return []

    def objection(self, statement: Node) -> str | None:
        return None if self.bound(statement) else RUNS_FOR_ALL


def _call(statement: Node) -> Node | None:
    node = statement.named_children[0] if statement.type == "expression_statement" else None
    return node.named_children[0] if node and node.type == "await_expression" else node


def _arguments(statement: Node) -> list[Node]:
    arguments = (call := _call(statement)) and call.child_by_field_name("arguments")
    return arguments.named_children if arguments else []


def _callee(node: Node | None) -> str:
    """`test.each` for `test.each(rows)("title", body)`. Empty for anything but a call."""
    if not node or node.type != "call_expression":
        return ""
    names = []
    while node and node.type in ("call_expression", "member_expression"):
        names.append(text(node.child_by_field_name("property")))
        node = node.child_by_field_name("function") or node.child_by_field_name("object")
    return ".".join(filter(None, [text(node), *reversed(names)]))


def _focuses(root: Node) -> bool:
    """Through `.only`, or through the option of that name."""
    return any(
        _FOCUS.fullmatch(callee)
        or (
            (_TEST.fullmatch(callee) or _GROUP.fullmatch(callee))
            and any(
                text(option.child_by_field_name("key")).strip("'\"") == "only"
                for argument in call.named_children[-1].named_children
                for option in argument.named_children
                if argument.type == "object"
            )
        )
        for call in descendants(root, "call_expression")
        for callee in [_callee(call)]
    )
