"""What a patch does to one file."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from tree_sitter import Node

from faultlens.core.decoding import decode_lines
from faultlens.core.source.nodes import descendants, lines_of, spelling
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import Symbol, is_source, outline, parse

# Exact matching takes quadratic time, which a lock file would make felt.
_MATCHED_EXACTLY = 3000


@dataclass(frozen=True)
class ChangedFile:
    """One file before and after a patch."""

    path: str
    # None where there is no such file.
    old: bytes | None
    new: bytes | None
    # The file at the last good commit, if one is known. What a patch brings back from there is
    # not its invention.
    good: bytes | None = None

    @property
    def is_code(self) -> bool:
        """Source of the product, in a language that we can read."""
        return is_source(self.path) and not is_test_path(self.path)

    @cached_property
    def kept(self) -> dict[int, int]:
        """The new number of each line that stays."""
        old, new = decode_lines(self.old), decode_lines(self.new)
        start = _alike(old, new)
        end = _alike(old[start:][::-1], new[start:][::-1])
        middle = old[start : len(old) - end], new[start : len(new) - end]
        matcher = SequenceMatcher(None, *middle, autojunk=len(middle[1]) > _MATCHED_EXACTLY)
        blocks = [(start + a, start + b, size) for a, b, size in matcher.get_matching_blocks()]
        blocks += (0, 0, start), (len(old) - end, len(new) - end, end)
        return {a + n: b + n for a, b, size in blocks for n in range(1, size + 1)}

    @cached_property
    def added(self) -> dict[int, str]:
        kept = set(self.kept.values())
        return {n: line for n, line in enumerate(decode_lines(self.new), 1) if n not in kept}

    @cached_property
    def removed(self) -> dict[int, str]:
        return {n: line for n, line in enumerate(decode_lines(self.old), 1) if n not in self.kept}

    @cached_property
    def written(self) -> dict[int, str]:
        """The added lines, less those that the last good commit had."""
        restored = set(map(str.strip, decode_lines(self.good)))
        return {n: line for n, line in self.added.items() if line.strip() not in restored}

    @property
    def size(self) -> int:
        return len(self.added) + len(self.removed)

    @cached_property
    def before(self) -> Node:
        return parse(self.path, self.old or b"")

    @cached_property
    def after(self) -> Node:
        return parse(self.path, self.new or b"")

    @cached_property
    def _old_edges(self) -> set[int]:
        return {a for a, b in self.kept.items() if b - 1 in self.added or b + 1 in self.added}

    @cached_property
    def symbols(self) -> list[Symbol]:
        """The functions and statements of the old file that it touches."""
        old, new = outline(self.path, self.old), outline(self.path, self.new)
        names = {symbol.name for symbol in map(new.at, self.added) if symbol}
        beside = (s for s in map(old.at, sorted(self._old_edges)) if s and s.name in names)
        return list(dict.fromkeys([*filter(None, map(old.at, self.removed)), *beside]))

    @cached_property
    def function_lines(self) -> set[int]:
        """All the old lines of the functions that it touches."""
        functions = (symbol for symbol in self.symbols if symbol.is_function)
        return {line for f in functions for line in range(f.first_line, f.last_line + 1)}

    def was_good(self, old_line: int) -> bool:
        """Whether the last good commit had this line. True if no such commit is known."""
        return self.good is None or old_line not in self._since_good

    @cached_property
    def _since_good(self) -> dict[int, str]:
        return ChangedFile(self.path, self.good, self.old).added

    def fresh(self, *types: str, key: Callable[[Node], str] = spelling) -> Iterator[Node]:
        """Nodes that the patch wrote or altered, and did not merely move, indent or bring back."""
        had = Counter(map(key, descendants(self.before, *types)))
        if self.good:
            had |= Counter(map(key, descendants(parse(self.path, self.good), *types)))
        nodes = list(descendants(self.after, *types))
        has = Counter(map(key, nodes))
        return (n for n in nodes if has[key(n)] > had[key(n)] and self._touches(n))

    def place(self, node: Node) -> str:
        return f"{self.path}:{node.start_point[0] + 1}"

    @cached_property
    def _edges(self) -> set[int]:
        beside = (b for a, b in self.kept.items() if a - 1 in self.removed or a + 1 in self.removed)
        return {*self.added, *beside}

    def _touches(self, node: Node) -> bool:
        return not self._edges.isdisjoint(lines_of(node))


def _alike(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((n for n, (a, b) in pairs if a != b), min(len(old), len(new)))
