"""Groups the lines of a plain log into records, and reads the start of each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from faultlens.core.stacks.parse import continuation_lines, find_stacks
from faultlens.ingest.formats.log_lines import NumberedLine
from faultlens.ingest.formats.telemetry.conventions import Attributes, is_join_key
from faultlens.ingest.formats.telemetry.log_records import severity, without_variables
from faultlens.ingest.formats.telemetry.values import DATE_TIME, instant

_LEVEL = r"TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERROR|SEVERE|FATAL|CRITICAL|PANIC"
_HEADER = re.compile(
    rf"""
      (?:\[?(?:{_LEVEL})\]?[ :]+|[A-Z],[ ])?\[?(?P<time>(?-x:{DATE_TIME.pattern}))[\]:]?\s
    | \[?\d\d:\d\d:\d\d(?:[.,]\d+)?\]?\s                           # a time of day alone
    | [A-Z][a-z][a-z][ ][ \d]\d[ ]\d\d:\d\d:\d\d[ ]                # syslog
    | [IWEF]\d{{4}}[ ]\d\d:\d\d:\d\d                               # glog
    | \S+[ ]\S+[ ]\S+[ ]\[\d\d/\w{{3}}/\d{{4}}[: ]\d\d:\d\d:\d\d   # access logs
    | \[(?:{_LEVEL})[ ]*\] | [ ]?(?:{_LEVEL})(?::(?![ ]\w+[ ]=)|[ ]+[^ =:])
    | (?:time|timestamp|ts?|level|lvl|event|msg)=(?:"[^"]*"|'[^']*'|\S+)[ ][\w.]+=    # logfmt
    | (?:trce|dbug|info|warn|fail|crit):[ ][\w.]+\[\d+\]           # .NET's console logger
    | \#\#\[\w+\]                                                  # GitHub's own remarks
    """,
    re.VERBOSE,
)
_STATED_LEVEL = re.compile(rf"\b({_LEVEL})\b|(?:\[|\b(?:level|lvl)=['\"]?|\t)((?i:{_LEVEL}))\b")
_PAIR = re.compile(r'(?<![\w.?&/-])([\w.-]+)=(?:"([^"]*)"|([^\s,;\])"]+))')
_QUOTED = re.compile(r"""\w=(?:"((?:[^"\\]|\\.)*+)"|'((?:[^'\\]|\\.)*+)')""")
_ESCAPE = re.compile(r"""\\([nrt"'\\])""")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_LEVEL_WITHIN = 80
# Unindented lines that only ever go on with a stack trace.
_GOES_ON = re.compile(
    r"(Caused|Wrapped) by: |During handling of|The above exception|goroutine \d+ \[|\[signal "
    r"|[E>](   |$)"
)
_AT_FRAME = re.compile(r"\s+at \S")
_GO_PLACE = re.compile(r"\t.+\.(go|s):\d+")
_JSON_START = re.compile(r'\{\s*"')
_TRACEBACK = "Traceback (most recent call last):"


@dataclass(slots=True)
class Record:
    first: NumberedLine
    lines: list[str]
    has_header: bool

    @property
    def text(self) -> str:
        return "\n".join(self.lines).rstrip()


def has_header(line: str) -> bool:
    """Whether it starts as a logger's record does: with a time or a level."""
    return bool(_HEADER.match(line))


def group(lines: Sequence[NumberedLine]) -> Iterator[Record]:
    """The records of a log. In a logger's own file a record lasts until the next header.

    In a job's output most lines have no header. There a line stands alone, unless it is indented
    or is part of a stack trace.
    """
    record, last = None, ""
    in_trace = continuation_lines([line.text for line in lines])
    for index, (line, following) in enumerate(pairwise([*lines, NumberedLine(0, "")])):
        header = has_header(line.text) or bool(_JSON_START.match(line.text))
        goes_on = record and (index in in_trace or _belongs(record, last, line, following.text))
        if record and goes_on and not header:
            record.lines.append(line.text)
        elif line.text:
            if record:
                yield record
            record = Record(line, [line.text], header)
        last = line.text or last
    if record:
        yield record


def _belongs(record: Record, last: str, line: NumberedLine, following: str) -> bool:
    text = line.text
    if _JSON_START.match(record.lines[0]):
        return False
    if not text or text[0].isspace() or _GOES_ON.match(text):
        return True
    if record.has_header and line.time_ns is None:
        return True
    if text == _TRACEBACK:
        return record.has_header or last.endswith(("exception:", "occurred:"))
    if _AT_FRAME.match(following):
        return record.has_header
    if _GO_PLACE.match(following) or (text.startswith("--- ") and record.lines[0][:4] == "=== "):
        return True
    # Python names the exception after its frames.
    return last.startswith("  ") and _in_traceback(record)


def _in_traceback(record: Record) -> bool:
    unindented = (line for line in reversed(record.lines) if line and not line[0].isspace())
    return next(unindented, "").endswith(_TRACEBACK)


def read_header(record: Record) -> tuple[dict[str, Any], Attributes]:
    """The columns of a log row, and the `key=value` pairs that join it or hold a trace."""
    first = record.lines[0]
    pairs = {key: quoted or bare for key, quoted, bare in _PAIR.findall(first)}
    header = _HEADER.match(first)
    stamped = header or record.first.time_ns
    level = _STATED_LEVEL.search(first, 0, _LEVEL_WITHIN) if stamped else None
    written = (header and header["time"]) or pairs.get("time") or pairs.get("ts")
    # A leading time is left out, so the row is the same whether or not it passed for a carrier's.
    start = header.end() if header and header.start("time") in (0, 1) else 0
    fields = {
        "body": without_variables(record.text[start:].lstrip()),
        "severity": level and severity(level[1] or level[2]),
        # The carrier's time has a zone, which a logger's often lacks.
        "time_ns": record.first.time_ns or instant(written),
    }
    attributes = {key: value for key, value in pairs.items() if is_join_key(key)}
    if trace := _quoted_trace(first):
        attributes["exception.stacktrace"] = trace
    return fields, attributes


def _quoted_trace(line: str) -> str | None:
    """logfmt keeps a trace on one line, under whatever key the program chose."""
    for double, single in _QUOTED.findall(line) if "\\n" in line else ():
        value = _ESCAPE.sub(lambda found: _ESCAPED.get(found[1], found[1]), double or single)
        if "\n" in value and find_stacks(value):
            return value
    return None
