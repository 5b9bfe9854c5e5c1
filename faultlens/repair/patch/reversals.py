"""Cuts a past change into the smallest pieces that can each be undone in today's code."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from faultlens.core.git.diffs import FileDiff, diff
from faultlens.core.git.repository import TreeEntry
from faultlens.core.source.roles import is_test_path
from faultlens.execution.clone import ScratchClone
from faultlens.repair.patch.carry import Drift, Range, ranges, split_lines
from faultlens.repair.patch.edits import Edit, Move, Put, Splice

_SIMILAR = 0.6
_MAX_PAIRS = 2500

# Edits that make sense only together.
Piece = tuple[Edit, ...]


@dataclass(frozen=True)
class Reversal:
    """Undoes one hunk, or one change to a whole file."""

    pieces: tuple[Piece, ...]

    @property
    def edits(self) -> list[Edit]:
        return [edit for piece in self.pieces for edit in piece]


class Reversals:
    def __init__(self, clone: ScratchClone, good: str, bad: str, today: str) -> None:
        self._good, self._bad, self._today = map(clone.tree, (good, bad, today))
        self._since = {
            change.old_path or change.path: change for change in diff(clone.git, bad, today)
        }
        self.possible: list[Reversal] = []
        # Hunks of product code that later commits wrote over.
        self.lost = 0
        for change in diff(clone.git, good, bad):
            if not is_test_path(change.path):
                for pieces in self._reverse(change):
                    self.possible += [Reversal(pieces)] if pieces else []
                    self.lost += not pieces

    def _reverse(self, change: FileDiff) -> Iterator[tuple[Piece, ...]]:
        later = self._since.get(change.path)
        path, old_path = later.path if later else change.path, change.old_path or change.path
        if change.status == "deleted":
            yield () if path in self._today else ((Put(path, self._good.entries[path]),),)
        elif change.status == "added":
            yield ((Put(path, None),),) if path in self._today else ()
        elif change.content != "text":
            yield () if later else ((Put(path, self._good.entries[old_path]),),)
        else:
            yield from self._reverse_text(change, path, later)
        if change.old_path and path in self._today and old_path not in self._today:
            yield ((Move(path, old_path),),)

    def _reverse_text(
        self, change: FileDiff, path: str, later: FileDiff | None
    ) -> Iterator[tuple[Piece, ...]]:
        old_path = change.old_path or change.path
        then = self._bad.read(change.path) or b""
        old, new = split_lines(self._good.read(old_path) or b""), split_lines(then)
        drift = Drift(then, path, self._today.read(path) or b"", later.hunks if later else ())
        for hunk in change.hunks:
            pieces = []
            for (old_start, old_end), lines in _align(old, new, *ranges(hunk)):
                text = b"".join(old[old_start:old_end])
                carried = drift.carry(lines, text) if path in self._today else None
                if splices := carried or self._where_it_moved(new, lines, text):
                    pieces.append(tuple(splices))
            yield tuple(pieces)
        mode = self._good.entries[old_path].mode
        if mode != self._bad.entries[change.path].mode and path in self._today:
            yield ((Put(path, TreeEntry(mode, self._today.entries[path].object_id)),),)

    def _where_it_moved(self, new: list[bytes], lines: Range, text: bytes) -> list[Splice]:
        """If those very lines stand once in the files that have changed since, they moved there."""
        start, end = lines
        anchor = b"".join(new[start - 1 : start]) if start == end else b""
        sought = anchor + b"".join(new[start:end])
        paths = [
            c.path for c in self._since.values() if c.content == "text" and not is_test_path(c.path)
        ]
        self._today.prefetch(paths)
        contents = {path: b"\n" + (self._today.read(path) or b"") for path in paths}
        holders = [
            p for p, content in contents.items() for _ in range(content.count(b"\n" + sought))
        ]
        if not sought.strip() or len(holders) != 1:
            return []
        at = contents[holders[0]].index(b"\n" + sought)
        return [Splice(holders[0], at + len(anchor), at + len(sought), text)]


def _align(
    old: list[bytes], new: list[bytes], was: Range, now: Range
) -> Iterator[tuple[Range, Range]]:
    """Splits a hunk at lines that are edits of each other, so that each can be undone alone."""
    (old_start, old_end), (new_start, new_end) = was, now
    if (old_end - old_start) * (new_end - new_start) <= _MAX_PAIRS:
        pairs = (
            (SequenceMatcher(None, old[i].strip(), new[j].strip()).ratio(), -i, -j)
            for i in range(old_start, old_end)
            for j in range(new_start, new_end)
        )
        likeness, i, j = max(pairs, default=(0, 0, 0))
        if likeness >= _SIMILAR:
            yield from _align(old, new, (old_start, -i), (new_start, -j))
            yield (-i, 1 - i), (-j, 1 - j)
            yield from _align(old, new, (1 - i, old_end), (1 - j, new_end))
            return
    if old_start < old_end or new_start < new_end:
        yield was, now
