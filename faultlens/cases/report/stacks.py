"""A stack trace as the report lists it, with the frames of libraries folded away."""

from collections.abc import Iterator
from itertools import groupby, islice

from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.core.text import count

# Fewer take no more room than the line that would stand for them.
_FOLDED_FROM = 3
_MOST_LINES = 30


def is_folded(stack: Stack) -> bool:
    return any(isinstance(part, int) for raised in stack.exceptions for part in _parts(raised))


def frame_lines(raised: Raised) -> Iterator[str]:
    parts = _parts(raised)
    for part in islice(parts, _MOST_LINES):
        if isinstance(part, int):
            yield f"... {count(part, 'frame')} outside the repository"
        else:
            yield f"at {part.function or '?'} ({part.path}:{part.line or '?'})"
    if rest := sum(part if isinstance(part, int) else 1 for part in parts):
        yield f"... and {rest:,} more"


def _parts(raised: Raised) -> Iterator[Frame | int]:
    """Frames, and the number of those that are folded. The one that raised it is always shown."""
    yield from raised.frames[:1]
    has_own = any(frame.in_repo for frame in raised.frames)
    for is_own, group in groupby(raised.frames[1:], lambda frame: bool(frame.in_repo)):
        frames = list(group)
        if has_own and not is_own and len(frames) >= _FOLDED_FROM:
            yield len(frames)
        else:
            yield from frames
