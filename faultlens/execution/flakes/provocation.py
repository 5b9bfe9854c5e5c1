"""A provocation: the words that say which source of chance is controlled, and how.

docs/reference/flakes.md lists the words that a user may see. The rest serve the search:

- `watch` notes what the test uses, and `forks` readies a process for trials;
- `beside` is `cross` at a time where no boundary is;
- `patient=SECONDS,LINE` lengthens the wait at a line;
- `redraw=LINE` gives a line other random values, and `relist=ORDER,LINE` another listing;
- `changes` notes what earlier tests have changed, and `undo=NAMES` takes some of it back.
"""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from faultlens.execution.variables import Variables
from faultlens.store.redaction.redactor import PLACEHOLDER_PREFIX

PROVOKE = "FAULTLENS_PROVOKE"
# The id of the one test that is provoked, or its start and a star.
FLAKY_TEST = "FAULTLENS_FLAKY_TEST"
# With this, the test has passed only once it has passed under other provocations of the kind.
SWEEP = "FAULTLENS_SWEEP"
HASH_SEED = "PYTHONHASHSEED"


@dataclass(frozen=True)
class Trial:
    """One way to run the test."""

    words: Mapping[str, str] = field(default_factory=dict)
    # Tests that run before it, in the same process.
    before: Sequence[str] = ()
    hash_seed: str | None = None

    @classmethod
    def of(cls, **words: object) -> Self:
        """A tuple's parts are set apart by commas."""
        return cls().plus(**words)

    @classmethod
    def in_effect(cls, variables: Mapping[str, str]) -> Self:
        words = (word.partition("=")[::2] for word in shlex.split(variables.get(PROVOKE, "")))
        return cls(dict(words), (), variables.get(HASH_SEED))

    def plus(self, **words: object) -> Self:
        more = {
            name: ",".join(map(str, value)) if isinstance(value, tuple) else str(value)
            for name, value in words.items()
        }
        return replace(self, words={**self.words, **more})

    def without(self, word: str) -> Self:
        return replace(self, words={name: it for name, it in self.words.items() if name != word})

    @property
    def text(self) -> str:
        return shlex.join(f"{name}={it}" if it else name for name, it in self.words.items())

    def variables(self, test: str) -> Variables:
        start, is_redacted, _ = test.partition(PLACEHOLDER_PREFIX)
        provoked = {PROVOKE: self.text, FLAKY_TEST: start + "*" * bool(is_redacted)}
        return (provoked if self.words else {}) | (
            {HASH_SEED: self.hash_seed} if self.hash_seed else {}
        )


@dataclass(frozen=True)
class Trials:
    """What a runner is asked when it is to make many trials in one start."""

    each: Sequence[Trial]
    seconds: float
    # The time limit of one trial.
    limit_s: float
    # It stops after so many failures, or passes.
    enough: int
    until_it_passes: bool = False

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"each": [[trial.text, trial.before] for trial in self.each]}


class Read(NamedTuple):
    """One read of a clock. A line is `path:number`."""

    line: str
    # Since the first read.
    after_s: float
    is_time_of_day: bool


class SharedLine(NamedTuple):
    """A line that ran while there was another thread, task or process."""

    line: str
    hits: int
    # Something other than the test itself ran it.
    is_anothers: bool
    # Another thread can get in between what it reads and what it writes.
    can_be_split: bool


class Wait(NamedTuple):
    line: str
    seconds: float
    # A sleep, and not a time-out.
    is_fixed: bool
    is_anothers: bool


@dataclass(frozen=True)
class Uses:
    """What one run of a test used that can differ between runs, each in the order of first use."""

    draws: list[str]
    # None stands for a line that is not known.
    draws_on_import: list[str | None]
    reads: list[Read]
    listings: list[str]
    sets: list[str]
    lines: list[SharedLine]
    # Where it started a thread or a process.
    starts: list[str]
    waits: list[Wait]
    # The seconds of all the sleeps of the test itself, and of all the others.
    slept: list[float]
    # Each fixed port that it listened on, with the line.
    ports: list[tuple[str, int]]
    # What earlier tests had changed, each with the line that did it if that is known.
    changes: dict[str, str | None]
    # Those of them that a shared fixture made, and which the test may need too.
    set_up: list[str]

    @classmethod
    def of(cls, notes: Mapping[str, list[Any]]) -> Self:
        def noted(kind: str) -> list[Any]:
            return notes.get(kind, [])

        return cls(
            draws=noted("draws"),
            draws_on_import=noted("draws_on_import"),
            reads=[Read(*it) for it in noted("reads")],
            listings=noted("listings"),
            sets=noted("sets"),
            lines=[SharedLine(*it) for it in noted("lines")],
            starts=noted("starts"),
            waits=[Wait(*it) for it in noted("waits")],
            slept=noted("slept") or [0, 0],
            ports=[(line, port) for line, port in noted("ports")],
            changes=dict(noted("changes")),
            set_up=noted("set_up"),
        )
