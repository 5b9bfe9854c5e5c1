"""What a language model was asked about a case, and what came of it."""

from typing import Literal

from faultlens.cases.base import FrozenModel, Hypothesis
from faultlens.core.text import count

LlmTask = Literal["mend", "draft"]
Ending = Literal[
    # What it proposed stood up to the runs.
    "accepted",
    # The runs could not tell, through no fault of the proposal.
    "undecided",
    "gave_up",
    "round_limit",
    "step_limit",
    "time_limit",
    "cost_limit",
    # What must be sent is more than the model can take.
    "context_limit",
    "rate_limited",
    "timed_out",
    "cut_off",
    "malformed",
    "refused",
    # It could not be asked, or its code could not be run.
    "unavailable",
]


class Turn(FrozenModel):
    """One thing that the model did, and what it was told."""

    action: str
    result: str
    # Of a patch that was turned down.
    diff: str = ""


class DraftedPlan(FrozenModel):
    """A reproduction of the model's that failed with the reported signature in every run."""

    runs: int
    # One of the two: a diff that adds a test, or a plan as YAML.
    diff: str = ""
    plan: str = ""


class LlmExchange(FrozenModel):
    task: LlmTask = "mend"
    model: str = ""
    ending: Ending = "unavailable"
    reason: str = ""
    ledger: list[Hypothesis] = []
    turns: list[Turn] = []
    draft: DraftedPlan | None = None
    calls: int = 0
    tokens: int = 0
    # None where no prices are set.
    cost: float | None = None
    seconds: float = 0

    @property
    def spending(self) -> str:
        cost = "" if self.cost is None else f", at a cost of {self.cost:.4f}"
        used = f"{count(self.calls, 'call')} and {count(self.tokens, 'token')}"
        return f"{used} in {self.seconds:,.0f} s{cost}"
