"""What runs with a moved clock have shown."""

from faultlens.cases.base import FrozenModel
from faultlens.cases.repair import CallSite

# The key of `conditions` that has the failing dates in words.
CONDITION = "clock"


class Dates(FrozenModel):
    """The same code passes every time at `passes_at`, and fails every time at `fails_at`."""

    passes_at: str
    fails_at: str
    # Where the search began: a time at which it passed too, mostly far from that boundary.
    green_at: str
    # The project's lines that read the clock, the likeliest first. None if only a library does.
    reads: list[CallSite] = []
    # Runs the tests at `passes_at`.
    command: str
