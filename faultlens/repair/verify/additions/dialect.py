"""What the comparison of test files needs to know of a language.

Tokens are compared, so comments and layout are free to change.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import pairwise
from typing import ClassVar

from tree_sitter import Node

from faultlens.core.source.nodes import text
from faultlens.core.source.symbols import parse

RUNS_FOR_ALL = "adds code that runs for the existing tests too"
ACTS_ON_OTHERS = "changes how the existing tests are run"
_WHOLE = (
    "string", "template_string", "regex", "string_literal", "character_literal",
    "raw_string_literal", "interpreted_string_literal", "rune_literal",
)  # fmt: skip


class TestSyntax(ABC):
    """How the test files of one language are read."""

    NAME: ClassVar[str]

    @abstractmethod
    def bound(self, statement: Node) -> list[str]:
        """The names that a statement defines or imports; none if it does anything else."""

    @abstractmethod
    def objection(self, statement: Node) -> str | None:
        """Why a new statement would act on other tests, whatever it is named."""

    def parse(self, path: str, content: bytes) -> Node:
        return parse(path, content)

    def is_test(self, node: Node) -> bool:
        """Whether it is the function of one test, whose body may gain assertions."""
        return False

    def attributes(self, node: Node) -> list[str]:
        """Marks that belong to it, and that the grammar puts beside it."""
        return []

    def imported(self, statement: Node) -> set[tuple[str, ...]]:
        """What an import brings in, where its list may grow. Empty for other statements."""
        return set()

    def body(self, statement: Node) -> Node | None:
        """The block of a class or group of tests, to which more may be added."""
        return None

    def label(self, statement: Node) -> str:
        return next(iter(self.bound(statement)), f"line {statement.start_point[0] + 1}")

    def used(self, root: Node) -> set[str]:
        """The names whose meaning a new definition could change."""
        return {token for last, token in pairwise(["", *self.tokens(root)]) if last != "."}

    def within_group(self, used: set[str]) -> set[str]:
        return used

    def is_hook(self, name: str) -> bool:
        """Runners look for some names, which act on other tests by merely existing."""
        return False

    def is_directive(self, comment: Node) -> bool:
        return False

    def new_file(self, root: Node) -> Iterator[str]:
        """How a new file would reach the tests beside it."""
        return iter(())

    def statements(self, block: Node) -> list[Node]:
        return [child for child in block.named_children if not self._is_filler(child)]

    def parts(self, node: Node) -> list[Node]:
        """A node's children, less the commas that a formatter adds when it wraps a list."""
        children = () if node.type in _WHOLE else node.children
        return [child for child in children if child.type != "," and not self._is_filler(child)]

    def tokens(self, root: Node | None, without: Node | None = None) -> list[str]:
        """The tokens, with a mark after each block and statement, since layout can end those."""
        tokens, stack = list[str](), list[Node | None]([root] if root else [])
        while stack:
            node = stack.pop()
            if node is None:
                tokens.append("}")
            elif node == without or self._is_filler(node):
                continue
            elif not node.children or node.type in _WHOLE:
                tokens.append(text(node))
            else:
                stack += [None] * node.type.endswith(("block", "_statement")) + node.children[::-1]
        return tokens

    def _is_filler(self, node: Node) -> bool:
        if node.type.endswith("comment"):
            return not self.is_directive(node)
        return node.type in ("line_continuation", "\n")
