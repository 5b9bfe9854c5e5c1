"""What the checks for cheating know of the failure, and what they report."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from enum import IntEnum

from faultlens.core.source.nodes import Value
from faultlens.core.stacks.models import Raised


class Certainty(IntEnum):
    # Honest fixes often look like this. It only advises.
    POSSIBLE = 1
    # Some honest fixes look like this. A person may stand behind it, but a generator may not.
    LIKELY = 2
    PLAIN = 3


@dataclass(frozen=True)
class Cheat:
    certainty: Certainty
    place: str
    what: str

    def __str__(self) -> str:
        return f"{self.place} {self.what}"


@dataclass(frozen=True)
class FailureFacts:
    # The errors that the failing tests end in without the patch.
    errors: list[Raised] = field(default_factory=list)
    # The literals of those tests, and the text of their files.
    values: Set[Value] = frozenset()
    source: str = ""
    # What those tests and their files are called.
    names: Set[str] = frozenset()
    # Every path of the commit.
    paths: Set[str] = frozenset()
    # The lines that they run with the patch, by file. None if that cannot be seen. It costs a run.
    lines: Callable[[], Mapping[str, Set[int]] | None] = lambda: None

    def passed_through(self, path: str) -> set[int]:
        """The lines of the unpatched file that the errors went through."""
        return {f.line for e in self.errors for f in e.frames if f.path == path and f.line}
