"""What a runner is asked, and answers, when it tries many edits in one start."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

# "slow" ran out of time, "broke" fixed the failing tests at the cost of another, and "unsure"
# needs an ordinary run.
ScreenOutcome = Literal["invalid", "unsure", "slow", "failed", "broke", "survived"]


@dataclass(frozen=True)
class CoveringTests:
    """The tests, other than those to be fixed, that run an edited line."""

    passing: tuple[str, ...] = ()
    failing: tuple[str, ...] = ()


@dataclass(frozen=True)
class ScreenedEdit:
    """Replaces a range of bytes within the body of a function."""

    path: str
    start: int
    end: int
    text: str
    covering: CoveringTests


@dataclass(frozen=True)
class Screening:
    trials: Sequence[ScreenedEdit]
    # The tests to be fixed. The first is tried first, so it should be quick.
    targets: Sequence[str]
    # The first does not end without an edit.
    hangs: bool
    seconds: float
    # Multiplies the time that each test is given.
    patience: float
    # How many more edits are tried, and for how long, once one has fixed every failing test.
    rivals: int
    rivals_s: float

    @property
    def tests(self) -> list[str]:
        groups = dict.fromkeys(trial.covering for trial in self.trials)
        return [*self.targets, *(test for g in groups for test in (*g.passing, *g.failing))]

    def as_json(self) -> dict[str, Any]:
        """What the collector is given. An edit names its covering tests by their group's number."""
        groups = {g: n for n, g in enumerate(dict.fromkeys(t.covering for t in self.trials))}
        options = {name: value for name, value in vars(self).items() if name != "trials"}
        return options | {
            "edits": [vars(t) | {"covering": groups[t.covering]} for t in self.trials],
            "covering": [[group.passing, group.failing] for group in groups],
        }


@dataclass(frozen=True)
class Screened:
    outcome: ScreenOutcome
    # Of the tests to be fixed, those seen to pass.
    fixed: int = 0
    # Of the covering tests: passing ones that still pass, and failing ones that now do and do not.
    kept: int = 0
    also_fixed: int = 0
    still_failing: int = 0
