"""What the sections of `faultlens.toml` are made of."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Count = Annotated[int, Field(ge=1)]
Duration = Annotated[float, Field(gt=0, allow_inf_nan=False)]
# Marks, through `Annotated`, a setting or a whole section that a committed file may not state: it
# would let the author of a commit reach outside the sandbox of whoever investigates it.
OPERATOR_ONLY = "operator only"


class Section(BaseModel):
    # A misspelt key must not silently leave the default in force.
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)
