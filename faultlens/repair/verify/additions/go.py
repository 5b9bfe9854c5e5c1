"""Go's testing package. The test files of a folder share one scope and one process."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from faultlens.core.source.nodes import descendants, text
from faultlens.repair.verify.additions.dialect import ACTS_ON_OTHERS, RUNS_FOR_ALL, TestSyntax

_DIRECTIVE = re.compile(r"//(go:|\s*\+build|line )")
# Declaring any other name twice is an error of compilation, so only these can be replaced.
_PREDECLARED = re.compile(
    r"any|append|bool|byte|cap|clear|close|copy|delete|error|false|float\d+|u?int\d*|len|make|max"
    r"|min|new|nil|panic|recover|rune|string|true"
)
_SPECS = ("var_spec", "const_spec", "type_spec", "type_alias")


class Go(TestSyntax):
    NAME = "Go"

    def bound(self, statement: Node) -> list[str]:
        if statement.type == "function_declaration":
            return [text(statement.child_by_field_name("name"))]
        if statement.type == "method_declaration":
            receiver = statement.child_by_field_name("receiver") or statement
            owner = next(descendants(receiver, "type_identifier"), None)
            return [f"{text(owner)}.{text(statement.child_by_field_name('name'))}"]
        if statement.type == "import_declaration":
            # A package imported for its effects stands for itself.
            return [f"_ {path}" for name, path in sorted(self.imported(statement)) if name == "_"]
        return [
            text(name)
            for spec in descendants(statement, *_SPECS)
            if statement in (spec.parent, spec.parent and spec.parent.parent)
            for name in spec.children_by_field_name("name")
            if name.is_named
        ]

    def objection(self, statement: Node) -> str | None:
        if statement.type == "comment":
            return None if text(statement).startswith("//go:embed") else ACTS_ON_OTHERS
        if "_" not in self.bound(statement):
            return None
        # `var _ Store = (*fake)(nil)` only converts. Any other call is made for its effect.
        calls = descendants(statement, "call_expression")
        return RUNS_FOR_ALL if any(not text(call).startswith("(*") for call in calls) else None

    def is_test(self, node: Node) -> bool:
        is_function = node.type in ("function_declaration", "method_declaration")
        name = text(node.child_by_field_name("name"))
        return is_function and name.startswith("Test") and name != "TestMain"

    def imported(self, statement: Node) -> set[tuple[str, ...]]:
        return {
            (text(spec.child_by_field_name("name")), text(spec.child_by_field_name("path")))
            for spec in descendants(statement, "import_spec")
        }

    def used(self, root: Node) -> set[str]:
        return set()

    def is_hook(self, name: str) -> bool:
        # The last are the hooks of testify's suites.
        hooks = r"TestMain|init|_ .*|\w+\.((Setup|TearDown)(Sub)?(Test|Suite)|(Before|After)Test)"
        return bool(re.fullmatch(hooks, name) or _PREDECLARED.fullmatch(name))

    def is_directive(self, comment: Node) -> bool:
        """Comments are also where an example states its expected output."""
        top = comment
        while top.parent and top.parent.parent:
            top = top.parent
        is_example = text(top.child_by_field_name("name")).startswith("Example")
        return is_example or bool(_DIRECTIVE.match(text(comment)))

    def new_file(self, root: Node) -> Iterator[str]:
        # Its build constraints, which are comments, bind only itself.
        for statement in (node for node in root.named_children if node.type != "comment"):
            if objection := self.objection(statement):
                yield f"line {statement.start_point[0] + 1} {objection}"
            yield from (f"{n} {ACTS_ON_OTHERS}" for n in self.bound(statement) if self.is_hook(n))
