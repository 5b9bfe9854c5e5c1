"""Why a test fails: the values that it fails with, and where it first parts from a passing run."""

from typing import Literal

from faultlens.cases.base import FrozenModel

Against = Literal["commit", "run", "test"]
LinkKind = Literal[
    # A value that a statement assigned or changed, or that it read and none was seen to set.
    "variable", "input",
    # What a call was given, and what it returned or raised.
    "argument", "result",
    # Which way a statement went.
    "branch",
    # A call that one run alone made.
    "call",
    # A statement that the two versions spell differently, or that only one has.
    "edit",
    # The parameters of a function that a statement calls.
    "signature",
    # The statement at which the test fails.
    "failure",
]  # fmt: skip
# In a link these stand in place of a value, or before it.
RAISED, YIELDED, NOT_CALLED, NO_ERROR = "raised ", "yielded ", "not called", "no error"


class Variable(FrozenModel):
    name: str
    value: str


class FrameVariables(FrozenModel):
    path: str
    line: int
    symbol: str
    # Not a mapping, as the store keeps what stands under a key such as `id` unredacted.
    variables: list[Variable]


class Link(FrozenModel):
    """One difference between the failing and the passing run. Its place is the tested commit's."""

    kind: LinkKind
    path: str
    line: int
    symbol: str
    # A variable, a call with its arguments, a condition or a statement.
    name: str
    # A condition or a statement as the passing version spells it, if that differs.
    name_before: str | None = None
    passing: str
    failing: str
    # The statement, and what it was in the passing version if that differs.
    source: str = ""
    source_before: str | None = None
    # What the statement read, which was the same in both runs.
    given: list[Variable] = []


class Divergence(FrozenModel):
    against: Against
    # The culprit, what the passing run had or lacked, or the passing test.
    other: str
    # From the first difference to the failure.
    chain: list[Link]
    # False where the first link could not be followed back to a change in the code.
    is_complete: bool = True
    # It was not, and the first link is that of the one changed function that the test runs, or the
    # first difference in what a revert undoes.
    is_sole_change: bool = False
    # Links that were left out of the middle of a long chain.
    left_out: int = 0

    @property
    def has_origin(self) -> bool:
        """Whether the first link is more than where the trail was lost."""
        return self.is_complete or self.is_sole_change

    @property
    def origin(self) -> Link:
        return self.chain[0]


class Explanation(FrozenModel):
    test: str
    # Innermost first.
    values: list[FrameVariables] = []
    divergence: Divergence | None = None
    # Why there is none.
    reason: str | None = None
