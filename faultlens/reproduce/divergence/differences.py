"""How two printed values differ, apart from what also differs between two passing runs."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property, lru_cache

NOISE = "<varies>"
# A time, an id or a random name is one piece.
_PIECE = re.compile(r"[\w-][\w.:+-]*(?<![.:])|.", re.DOTALL)
_TOKEN = re.compile(r"\w+|\W")
# Too common to show that one value was made from another.
_COMMONPLACE = frozenset({"True", "False", "true", "false", "None", "null", "undefined", "0", "1"})
_SHAPE = re.compile(r"""(?:0|0\.0|''|""|\[\]|\{\}|\(\))$|-?\d|[\w.]*[(\[{<'"]|\w+""")


@dataclass(frozen=True)
class Difference:
    failing: str
    passing: str

    @cached_property
    def tokens(self) -> tuple[frozenset[str], frozenset[str]]:
        """Those that only the failing value has, and those of the passing one."""
        ours, theirs = (Counter(_TOKEN.findall(text)) for text in (self.failing, self.passing))
        return frozenset(ours - theirs), frozenset(theirs - ours)

    def is_part_of(self, other: "Difference | None") -> bool:
        """Whether this is seen again in the other, as a number is in a message."""
        if not other or not any(self.tokens):
            return self == other
        return all(ours <= theirs for ours, theirs in zip(self.tokens, other.tokens, strict=True))

    def resembles(self, other: "Difference") -> bool:
        """Whether they share a change, as a response and the client's copy of it share a status."""
        shared = [ours & theirs for ours, theirs in zip(self.tokens, other.tokens, strict=True)]
        return self.is_part_of(other) or all(map(_is_distinctive, shared))

    def is_quoted_in(self, text: str) -> bool:
        """Whether the text has all that one of the values has and the other lacks."""
        words = set(_TOKEN.findall(text))
        return any(side <= words and _is_distinctive(side) for side in self.tokens)

    @property
    def is_distinctive(self) -> bool:
        return any(map(_is_distinctive, self.tokens))

    @property
    def is_of_objects(self) -> bool:
        """Then it may lie in a field that nothing reads."""
        return bool(re.match(r"[\w$.]+ ?[({]\w+[=:]", self.failing))

    @property
    def is_of_kind(self) -> bool:
        """Whether they differ in type, in sign or in being empty, and not only in amount."""
        shapes = (_SHAPE.match(text) for text in (self.failing, self.passing))
        ours, theirs = (re.sub("[1-9]", "1", found[0]) if found else "" for found in shapes)
        return ours.replace('"', "'") != theirs.replace('"', "'")


def _is_distinctive(tokens: frozenset[str]) -> bool:
    return any(token[0].isalnum() for token in tokens - _COMMONPLACE)


def difference(failing: str | None, passing: str | None, again: str | None) -> Difference | None:
    """`again` is the value in a second passing run. What it changes, such as a time, is noise."""
    if failing is None or passing is None or again is None or failing in (passing, again):
        return None
    if passing != again:
        failing, passing = _without_noise(failing, passing, again)
    return Difference(failing, passing) if failing != passing else None


@lru_cache(maxsize=1024)
def _without_noise(failing: str, passing: str, again: str) -> tuple[str, str]:
    ours, theirs, repeated = map(_PIECE.findall, (failing, passing, again))
    changes = [one[1:3] for one in _opcodes(theirs, repeated) if one[0] != "equal"]
    sides = ["", ""]
    for tag, start, end, our_start, our_end in _opcodes(theirs, ours):
        parts = ours[our_start:our_end], theirs[start:end]
        is_noise = tag != "equal" and any(a <= start and end <= b for a, b in changes)
        for side, part in enumerate(parts):
            sides[side] += NOISE if is_noise else "".join(part)
    return sides[0], sides[1]


def _opcodes(one: list[str], other: list[str]) -> Sequence[tuple[str, int, int, int, int]]:
    """Piece by piece where they have as many, since a search may pair the wrong ones."""
    if len(one) != len(other):
        return SequenceMatcher(None, one, other, autojunk=False).get_opcodes()
    pieces = enumerate(zip(one, other, strict=True))
    return [("equal" if a == b else "replace", at, at + 1, at, at + 1) for at, (a, b) in pieces]
