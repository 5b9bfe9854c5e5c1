"""How the lines of a function in the passing version correspond to those in the failing one."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from faultlens.core.git.repository import Tree
from faultlens.core.source.symbols import outline

_ALIKE = 0.5


@dataclass(frozen=True)
class Edit:
    # From a passing line to the failing one that it became. None if no line has moved.
    moves: dict[int, int] | None = None
    new: frozenset[int] = frozenset()
    old: frozenset[int] = frozenset()

    def moved(self, line: int) -> int:
        """A line that was removed gets a number that no other has."""
        return line if self.moves is None else self.moves.get(line, -line)


def function_at(tree: Tree, path: str, line: int) -> range:
    symbol = outline(path, tree.read(path)).at(line)
    return range(symbol.first_line, symbol.last_line + 1) if symbol else range(line, line + 1)


def edit_between(new: dict[int, str], old: dict[int, str]) -> Edit:
    """Each holds the code of its lines, by their numbers. Indentation does not count."""
    now, then = list(new), list(old)
    moves: dict[int, int] = {}
    matcher = SequenceMatcher(None, list(old.values()), list(new.values()), autojunk=False)
    added, removed = set[int](), set[int]()
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        before, after = then[old_start:old_end], now[new_start:new_end]
        if tag != "equal":
            added.update(after)
            removed.update(before)
        if tag == "equal" or len(before) == len(after) == 1:
            moves.update(zip(before, after, strict=True))
        else:
            moves.update(_likest(before, after, old, new))
    return Edit(moves, frozenset(added), frozenset(removed))


def _likest(
    before: Sequence[int], after: Sequence[int], old: dict[int, str], new: dict[int, str]
) -> dict[int, int]:
    """The most alike pair of lines, and the same for those above and below it."""
    pairs = (
        (SequenceMatcher(None, old[then], new[now]).ratio(), -at, -to)
        for at, then in enumerate(before[:30])
        for to, now in enumerate(after[:30])
    )
    likeness, at, to = max(pairs, default=(0.0, 0, 0))
    if likeness < _ALIKE:
        return {}
    at, to = -at, -to
    above = _likest(before[:at], after[:to], old, new)
    return above | {before[at]: after[to]} | _likest(before[at + 1 :], after[to + 1 :], old, new)
