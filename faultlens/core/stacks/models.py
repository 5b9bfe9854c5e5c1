"""A stack trace, in one order whatever printed it."""

from dataclasses import dataclass, field
from typing import Literal

Relation = Literal["raised", "cause", "context", "member", "suppressed"]


@dataclass(frozen=True, slots=True)
class Frame:
    path: str
    line: int | None = None
    function: str | None = None
    # The first line of the statement, stripped, where the trace shows it.
    code: str | None = None
    column: int | None = None
    # None until resolved against a commit. If true, `path` is relative to the repository.
    in_repo: bool | None = None


@dataclass(frozen=True, slots=True)
class Raised:
    type: str | None
    message: str | None
    # Innermost first.
    frames: list[Frame] = field(default_factory=list)
    # How it relates to the exception at index `parent` of its stack.
    relation: Relation = "raised"
    parent: int | None = None
    # The text was cut off, so the innermost frame seen may not be where it was raised.
    incomplete: bool = False

    @property
    def summary(self) -> str:
        """The first line of its message."""
        return (self.message or "").strip().partition("\n")[0]


@dataclass(frozen=True, slots=True)
class Stack:
    # Never empty. The exception that surfaced comes first, then its causes and members.
    exceptions: list[Raised]
    language: str | None = None
