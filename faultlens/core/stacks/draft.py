"""An exception while it is being read, and where in the text it stood."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from faultlens.core.stacks.models import Frame, Raised, Relation, Stack

# For patterns. Longer runs of digits are no line number, and would not fit a column.
NUMBER = r"[0-9]{1,9}"


@dataclass
class ExceptionDraft:
    type: str | None = None
    message: str | None = None
    # Innermost first.
    frames: list[Frame] = field(default_factory=list)
    incomplete: bool = False
    related: list[tuple[Relation, "ExceptionDraft"]] = field(default_factory=list)

    def stack(self, language: str | None) -> Stack:
        exceptions: list[Raised] = []
        # No recursion: a chain can be longer than Python's limit.
        waiting: list[tuple[Relation, ExceptionDraft, int | None]] = [("raised", self, None)]
        while waiting:
            relation, draft, parent = waiting.pop()
            waiting += [(how, other, len(exceptions)) for how, other in reversed(draft.related)]
            exceptions.append(
                Raised(draft.type, draft.message, draft.frames, relation, parent, draft.incomplete)
            )
        return Stack(exceptions, language)


@dataclass
class FoundTrace:
    """A trace in `lines[start:end]`."""

    start: int
    end: int
    draft: ExceptionDraft
    language: str
    # False for what is a failure only if the text is known to tell of one.
    is_certain: bool = True


def outermost(traces: Iterable[FoundTrace]) -> list[FoundTrace]:
    """The traces in order, without those that another one quotes in its message."""
    kept: list[FoundTrace] = []
    for trace in sorted(traces, key=lambda trace: (trace.start, -trace.end)):
        if not kept or trace.start >= kept[-1].end:
            kept.append(trace)
    return kept
