"""What the parts of a case share."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Standing = Literal["supported", "rejected", "open"]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class Entry(Part):
    """One line of a case's ledger: an explanation, and a check that could have refuted it."""

    hypothesis: str
    observation: str
    check: str
    result: str
    status: Standing
    # "inferred" when no run of the code stands behind the result.
    basis: Literal["measured", "inferred"] = "measured"
