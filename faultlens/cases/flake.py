"""Why a test both passes and fails, and how it is made to fail."""

from typing import Literal

from faultlens.cases.base import FrozenModel
from faultlens.core.intervals import wilson

Cause = Literal["random", "clock", "race", "wait", "unordered", "resource", "unknown"]


class Rate(FrozenModel):
    failures: int = 0
    runs: int = 0

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.failures, self.runs) if self.runs else (0, 1)

    def __str__(self) -> str:
        low, high = map(_percent, self.interval)
        share = f"{low} to {high}" if self.failures else f"under {high}"
        return f"{self.failures:,} of {self.runs:,} runs ({share}, at 95% confidence)"


class Flake(Rate):
    """Its own counts are of runs here that were not provoked."""

    cause: Cause = "unknown"
    # In one sentence.
    summary: str = ""
    path: str | None = None
    line: int | None = None
    symbol: str | None = None
    source: str | None = None
    # For an order dependence, what the other test leaves changed.
    state: list[str] = []
    command: str | None = None
    # Of runs under that command's provocation, each in a fresh process.
    forced: Rate | None = None
    # Of CI's runs of this commit, under the same conditions. A retry counts as a run.
    in_ci: Rate | None = None
    # Whether it can be told in good time that another version does not fail.
    can_be_bisected: bool = False


def _percent(share: float) -> str:
    return f"{100 * share:.2g}%" if share < 0.1 else f"{share:.0%}"
