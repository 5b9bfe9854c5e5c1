"""Edits of one file that may lie within each other, as a call does within a call."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from tree_sitter import Node

# Text, or a range of the file's bytes with whatever is rewritten in it.
Part = str | range


@dataclass(frozen=True)
class Rewrite:
    start: int
    end: int
    parts: tuple[Part, ...] = ()

    @classmethod
    def of(cls, node: Node, *parts: Part) -> Self:
        return cls(node.start_byte, node.end_byte, parts)


def span(node: Node) -> range:
    return range(node.start_byte, node.end_byte)


def rewritten(content: bytes, rewrites: Collection[Rewrite], within: range | None = None) -> bytes:
    """Of two that overlap, the first counts."""
    within = range(len(content)) if within is None else within
    inside = [r for r in dict.fromkeys(rewrites) if within.start <= r.start <= r.end <= within.stop]
    pieces, position = [], within.start
    for rewrite in sorted(inside, key=lambda r: (r.start, r.start < r.end, -r.end)):
        if rewrite.start >= position:
            others = [other for other in inside if other != rewrite]
            pieces.append(content[position : rewrite.start])
            pieces += (
                part.encode() if isinstance(part, str) else rewritten(content, others, part)
                for part in rewrite.parts
            )
            position = rewrite.end
    return b"".join([*pieces, content[position : within.stop]])
