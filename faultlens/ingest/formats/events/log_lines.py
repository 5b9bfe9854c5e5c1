"""The lines of a log, without what a CI system or a container runtime put around them."""

import re
from dataclasses import dataclass

from faultlens.ingest.formats.telemetry.values import instant

_TERMINAL_CODE = re.compile(
    r"(?:section_(?:start|end):\d+:[^\n\x1b]{0,200}+\n?)?"  # GitLab folds its output with these
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*\x07|\(B)"
)
_STAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z"
_CARRIER = re.compile(
    rf"""
    (?:[^\t]*\t[^\t]*\t)?\ufeff?                  # `gh run view --log`: job and step
    \[?(?P<stamp>{_STAMP})\]?                     # GitHub Actions, Docker; Jenkins in brackets
    (?:[ ]\d\d[OE](?:[ +]|$) | [ ]std(?:out|err)[ ][FP][ ]? | [ ] | $)    # GitLab; Kubernetes
    """,
    re.VERBOSE,
)
_CARRIED_SHARE = 0.9


@dataclass(frozen=True, slots=True)
class NumberedLine:
    number: int
    text: str
    # When the carrier received it.
    time_ns: int | None = None


def read_lines(text: str) -> list[NumberedLine]:
    """A timestamp is the carrier's if nearly every line has one, even those of a stack trace."""
    raw = [line.rstrip() for line in _TERMINAL_CODE.sub("", text).rstrip().split("\n")]
    prefixes = [_CARRIER.match(line) for line in raw]
    if sum(map(bool, prefixes)) < _CARRIED_SHARE * sum(map(bool, raw)):
        return [NumberedLine(number, line) for number, line in enumerate(raw, 1)]
    return [
        NumberedLine(number, line[prefix.end() :], instant(prefix["stamp"]))
        if prefix
        else NumberedLine(number, line)
        for number, (line, prefix) in enumerate(zip(raw, prefixes, strict=True), 1)
    ]
