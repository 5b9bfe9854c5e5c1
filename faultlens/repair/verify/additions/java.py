"""JUnit and TestNG. A method's name ends in `()`, since methods and variables never clash."""

import re

from tree_sitter import Node

from faultlens.core.source.nodes import text
from faultlens.repair.verify.additions.dialect import ACTS_ON_OTHERS, RUNS_FOR_ALL, TestSyntax

_TYPES = tuple(
    f"{kind}_declaration" for kind in ("class", "interface", "enum", "record", "annotation_type")
)
_TEST = re.compile(r"\w*Test|TestFactory|TestTemplate|Theory|Property")
_HOOK = re.compile(r"(Before|After)\w*|\w*Configuration")
# Any other annotation may be one by which a framework finds a member and applies it to all tests.
_INERT = {"SuppressWarnings", "SafeVarargs", "Deprecated", "Nullable", "TempDir", "DataProvider"}
_JUNIT_3 = ("setUp()", "tearDown()", "suite()", "run()", "runTest()", "runBare()")


class Java(TestSyntax):
    NAME = "Java"

    def bound(self, statement: Node) -> list[str]:
        name = text(statement.child_by_field_name("name"))
        if statement.type == "method_declaration":
            return [f"{name}()"]
        if statement.type in _TYPES:
            return [name]
        if statement.type == "import_declaration":
            *_, last, _ = tokens = self.tokens(statement)
            # A wildcard yields to every other meaning of a name.
            return [] if last == "*" else [last, f"{last}()"][: 1 + ("static" in tokens)]
        declarators = statement.children_by_field_name("declarator")
        return [text(declarator.child_by_field_name("name")) for declarator in declarators]

    def objection(self, statement: Node) -> str | None:
        if statement.type == "import_declaration":
            return None
        if not self.bound(statement):
            return RUNS_FOR_ALL
        marks = _marks(statement)
        stands_alone = statement.type in _TYPES or any(map(_TEST.fullmatch, marks))
        if any(map(_HOOK.fullmatch, marks)) or not (stands_alone or marks <= _INERT):
            return ACTS_ON_OTHERS
        return None

    def is_test(self, node: Node) -> bool:
        is_named = text(node.child_by_field_name("name")).startswith("test")
        is_marked = any(map(_TEST.fullmatch, _marks(node)))
        return node.type == "method_declaration" and (is_named or is_marked)

    def body(self, statement: Node) -> Node | None:
        is_group = statement.type in ("class_declaration", "interface_declaration")
        return statement.child_by_field_name("body") if is_group else None

    def used(self, root: Node) -> set[str]:
        tokens = ["", "", *self.tokens(root), ""]
        return {
            f"{token}()" if after == "(" and last not in ("new", "@") else token
            for owner, last, token, after in zip(
                tokens, tokens[1:], tokens[2:], tokens[3:], strict=False
            )
            # Two nested classes may each have a test of one name.
            if (last != "." or owner == "this") and last != "void"
        }

    def is_directive(self, comment: Node) -> bool:
        """The compiler reads Unicode escapes first, so one can end a comment."""
        return "\\u" in text(comment)

    def is_hook(self, name: str) -> bool:
        return name in _JUNIT_3


def _marks(statement: Node) -> set[str]:
    return {
        text(annotation.child_by_field_name("name")).rpartition(".")[2]
        for modifiers in statement.children
        if modifiers.type == "modifiers"
        for annotation in modifiers.named_children
        if annotation.type.endswith("annotation")
    }
