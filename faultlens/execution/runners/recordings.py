"""Finds the values of a failure's frames in what a recorder saw.

Node and the JVM keep no variables with an exception, and a service shows us none of its own. So a
recorder may note those of each call that an exception leaves, not knowing yet which will count.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

from faultlens.core.stacks.models import Raised, Stack
from faultlens.execution.recording import Call, FrameValues, Recording, Values
from faultlens.execution.runners import phrases

# Ends the symbol of a function that has none of its own, after that of the code around it.
ANONYMOUS = "<anonymous>"
_MOST_FRAMES = 20


@dataclass(frozen=True)
class Unwinding:
    """An exception, and the calls that it ended, innermost first."""

    # "Type: message"
    error: str
    frames: list[FrameValues]

    @classmethod
    def of(cls, event: dict[str, Any]) -> Self:
        return cls(event["error"], [FrameValues(*frame) for frame in event["frames"]])

    def likeness(self, raised: Raised) -> int:
        said = phrases.plain(self.error).partition(": ")[2].strip().partition("\n")[0].rstrip("…")
        places = {(frame.path, frame.line) for frame in raised.frames}
        is_there = any((frame.path, frame.line) in places for frame in self.frames)
        return bool(said and said in (raised.message or "")) + is_there


def failure_values(
    stack: Stack | None, unwindings: Sequence[Unwinding], recording: Recording
) -> list[FrameValues]:
    """Innermost first, from those of the first cause on."""
    frames: list[FrameValues] = []
    for raised in reversed(stack.exceptions if stack else []):
        best = max(reversed(unwindings), key=lambda one: one.likeness(raised), default=None)
        found = best.frames if best and best.likeness(raised) else _last_seen(raised, recording)
        frames += [frame for frame in found if frame not in frames]
    # Of a recursion, both ends.
    del frames[_MOST_FRAMES // 2 : -_MOST_FRAMES // 2]
    return [
        FrameValues(f.path, f.line, f.symbol.removesuffix(f".{ANONYMOUS}"), f.variables)
        for f in frames
    ]


def _last_seen(raised: Raised, recording: Recording) -> list[FrameValues]:
    """For an error that ended no call of the project's, as one that is handed to a callback."""
    if not recording.is_whole or not any(frame.in_repo for frame in raised.frames):
        return []
    calls = list(recording.tree().walk())
    places = dict.fromkeys((f.path, f.line) for f in raised.frames if f.in_repo and f.line)
    found = (
        max((v for c in calls if c.path == path for v in _visits(c, line)), default=None, key=_time)
        for path, line in places
    )
    return [visit[1] for visit in found if visit and not _is_skipped(visit[1], recording)]


def _visits(call: Call, line: int) -> Iterator[tuple[int, FrameValues]]:
    known: Values = dict(call.arguments)
    for step in call.steps if call.has_lines else ():
        known |= step.seen
        if step.line == line:
            yield step.time, FrameValues(call.path, line, call.symbol, dict(known))


def _time(visit: tuple[int, FrameValues]) -> int:
    return visit[0]


def _is_skipped(frame: FrameValues, recording: Recording) -> bool:
    """The last recorded call of such a function need not be the one that failed."""
    return (frame.path, frame.symbol) in recording.skipped
