"""Calls that were made of watched functions, and what each did."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import BaseModel, ValidationError

from faultlens.core.text import quoted
from faultlens.execution.recording import without_cut_words

_ROOT = re.compile(r"[#$]\w+")
_LONGEST_ARGUMENT = 70
_OUTCOMES = {
    "return": "returns {}",
    "raise": "raises {}",
    "message": "raises {}",
    "hang": "runs out of time",
    "refused": "goes on to {}",
    "print": "prints {}",
}
# With a function's name, the path of the calls that were made of it.
CALLS = "@"
# A call's key, and the label of a variation of it, which is empty for the call itself.
InputId = tuple[str, str]


class SampledCall(BaseModel):
    """A call that a test made. A path names an argument or a part of one, as `#0.total` does."""

    test: str
    function: str
    # By path: the parameters' names, the printed arguments, and all that those hold.
    names: dict[str, str]
    arguments: dict[str, str]
    given: dict[str, str]
    # It was made under another watched function.
    is_inner: bool


class Trial(BaseModel):
    """What a function did with one input."""

    key: str
    label: str = ""
    # By path, the values that were put in place of the test's own.
    changed: dict[str, str] = {}
    # The input may be one that the function was never meant for.
    is_far: bool = False
    # How it ended, under a key of `_OUTCOMES`, and by path what it returned, changed or called.
    effects: dict[str, str]
    # It ran a line that the patch wrote.
    has_reached: bool = False
    # It ended in an exception that no `raise` statement made.
    has_crashed: bool = False
    call: SampledCall | None = None

    @property
    def has_answer(self) -> bool:
        return not self.has_crashed and self.effects.keys().isdisjoint(("hang", "refused"))


@dataclass
class Sample:
    """The trials of one run of the tests."""

    calls: dict[str, SampledCall] = field(default_factory=dict)
    trials: dict[InputId, Trial] = field(default_factory=dict)
    passed: set[str] = field(default_factory=set)

    @classmethod
    def read(cls, lines: bytes, passed: list[str]) -> "Sample":
        sample = cls(passed=set(passed))
        for line in lines.splitlines():
            # A run that was ended may have left half a line.
            with suppress(ValidationError):
                trial = Trial.model_validate_json(line)
                if trial.call:
                    sample.calls.setdefault(trial.key, trial.call)
                if trial.key in sample.calls:
                    sample.trials.setdefault((trial.key, trial.label), trial)
        return sample


def named(call: SampledCall, path: str) -> str:
    """A path as the code would spell it."""
    if root := _ROOT.match(path):
        return call.names.get(root[0], root[0][1:]) + path[root.end() :]
    return path.replace("return", "result", 1)


def spell_call(call: SampledCall, trial: Trial) -> str:
    parts = []
    changed = _showable(trial.changed)
    for path, text in _showable(call.arguments).items():
        text = changed.get(path, text)
        if text not in ("()", "{}") or path in changed:
            short = text if len(text) <= _LONGEST_ARGUMENT else text[:_LONGEST_ARGUMENT] + "…"
            parts.append(f"{named(call, path)}={short}")
    inner = [(p, text) for p, text in changed.items() if p not in call.arguments]
    settings = " and ".join(quoted(f"{named(call, path)} = {text}", 100) for path, text in inner)
    spelled = quoted(f"{call.function.partition('::')[2]}({', '.join(parts)})")
    return f"{spelled} after {settings}" if settings else spelled


def spell_effect(call: SampledCall, trial: Trial, path: str) -> str:
    """What a trial did at the path where it differs from another."""
    effects = _showable(trial.effects)
    if path in ("return", "raise", "hang", "refused"):
        path = next((key for key in _OUTCOMES if key in effects), path)
    if path.startswith(CALLS):
        return (
            f"calls {quoted(effects[path], 160)}"
            if path in effects
            else f"does not call `{path[1:]}`"
        )
    if path not in effects:
        return "prints nothing" if path == "print" else f"does not set `{named(call, path)}`"
    if path in _OUTCOMES:
        return _OUTCOMES[path].format(quoted(effects[path], 120))
    return f"leaves {quoted(f'{named(call, path)} = {effects[path]}', 160)}"


def _showable(texts: dict[str, str]) -> dict[str, str]:
    return {path: without_cut_words(text) for path, text in texts.items()}
