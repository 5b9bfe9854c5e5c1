"""What rerunning a case's tests showed."""

from typing import Literal

from faultlens.cases.base import FrozenModel, Hypothesis
from faultlens.cases.flake import Flake
from faultlens.cases.withheld import Lack
from faultlens.core.stacks.signature import Signature


class Target(FrozenModel):
    """A test by the runner's own id, with how it fails here."""

    test: str
    scope: Literal["test", "file"]
    # Its name in the evidence.
    reported_as: str
    signature: Signature


class Tally(FrozenModel):
    """How a number of runs of one test came out."""

    test: str
    setting: str = "alone"
    passed: int = 0
    # With the expected signature.
    failed: int = 0
    failed_otherwise: int = 0
    not_run: int = 0

    @property
    def runs(self) -> int:
        return self.passed + self.failed + self.failed_otherwise + self.not_run


class Reproduction(FrozenModel):
    outcome: Literal["reproduced", "flaky", "order_dependent", "not_reproduced", "inconclusive"]
    reason: str
    # What the sandbox did not give the tests, where that is why the outcome is "inconclusive".
    withheld: list[Lack] = []
    # What they also lacked. It is cleared of blame once an older commit is seen to pass without it.
    doubts: list[Lack] = []
    cleared: list[Lack] = []
    # The tests that the outcome is about.
    targets: list[Target] = []
    tallies: list[Tally] = []
    polluters: list[str] = []
    flake: Flake | None = None
    # Settings that the failure needs.
    conditions: dict[str, str] = {}
    # What was set or unset, beyond what the evidence states, to make it fail. Later runs keep it.
    variables: dict[str, str | None] = {}
    # In place of `variables`, the settings under which it did not always fail. A patch must hold
    # under these too. None when no setting matters.
    control: dict[str, str | None] | None = None
    ledger: list[Hypothesis] = []
    # Between the evidence and the runs here.
    differences: list[str] = []
    command: str | None = None
    sandbox: str | None = None
    runtime: str | None = None
    notes: list[str] = []
    # A traced run that was made because the evidence had no lines per test.
    traced_run: str | None = None

    @property
    def is_steady(self) -> bool:
        """Whether a run of any version can tell if that has the failure."""
        return self.outcome == "reproduced" or bool(self.flake and self.flake.can_be_bisected)

    @property
    def varies(self) -> bool:
        """Whether the same code also passes."""
        return self.outcome in ("flaky", "order_dependent")
