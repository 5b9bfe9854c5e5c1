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
        return [*self.targets, *(test for w in groups for test in (*w.passing, *w.failing))]

    def as_json(self) -> dict[str, Any]:
        groups = {w: n for n, w in enumerate(dict.fromkeys(t.covering for t in self.trials))}
        order = {name: value for name, value in vars(self).items() if name != "trials"}
        return order | {
            "edits": [vars(t) | {"witnesses": groups[t.covering]} for t in self.trials],
            "witnesses": [[w.passing, w.failing] for w in groups],
        }


@dataclass(frozen=True)
class Screened:
    outcome: ScreenOutcome
    # Of the tests to be fixed, those seen to pass.
    mended: int = 0
    # Of the witnesses: passing ones that still pass, and failing ones that now do and do not.
    kept: int = 0
    also_mended: int = 0
    still_failing: int = 0
