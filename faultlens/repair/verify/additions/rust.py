"""Rust's built-in test harness. An item's attributes are nodes beside it, and count as its own."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from faultlens.core.source import rust_tests
from faultlens.core.source.nodes import descendants, spelling, text
from faultlens.repair.verify.additions.dialect import ACTS_ON_OTHERS, RUNS_FOR_ALL, TestSyntax


class Rust(TestSyntax):
    NAME = "Rust"

    def bound(self, statement: Node) -> list[str]:
        if statement.type == "use_declaration":
            return sorted(name for *_, name in self.imported(statement) if name != "*")
        name = statement.child_by_field_name("name")
        return [text(name)] if name else []

    def objection(self, statement: Node) -> str | None:
        if statement.type == "inner_attribute_item":
            return ACTS_ON_OTHERS
        is_item = self.bound(statement) or statement.type in ("use_declaration", "impl_item")
        return None if is_item else RUNS_FOR_ALL

    def imported(self, statement: Node) -> set[tuple[str, ...]]:
        if statement.type != "use_declaration":
            return set()
        path = " ".join(text(statement.child_by_field_name("argument")).split())
        start, _, listed = path.partition("{") if "{" in path else ("", "", path)
        names = (start + name.strip(" }") for name in listed.split(",") if name.strip(" }"))
        return {(name, re.split(r"::| as ", name)[-1]) for name in names}

    def body(self, statement: Node) -> Node | None:
        return statement.child_by_field_name("body") if statement.type == "mod_item" else None

    def is_test(self, node: Node) -> bool:
        return rust_tests.is_test(node)

    def attributes(self, node: Node) -> list[str]:
        return list(map(spelling, rust_tests.attributes(node)))

    def statements(self, block: Node) -> list[Node]:
        return [child for child in super().statements(block) if child.type != "attribute_item"]

    def tokens(self, root: Node | None, without: Node | None = None) -> list[str]:
        return [*(self.attributes(root) if root else ()), *super().tokens(root, without)]

    def inline_tests(self, root: Node) -> Iterator[str]:
        """The source of each item that is compiled for the tests alone."""
        for item in rust_tests.items_of_tests(root):
            yield "\n".join([*reversed(self.attributes(item)), text(item)])

    def doc_examples(self, root: Node) -> list[str]:
        """The code blocks of its documentation, which `cargo test` runs."""
        prose = "\n".join(text(line).strip() for line in descendants(root, "doc_comment"))
        blocks = re.findall(r"```(.*?)```", prose, re.DOTALL)
        return [block for block in blocks if not re.match(r"text|ignore|toml|sh|json", block)]
