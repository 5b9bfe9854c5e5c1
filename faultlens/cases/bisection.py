"""The search for the commit that broke a case's tests, and what it found."""

from typing import Literal

from faultlens.cases.base import FrozenModel, Hypothesis
from faultlens.cases.dates import Dates
from faultlens.cases.ranking import SuspectCommit
from faultlens.cases.repair import Culprit, Dependency
from faultlens.cases.withheld import Lack


class Step(FrozenModel):
    commit: str
    subject: str
    result: Literal["good", "bad", "skipped"]
    detail: str
    # It did not narrow the search, but made sure of what a plain bisection takes on trust.
    is_check: bool = False


class Bisection(FrozenModel):
    culprit: Culprit | None = None
    # The package that the culprit changed. Without a culprit, it changed outside of git.
    dependency: Dependency | None = None
    # Where the date decides whether it fails.
    dates: Dates | None = None
    reason: str
    # The tightest pair found. With commits between them that cannot be tested, there is no culprit.
    good: str | None = None
    bad: str | None = None
    candidates: list[str] = []
    # Where runs point at commits but a dependency or the date leaves it unproven, best first.
    leads: list[SuspectCommit] = []
    # What would have to be granted for those commits to run with their own dependencies.
    withheld: list[Lack] = []
    # The targets that pass at `good` and fail at `bad`. Any others have another cause.
    tests: list[str] = []
    steps: list[Step] = []
    ledger: list[Hypothesis] = []
    notes: list[str] = []
