"""What seems always to hold of a function's result, by the calls that were seen."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel

# Of fewer, almost anything holds.
_SUPPORT = 3


class CallSample(BaseModel):
    """One call of a function, with its result."""

    function: str
    # The arguments that are plain data.
    given: dict[str, Any] = {}
    # For a call that was made up, the arguments of the real one that it varies.
    near: dict[str, Any] | None = None
    raised: str | None = None
    type: str | None = None
    # None also for a result that is not plain data.
    value: Any = None

    @property
    def key(self) -> str:
        return self.model_dump_json(include={"function", "given", "near"})

    @property
    def wording(self) -> str:
        given = ", ".join(f"{name}={value!r}" for name, value in self.given.items())
        gives = f"a {self.type}" if self.value is None and self.type != "NoneType" else self.value
        outcome = f"raises {self.raised}" if self.raised else f"gives {gives!r}"
        return f"{self.function}({given}) {outcome}"


class Invariant(NamedTuple):
    wording: str
    # None where the sample has no bearing on it.
    holds: Callable[[CallSample], bool | None]


def mine(samples: Sequence[CallSample]) -> list[Invariant]:
    """The samples are of one function."""

    def is_borne_out(invariant: Invariant) -> bool:
        verdicts = list(map(invariant.holds, samples))
        return False not in verdicts and verdicts.count(True) >= _SUPPORT

    return list(filter(is_borne_out, _guesses(samples)))


def _guesses(samples: Sequence[CallSample]) -> Iterator[Invariant]:
    yield Invariant("it does not raise", lambda s: not s.raised)
    for kind in dict.fromkeys(filter(None, (s.type for s in samples))):
        yield _of_type(kind)
    yield Invariant("the result is not negative", lambda s: _at_most(0, _number(s.value)))
    yield Invariant("the result is not empty", lambda s: _at_most(1, _length(s.value)))
    yield Invariant("the result is in order", lambda s: _is_sorted(s.value))
    for name in dict.fromkeys(name for sample in samples for name in sample.given):
        yield from _beside(name, _number, "at most", "at least")
        yield from _beside(name, _length, "no longer than", "no shorter than")


def _of_type(kind: str) -> Invariant:
    return Invariant(
        f"the result is of type {kind}", lambda s: None if s.raised else s.type == kind
    )


def _beside(
    name: str, measure: Callable[[object], float | None], below: str, above: str
) -> Iterator[Invariant]:
    def sides(sample: CallSample) -> tuple[float | None, float | None]:
        return measure(sample.value), measure(sample.given.get(name))

    yield Invariant(f"the result is {below} `{name}`", lambda s: _at_most(*sides(s)))
    yield Invariant(f"the result is {above} `{name}`", lambda s: _at_most(*sides(s)[::-1]))


def _at_most(low: float | None, high: float | None) -> bool | None:
    return None if low is None or high is None else low <= high


def _number(value: object) -> float | None:
    return value if isinstance(value, int | float) and not isinstance(value, bool) else None


def _length(value: object) -> int | None:
    return len(value) if isinstance(value, str | list) else None


def _is_sorted(value: object) -> bool | None:
    if not isinstance(value, list) or len(value) < 2:
        return None
    kinds = set(map(type, value))
    return value == sorted(value) if kinds <= {int, float} or kinds == {str} else None
