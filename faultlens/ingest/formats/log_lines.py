"""The lines of a log, without what a CI system or a container runtime put around them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from faultlens.core.stacks.parse import with_plain_spaces
from faultlens.ingest.formats.telemetry.log_records import as_record
from faultlens.ingest.formats.telemetry.values import instant

_TERMINAL_CODE = re.compile(
    r"(?:section_(?:start|end):\d+:[^\n\x1b]{0,200}+\n?)?"  # GitLab folds its output with these
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*\x07|\(B)"
)
_STAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+|(?=\S+[ ]std))(?:Z|[-+]\d\d:\d\d)"
_CARRIER = re.compile(
    rf"""
    (?:[^\t]*\t[^\t]*\t)?\ufeff?                  # `gh run view --log`: job and step
    \[?(?P<stamp>{_STAMP})\]?                     # GitHub Actions, Docker; Jenkins in brackets
    (?: [ ]\d\d[OE](?:[ +]|$)                     # GitLab
      | [ ](?P<stream>std(?:out|err))[ ](?P<tag>[FP])[ ]?    # a Kubernetes node
      | [ ] | $)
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


@dataclass(frozen=True, slots=True)
class _Entry:
    text: str
    stamp: str | None = None
    stream: str | None = None
    # A container runtime cuts a long line into several entries.
    is_partial: bool = False


def read_lines(text: str) -> list[NumberedLine]:
    """A timestamp is the carrier's if nearly every line has one, even those of a stack trace."""
    raw = _TERMINAL_CODE.sub("", with_plain_spaces(text)).rstrip().split("\n")
    entries = [_entry(line) for line in raw]
    if sum(map(bool, entries)) < _CARRIED_SHARE * sum(bool(line.strip()) for line in raw):
        return [NumberedLine(number, line.rstrip()) for number, line in enumerate(raw, 1)]
    return _whole(entry or _Entry(line) for entry, line in zip(entries, raw, strict=True))


def _entry(line: str) -> _Entry | None:
    if prefix := _CARRIER.match(line.removesuffix("\r")):
        return _Entry(line[prefix.end() :], prefix["stamp"], prefix["stream"], prefix["tag"] == "P")
    # Docker's own files.
    match as_record(line) if line.startswith('{"log":') else None:
        case {"log": str(text), "stream": str(stream), "time": str(stamp), **rest} if not rest:
            return _Entry(_TERMINAL_CODE.sub("", text), stamp, stream, not text.endswith("\n"))
    return None


def _whole(entries: Iterable[_Entry]) -> list[NumberedLine]:
    """The other stream may write between the parts of a line."""
    lines: list[tuple[int, str | None, list[str]]] = []
    unfinished: dict[str | None, list[str]] = {}
    for number, entry in enumerate(entries, 1):
        if not (parts := unfinished.pop(entry.stream, [])):
            lines.append((number, entry.stamp, parts))
        parts.append(entry.text)
        if entry.is_partial:
            unfinished[entry.stream] = parts
    return [
        NumberedLine(number, "".join(parts).rstrip(), instant(stamp) if stamp else None)
        for number, stamp, parts in lines
    ]
