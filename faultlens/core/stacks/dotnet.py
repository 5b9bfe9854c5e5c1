"""Stack traces of .NET, as the runtime and the test frameworks print them."""

import re
from collections.abc import Iterator
from itertools import pairwise

from faultlens.core.stacks.draft import NUMBER, ExceptionDraft, FoundTrace
from faultlens.core.stacks.models import Frame

_FRAME = re.compile(
    # The .NET Framework translates "at", "in" and "line".
    r"\s*+(?P<at>\w{1,4}) (?P<method>[^\s(]++)\((?!Native Method|Unknown Source)"
    r"(?:[^():]* [\w@<>$]++)?\)(?:\+\w+\(\))?"
    rf"(?: \w+ (?P<path>.+\.\w+):\w+ (?P<line>{NUMBER})\.?)?(?:<---)*"
)
_TYPE = (
    r"(?P<type>[A-Z][\w.+`]*+)(?:\[\S*\])?(?: \([\w ,-]+\))?"
    # xUnit and NUnit put a space before the colon.
    r"(?: ?:(?: (?P<message>.*))?)?"
)
_NAMED = re.compile(_TYPE)
_HEADLINE = re.compile(
    r"(?:\s*+(?=\w++(?:\.\w++)*\.[A-Z]|\w*Exception\b)"
    # After a logger's own words, only the usual ending shows a type.
    rf"|.*?[\s|](?=(?:\w++\.)++\w*Exception\b)|Unhandled [eE]xception[.:] ){_TYPE}"
)
_INNER = re.compile(r"(?:^\s*+| )---> ")
_MEMBER = re.compile(r"\s*+---> \(Inner Exception #(\d+)\) (.*)")
# The test frameworks list the inner exceptions in the message, and their frames last.
_LISTED = re.compile(r"\s*+-{4,}>? (?=[A-Z][\w.+`]*+ :)")
_LISTED_FRAMES = re.compile(r"\s*+(?:-{5} Inner Stack Trace.*|--\w+Exception)")
_END_OF_INNER = re.compile(r"\s*+--- End of inner exception stack trace ---")
_RETHROWN = re.compile(r"\s*+--- End of stack trace from previous location.*")
# The compiler's names for the body of an async method, a lambda and a local function.
_GENERATED = re.compile(r"(.*?)[.+]<.*?(\w+)>.*")
_GENERIC = re.compile(r"`\d+|\[.*?\]")
# In lines, and in characters.
_LONGEST_MESSAGE, _LONGEST_LINE = 50, 2000


def find(lines: list[str]) -> Iterator[FoundTrace]:
    end = 0
    for index, line in enumerate(lines):
        if index >= end and "(" in line and _frame(line):
            above = range(index - 1, max(end, index - _LONGEST_MESSAGE) - 1, -1)
            start = next((n for n in above if _headline(lines[n])), index)
            draft, end = _read(lines, start, index)
            yield FoundTrace(start, end, draft, "dotnet", is_certain=start < index)


def _read(lines: list[str], start: int, first_frame: int) -> tuple[ExceptionDraft, int]:
    # The exception whose frames come next is the last, after those that it is nested in.
    nested, listed = _exceptions(lines[start:first_frame])
    surfaced, index = nested[0], first_frame
    while index < len(lines):
        line, step = lines[index], 1
        if frame := _frame(line):
            nested[-1].frames.append(frame)
        elif _END_OF_INNER.match(line):
            nested = nested[:-1] or nested
        elif listed and _LISTED_FRAMES.fullmatch(line):
            nested = [listed.pop(0)]
        elif member := _MEMBER.fullmatch(line):
            below = range(index + 1, min(len(lines), index + _LONGEST_MESSAGE))
            step = next((n for n in below if _frame(lines[n])), index + 1) - index
            step = next((n + 1 for n in range(step) if lines[index + n].endswith("<---")), step)
            nested, _ = _exceptions([member[2], *lines[index + 1 : index + step]])
            # The first is also the aggregate's inner exception.
            if member[1] != "0":
                surfaced.related.append(("member", nested[0]))
        elif not _RETHROWN.fullmatch(line) and (line or not _goes_on(lines, index + 1)):
            break
        index += step
    return surfaced, index


def _goes_on(lines: list[str], index: int) -> bool:
    return index < len(lines) and bool(_MEMBER.fullmatch(lines[index]))


def _exceptions(lines: list[str]) -> tuple[list[ExceptionDraft], list[ExceptionDraft]]:
    """The chain in a trace's heading: what the runtime nested, and what a framework listed."""
    nested: list[ExceptionDraft] = []
    listed: list[ExceptionDraft] = []
    for line in lines:
        text, *inner = _INNER.split(line.removesuffix("<---"))
        if not nested:
            nested.append(_headline(text) or _named(text))
        elif arrow := _LISTED.match(text):
            listed.append(_named(text[arrow.end() :]))
        elif text:
            last = (listed or nested)[-1]
            last.message = f"{last.message}\n{text}"
        nested += map(_named, inner)
    chain = [*nested, *listed]
    for outer, cause in pairwise(chain):
        outer.related.append(("cause", cause))
    return nested or [ExceptionDraft()], listed


def _headline(line: str) -> ExceptionDraft | None:
    if _LISTED.match(line):
        return None
    match = _HEADLINE.fullmatch(_INNER.split(line[:_LONGEST_LINE])[0])
    return ExceptionDraft(match["type"], match["message"] or "") if match else None


def _named(text: str) -> ExceptionDraft:
    match = _NAMED.fullmatch(text)
    return ExceptionDraft(match["type"], match["message"] or "") if match else ExceptionDraft()


def _frame(line: str) -> Frame | None:
    match = _FRAME.fullmatch(line) if len(line) <= _LONGEST_LINE else None
    if not match or not (match["path"] or (match["at"] == "at" and "." in match["method"])):
        return None
    function = _GENERIC.sub("", _GENERATED.sub(r"\1.\2", match["method"]))
    if match["path"]:
        return Frame(match["path"], int(match["line"]), function)
    # Without debugging symbols there is only the class to go by.
    class_name = function.replace("..", ".").rpartition(".")[0].partition("+")[0]
    return Frame(f"{class_name.replace('.', '/')}.cs", None, function)
