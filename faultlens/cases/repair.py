"""The patches that were proposed for a case, and the commits that they undo."""

from typing import Literal

from faultlens.cases.base import FrozenModel
from faultlens.cases.llm_exchange import LlmExchange
from faultlens.core.text import count

Ended = Literal["found", "exhausted", "out_of_time", "out_of_attempts"]


class Culprit(FrozenModel):
    commit: str
    confirmed: bool
    parent: str
    subject: str
    body: str
    author: str
    date: str
    # Of how many runs: the culprit failed in all, and its parent passed in all.
    runs: int


class CallSite(FrozenModel):
    path: str
    line: int
    source: str


class Dependency(FrozenModel):
    """A package whose version decides: the same code passes with `good`, and fails with `bad`."""

    name: str
    good: str
    bad: str
    # The project's line through which the failing test reaches it.
    call: CallSite | None = None

    @property
    def move(self) -> str:
        return f"{self.name} {self.good} to {self.bad}"


class Patch(FrozenModel):
    diff: str
    source: str
    summary: str
    caveat: str | None = None
    # Why its author holds it to be right. Inferred, never measured.
    rationale: str | None = None
    # Passing the gates makes it a suggestion, and not a verified patch.
    is_guess: bool = False
    # For an edit that a search found: what speaks for it beyond the tests that it was searched by.
    support: str | None = None
    # When someone last put it through the gates, in nanoseconds since 1970.
    submitted_ns: int | None = None

    @property
    def is_submitted(self) -> bool:
        return bool(self.submitted_ns) or self.source in ("user", "agent")


class Suggestion(FrozenModel):
    """A way forward that only a person can choose. It is never published, nor applied unasked."""

    kind: Literal["edit", "update_tests", "command"]
    summary: str
    caveat: str | None = None
    # None for a command that could not be run here.
    diff: str | None = None
    # What makes the diff.
    command: str | None = None
    # For an edit, as in its verification.
    differences: list[str] = []


class LineTrials(FrozenModel):
    """What the edits of one line did to the tests. Each count is part of the one before it."""

    path: str
    line: int
    tried: int
    # Edits with which one of the case's failing tests passed, and with which all did.
    mended_some: int = 0
    mended_all: int = 0
    # Of those, the edits that were not seen to break another test.
    survived: int = 0


class Survivor(FrozenModel):
    """An edit that fixed the failing tests and was not seen to break another."""

    path: str
    line: int
    family: str
    # The lines that it touches, without their indentation.
    before: str
    after: str
    # Tests that run the line: passing ones that it kept, and other cases' that it fixed too.
    kept: int = 0
    also_mended: int = 0


class TemplateSearch(FrozenModel):
    generated: int
    tried: int
    seconds: float
    ended: Ended
    lines: list[LineTrials] = []
    survived: int = 0
    # The best of them, in order.
    survivors: list[Survivor] = []

    @property
    def wording(self) -> str:
        return (
            f"{self.tried:,} of {count(self.generated, 'edit')} from fix templates were tried in "
            f"{self.seconds:,.0f} s. Of those, {self.survived:,} fixed the failure and broke no "
            "test that was run."
        )


class Repair(FrozenModel):
    candidates: list[Patch] = []
    # Those that are no candidates for the gates: updated tests, and commands.
    suggestions: list[Suggestion] = []
    # Why a source had nothing to offer.
    notes: list[str] = []
    consultation: LlmExchange | None = None
    search: TemplateSearch | None = None
    # Later commits that break the tests too, each measured with the earlier ones undone.
    other_culprits: list[Culprit] = []
    # The sources that have had their turn.
    asked: list[str] = []
