"""pytest, unittest and doctest. The file may use syntax newer than the Python we run on."""

import doctest
import re

from tree_sitter import Node

from faultlens.core.decoding import decode
from faultlens.core.source.nodes import text
from faultlens.core.source.symbols import parse
from faultlens.repair.verify.additions.dialect import RUNS_FOR_ALL, TestSyntax

_DEFINITIONS = ("function_definition", "class_definition")
_IMPORTS = ("import_statement", "import_from_statement", "future_import_statement")
_HOOK = re.compile(
    r"pytest_?\w*|collect_ignore\w*|load_tests|(async)?(set_?up|tear_?down)\w*|__\w+__"
    r"|run|debug|skipTest|failureException|assert[A-Z]\w*|fail",
    re.IGNORECASE,
)


class Python(TestSyntax):
    NAME = "Python"

    def bound(self, statement: Node) -> list[str]:
        node = _definition(statement)
        if node.type in _DEFINITIONS:
            return [text(node.child_by_field_name("name")), *_fixture_aliases(statement)]
        if node.type in _IMPORTS:
            names = node.children_by_field_name("name")
            return [self.tokens(n.child_by_field_name("alias") or n)[0] for n in names] or ["*"]
        node = node.named_children[0] if node.type == "expression_statement" else node
        left = node.child_by_field_name("left") if node.type == "assignment" else None
        if not left or left.type != "identifier":
            return []
        # In `a = b = 1`, the right side binds a name too.
        right = node.child_by_field_name("right")
        if right and right.type == "assignment":
            return (others := self.bound(right)) and [text(left), *others]
        return [text(left)]

    def objection(self, statement: Node) -> str | None:
        if not self.bound(statement):
            is_docstring = [child.type for child in statement.named_children] == ["string"]
            return None if is_docstring or statement.type == "pass_statement" else RUNS_FOR_ALL
        if "autouse" in self.tokens(statement, _definition(statement).child_by_field_name("body")):
            return "is a fixture that runs for the existing tests too"
        return None

    def is_test(self, node: Node) -> bool:
        name = text(node.child_by_field_name("name"))
        return node.type == "function_definition" and name.startswith("test")

    def imported(self, statement: Node) -> set[tuple[str, ...]]:
        if statement.type != "import_from_statement":
            return set()
        module = self.tokens(statement.child_by_field_name("module_name"))
        names = statement.children_by_field_name("name") or [statement]
        return {(*module, "import", *self.tokens(name)) for name in names}

    def body(self, statement: Node) -> Node | None:
        inner = _definition(statement)
        return inner.child_by_field_name("body") if inner.type == "class_definition" else None

    def used(self, root: Node) -> set[str]:
        # Attributes count too: a new method may be one that a test reaches through `self`.
        return set(self.tokens(root))

    def within_group(self, used: set[str]) -> set[str]:
        """Two classes may each have a test of one name. Within one class, the second would win."""
        return {name for name in used if not name.startswith("test")}

    def is_hook(self, name: str) -> bool:
        return name != "pytest" and bool(_HOOK.fullmatch(name))


def changed_doctests(path: str, old: bytes, new: bytes) -> bool:
    kept = iter(_examples(path, new))
    return not all(example in kept for example in _examples(path, old))


def _definition(node: Node) -> Node:
    return node.child_by_field_name("definition") or node


def _fixture_aliases(statement: Node) -> list[str]:
    decorators = " ".join(text(child) for child in statement.children if child.type == "decorator")
    return re.findall(r"\bfixture\([^@]*?\bname\s*=\s*[\"'](\w+)", decorators)


def _examples(path: str, content: bytes) -> list[tuple[str, str]]:
    """Each example with its expected output. Directives such as SKIP are part of its source."""
    texts = [decode(content)]
    if path.endswith(".py"):
        tokens = Python().tokens(parse(path, content))
        texts = [token.strip("\"'") for token in tokens if ">>>" in token]
    parser = doctest.DocTestParser()
    try:
        return [(e.source, e.want) for part in texts for e in parser.get_examples(part)]
    except ValueError:
        return [(part, "") for part in texts]
