"""What the gates made of a patch."""

from typing import ClassVar, Literal

from faultlens.cases.base import FrozenModel
from faultlens.cases.repair import Patch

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
