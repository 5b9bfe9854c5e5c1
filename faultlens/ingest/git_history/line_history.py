"""Follows stretches of today's code back through every commit that changed them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from faultlens.core.git.diffs import Hunk
from faultlens.core.git.repository import Repository, read_blobs
from faultlens.core.source.statements import tokens
from faultlens.ingest.git_history.lineage import FileEdit, FileRevision, lineage

# A span is followed through at most so many changes.
_MAX_DEPTH = 20
_MAX_REVISIONS = 300


@dataclass(frozen=True)
class LineRange:
    """A function or statement, with the lines in it that are of interest."""

    path: str
    extent: range
    lines: Sequence[int]


@dataclass(frozen=True)
class LineChange:
    commit: str
    subject: str
    # The position of the span among those asked for.
    span: int
    # Those of its lines of interest that the commit wrote or rewrote, by today's numbers.
    lines: list[int]
    # How many later commits changed the span too.
    depth: int


class _Place(NamedTuple):
    """Where a span was at some commit."""

    path: str
    extent: range
    # By today's number, and counted from the extent's start, so that they move with it for free.
    # A line that was rewritten stands for all that its hunk replaced.
    lines: dict[int, range]
    depth: int


def changes_to(
    repository: Repository,
    commit: str,
    since: str | None,
    spans: Sequence[LineRange],
    cases: int = 1,
) -> Iterator[LineChange]:
    """The commits that changed the spans, newest first.

    Merges are left out, and so are changes of layout and comments alone. The history is read as
    deep as for so many `cases` one by one.
    """
    if not spans:
        return
    paths = {span.path for span in spans}
    revisions = lineage(repository.git, commit, since, paths, cases * _MAX_REVISIONS)
    edits = (edit for each in revisions for side in each.edits[:1] for edit in side.values())
    blobs = read_blobs(repository.git, (b for e in edits for b in (e.old_blob, e.new_blob)))
    text = cache(lambda blob: blobs.get(blob, b"").split(b"\n"))

    @cache
    def meaning(path: str, blob: str, extent: range) -> list[tuple[int, bytes]]:
        # Only the span is parsed, as parsing each version of each file would take seconds.
        code = b"\n".join(text(blob)[extent.start - 1 : extent.stop - 1])
        return tokens(path, code, loosely=True)

    places: defaultdict[str, dict[int, _Place]] = defaultdict(dict)
    for newest in revisions[:1]:
        places[newest.commit] = dict(enumerate(map(_today, spans)))
    for revision in revisions:
        for index, place in places.pop(revision.commit, {}).items():
            for parent, edit in _sides(revision, place):
                older, written = _before(place, edit)
                if (
                    edit
                    and written is not None
                    and len(revision.parents) < 2
                    and meaning(place.path, edit.old_blob, older.extent)
                    != meaning(place.path, edit.new_blob, place.extent)
                ):
                    yield LineChange(revision.commit, revision.subject, index, written, place.depth)
                    older = older._replace(depth=place.depth + 1)
                if older.extent and older.depth < _MAX_DEPTH:
                    places[parent].setdefault(index, older)


def _today(span: LineRange) -> _Place:
    lines = {n: _moved(range(n, n + 1), -span.extent.start) for n in span.lines}
    return _Place(span.path, span.extent, lines, 0)


def _before(place: _Place, edit: FileEdit | None) -> tuple[_Place, list[int] | None]:
    """With the lines of interest that the edit wrote. None if it left the whole span alone."""
    if not edit:
        return place, None
    extent, is_touched = _back(place.extent, edit.hunks)
    if not is_touched:
        return _Place(edit.old_path, extent, place.lines, place.depth), None
    now = place.extent.start
    lines = {n: _back(_moved(where, now), edit.hunks) for n, where in place.lines.items()}
    left = {n: _moved(where, -extent.start) for n, (where, _) in lines.items() if where}
    written = [n for n, (_, is_hit) in lines.items() if is_hit]
    return _Place(edit.old_path, extent, left, place.depth), written


def _moved(lines: range, by: int) -> range:
    return range(lines.start + by, lines.stop + by)


def _sides(revision: FileRevision, place: _Place) -> list[tuple[str, FileEdit | None]]:
    """A merge that took the span whole from one parent owes nothing of it to the others."""
    edits = (side.get(place.path) for side in revision.edits)
    sides = list(zip(revision.parents or [""], edits, strict=False))
    if len(sides) < 2:
        return sides
    whole = (side for side in sides if not side[1] or not _back(place.extent, side[1].hunks)[1])
    return list(whole)[:1] or sides


def _back(lines: range, hunks: Sequence[Hunk]) -> tuple[range, bool]:
    """Where these lines were before the hunks, and whether one of the hunks changed them."""
    start, stop, is_touched = lines.start, lines.stop, False
    for hunk in hunks:
        new, old = _side(hunk.new_start, hunk.new_count), _side(hunk.old_start, hunk.old_count)
        # What was removed from right behind them may have been their end.
        if new.start >= lines.stop + (not new):
            break
        if new.stop <= lines.start:
            start, stop = (end + old.stop - new.stop for end in (lines.start, lines.stop))
            continue
        is_touched, line_by_line = True, len(old) == len(new)
        if new.start <= lines.start and not line_by_line:
            start = old.start
        ends_within = lines.stop < new.stop and not line_by_line
        stop = old.stop if ends_within else lines.stop + old.stop - new.stop
    return range(start, stop), is_touched


def _side(start: int, count: int) -> range:
    return range(start, start + count) if count else range(start + 1, start + 1)
