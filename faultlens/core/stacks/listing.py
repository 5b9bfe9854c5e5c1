"""Traces in the order of Java and JavaScript: a headline, its frames, then its causes."""

import re
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from faultlens.core.stacks.draft import ExceptionDraft, FoundTrace
from faultlens.core.stacks.headline import read_headline
from faultlens.core.stacks.models import Frame, Relation

# In lines: how long a message may be, and how far a cause may stand from the frames before it.
_LONGEST_MESSAGE = 500
_REACH = 30
# The source that Jest, Vitest and Playwright show around a frame.
_EXCERPT = re.compile(r"\s*+>? *+\d*+ ?\|")
_SHARED_FRAMES = re.compile(r"\s*+\.\.\. ([0-9]{1,4}) (?:more|common frames omitted)")
_MEMBERS = re.compile(r"\s*+\[?errors\]?: \[$")


@dataclass(frozen=True)
class Notation:
    language: str
    # Both take a line without its indent.
    frame: Callable[[str], Frame | None]
    headline: Callable[[str], tuple[Relation, ExceptionDraft] | None]


@dataclass
class _Open:
    draft: ExceptionDraft
    index: int
    indent: int
    parent: ExceptionDraft | None = None
    # Its list of errors has begun.
    has_members: bool = False


def find(lines: list[str], notation: Notation) -> Iterator[FoundTrace]:
    reader = _Reader(lines, notation)
    for index in range(len(lines)):
        reader.read(index)
    return (trace for trace in reader.traces if trace.end > trace.start)


class _Reader:
    def __init__(self, lines: list[str], notation: Notation) -> None:
        self._lines = lines
        self._notation = notation
        # A trace stays empty until a frame proves it to be one.
        self.traces: list[FoundTrace] = []
        # The exception being read, after those it is nested in.
        self._open: list[_Open] = []
        self._last = 0

    def read(self, index: int) -> None:
        line = self._lines[index]
        text = line.lstrip()
        if frame := self._notation.frame(text):
            self._add_frames(index, [frame])
        elif headline := self._notation.headline(text):
            self._add_exception(index, len(line) - len(text), *headline)
        elif self._open and (shared := _SHARED_FRAMES.match(line)):
            parent = self._open[-1].parent
            self._add_frames(index, parent.frames[-int(shared[1]) :] if parent else [])
        elif self._open and _MEMBERS.match(line):
            self._open[-1].has_members = True

    def _add_exception(
        self, index: int, indent: int, relation: Relation, draft: ExceptionDraft
    ) -> None:
        parent = self._parent(indent, relation) if index - self._last <= _REACH else None
        if parent:
            parent.related.append(("member" if relation == "raised" else relation, draft))
            if self.traces[-1].end > self.traces[-1].start:
                self.traces[-1].end = index + 1
        elif draft.type and self._is_quoted(index):
            return
        else:
            self._open = []
            self._begin(index, draft)
        self._open.append(_Open(draft, index, indent, parent))
        self._last = index

    def _begin(self, index: int, draft: ExceptionDraft) -> None:
        self.traces.append(
            FoundTrace(index, index, draft, self._notation.language, bool(draft.type))
        )

    def _parent(self, indent: int, relation: Relation) -> ExceptionDraft | None:
        """Causes stand level with their effect or below it; the others are always indented."""
        for position in range(len(self._open) - 1, max(len(self._open) - _REACH, 0) - 1, -1):
            known = self._open[position]
            if relation == "raised":
                fits = known.has_members and known.indent < indent
            else:
                fits = position == 0 or known.indent < indent + (relation == "cause")
            if fits:
                del self._open[position + 1 :]
                return known.draft
        return None

    def _is_quoted(self, index: int) -> bool:
        """A text that starts with an exception is its trace, whatever its message mentions."""
        if len(self._open) != 1 or index > _REACH:
            return False
        first = self._open[0]
        return first.index == 0 and first.draft.message is not None and not first.draft.frames

    def _add_frames(self, index: int, frames: list[Frame]) -> None:
        current = self._open[-1] if self._open else None
        if current and not current.draft.frames and index - current.index <= _LONGEST_MESSAGE:
            self._end_message(current, index)
        elif not current or not self._continues(index):
            current = self._start_unnamed(index)
        current.draft.frames += frames
        self.traces[-1].end, self._last = index + 1, index

    def _continues(self, index: int) -> bool:
        between = self._lines[self._last + 1 : min(index, self._last + _REACH)]
        others = sum(1 for line in between if line and not _EXCERPT.match(line))
        return index - self._last < _REACH and others <= 1

    def _end_message(self, current: _Open, end: int) -> None:
        margin = " " * current.indent
        below = self._lines[current.index + 1 : end]
        rest = [line.removeprefix(margin) for line in below if not _EXCERPT.match(line)]
        if current.draft.message is None:
            current.draft.message = textwrap.dedent("\n".join(rest)).strip()
        else:
            current.draft.message = "\n".join([current.draft.message, *rest]).rstrip()

    def _start_unnamed(self, index: int) -> _Open:
        """The name above does not look like a type, or is missing: loggers print frames too."""
        above = index - 1 if index > (self.traces[-1].end if self.traces else 0) else index
        text = self._lines[above].lstrip()
        named = read_headline(text) if text[:1].isupper() else None
        draft = named or ExceptionDraft()
        start = above if named else index
        self._begin(start, draft)
        self._open = [_Open(draft, start, 0)]
        return self._open[0]
