"""What the gates made of a patch."""

from typing import Literal

from faultlens.cases.part import Part
from faultlens.cases.repair import Patch

Status = Literal["passed", "failed", "not_run"]
# "undecided" when the fault lay with the tests or the machine, and not with the patch.
Outcome = Literal["verified", "rejected", "undecided"]


class Gate(Part):
    name: str
    status: Status
    detail: str


class Verification(Part):
    passed: bool
    outcome: Outcome
    gates: list[Gate]
    # Every test that failed in the whole suite before the patch and passes with it.
    mended: list[str] = []


class Attempt(Part):
    patch: Patch
    verification: Verification
