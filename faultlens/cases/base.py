"""What the parts of a case share."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

HypothesisStatus = Literal["supported", "rejected", "open"]


class FrozenModel(BaseModel):
    model_config = ConfigDict(frozen=True)


class Hypothesis(FrozenModel):
    """One line of a case's ledger: an explanation, and a check that could have refuted it."""

    hypothesis: str
    observation: str
    check: str
    result: str
    status: HypothesisStatus
    # "inferred" when no run of the code stands behind the result.
    basis: Literal["measured", "inferred"] = "measured"
