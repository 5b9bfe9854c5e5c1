"""What the gates made of a patch."""

from typing import ClassVar, Literal

from faultlens.cases.base import FrozenModel
from faultlens.cases.repair import Patch
from faultlens.core.text import count, some

Status = Literal["passed", "failed", "not_run"]
# "undecided" when the fault lay with the tests or the machine, and not with the patch.
Outcome = Literal["verified", "rejected", "undecided"]


class Gate(FrozenModel):
    NOT_REACHED: ClassVar[str] = "an earlier gate did not pass"

    name: str
    status: Status
    detail: str
    # Its status is shown as it is, but has no say in the outcome.
    advisory: bool = False

    @property
    def wording(self) -> str:
        return (
            "advises"
            if self.advisory and self.status == "failed"
            else self.status.replace("_", " ")
        )


class Hazard(FrozenModel):
    reason: str
    points: float


class Risk(FrozenModel):
    """A rule of thumb from 0 to 1, and not a probability."""

    score: float
    threshold: float
    reasons: list[Hazard]


class ChangedTest(FrozenModel):
    """Lines of a test, or of its data, that a patch was allowed to change."""

    path: str
    line: int
    before: str
    after: str


class Verification(FrozenModel):
    passed: bool
    outcome: Outcome
    gates: list[Gate]
    # Every test that failed in the whole suite before the patch and passes with it.
    mended: list[str] = []
    # None unless every gate before the last let it through.
    risk: Risk | None = None
    # What the runs leave open, in sentences.
    untested: list[str] = []
    # Some calls on which it behaves otherwise than the failing or the last good commit.
    differences: list[str] = []
    test_changes: list[ChangedTest] = []

    @property
    def stopped_at(self) -> Gate | None:
        """The gate that kept the patch from being verified."""
        return next((g for g in self.gates if g.status != "passed" and not g.advisory), None)

    @property
    def reached(self) -> list[Gate]:
        return [gate for gate in self.gates if gate.detail != Gate.NOT_REACHED]

    @property
    def is_too_risky(self) -> bool:
        """Nothing but its risk stands against it."""
        return bool(self.risk) and not self.passed

    @property
    def advice(self) -> list[Gate]:
        return [gate for gate in self.gates if gate.advisory and gate.status == "failed"]


class Attempt(FrozenModel):
    patch: Patch
    verification: Verification


class CombinedPatch(FrozenModel):
    """The verified patches of several cases of one run, as one."""

    cases: list[str]
    # Empty where they change the same lines.
    diff: str
    verification: Verification
    # The command and folder whose tests were run, and those of them that fail.
    suite: str = ""
    still_failing: list[str] = []

    @property
    def is_green(self) -> bool:
        return self.verification.passed and not self.still_failing

    @property
    def summary(self) -> str:
        patches = f"The patches of {count(len(self.cases), 'case')}"
        if gate := self.verification.stopped_at:
            return f"{patches} are {self.verification.outcome} together: {gate.detail}"
        if self.still_failing:
            return f"{patches} are verified together, but leave {some(self.still_failing)} failing"
        return f"{patches} are verified together, and no test fails under {self.suite}"
