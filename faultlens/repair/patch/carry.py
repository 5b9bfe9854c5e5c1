"""Carries a change to an old version of a file over the edits that were made since."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate

from faultlens.core.git.diffs import Hunk
from faultlens.repair.patch.edits import Splice

_TOKEN = re.compile(rb"\w+|[ \t]+|.", re.DOTALL)
# Matching tokens takes quadratic time, and a region this large was rewritten anyway.
_MAX_TOKENS = 4000

Range = tuple[int, int]


def split_lines(content: bytes) -> list[bytes]:
    """Splits at line feeds only, as git does."""
    return re.findall(rb"[^\n]*\n|[^\n]+", content)


def ranges(hunk: Hunk) -> tuple[Range, Range]:
    """Old and new lines, from 0 and half open. Git numbers an empty range by the line before."""
    old, new = hunk.old_start - bool(hunk.old_count), hunk.new_start - bool(hunk.new_count)
    return (old, old + hunk.old_count), (new, new + hunk.new_count)


class Drift:
    """How one file changed between then and today."""

    def __init__(self, then: bytes, path: str, today: bytes, hunks: Sequence[Hunk]) -> None:
        self._path = path
        self._then, self._today = split_lines(then), split_lines(today)
        self._offsets = [0, *accumulate(map(len, self._today))]
        self._changes = list(map(ranges, hunks))

    def carry(self, lines: Range, text: bytes) -> list[Splice] | None:
        """Replace those lines of then with `text`, in today's file. None where the two collide."""
        start, end = lines
        touching = [old for old, _ in self._changes if old[0] < end and start < old[1]]
        low, high = min([start, *(r[0] for r in touching)]), max([end, *(r[1] for r in touching)])
        today_low = low + self._growth(low, inclusive=True)
        today_high = high + self._growth(high, inclusive=low == high)
        offset = self._offsets[today_low]
        if not touching:
            return [Splice(self._path, offset, self._offsets[today_high], text)]
        base = b"".join(self._then[low:high])
        wanted = b"".join([*self._then[low:start], text, *self._then[end:high]])
        try:
            merged = _merge_tokens(base, wanted, b"".join(self._today[today_low:today_high]))
            return [Splice(self._path, offset + a, offset + b, new) for a, b, new in merged]
        except _CollisionError:
            return None

    def _growth(self, line: int, *, inclusive: bool) -> int:
        """Lines gained above this one. `inclusive` counts those inserted just at it."""
        return sum(
            (new[1] - new[0]) - (old[1] - old[0])
            for old, new in self._changes
            if old[1] <= line and (inclusive or old[0] < line)
        )


class _CollisionError(Exception):
    pass


def _merge_tokens(base: bytes, wanted: bytes, today: bytes) -> Iterator[tuple[int, int, bytes]]:
    """A three-way merge by token, so that a later rename on the same line is no conflict."""
    old, new, current = (_TOKEN.findall(text) for text in (base, wanted, today))
    if max(len(old), len(current)) > _MAX_TOKENS:
        raise _CollisionError
    kept = SequenceMatcher(None, old, current, autojunk=False).get_matching_blocks()
    offsets = [0, *accumulate(map(len, current))]
    for tag, start, end, new_start, new_end in SequenceMatcher(
        None, old, new, autojunk=False
    ).get_opcodes():
        if tag == "equal":
            continue
        block = next((b for b in kept if b.size and b.a <= start and end <= b.a + b.size), None)
        if not block:
            raise _CollisionError
        shift = block.b - block.a
        yield offsets[start + shift], offsets[end + shift], b"".join(new[new_start:new_end])
