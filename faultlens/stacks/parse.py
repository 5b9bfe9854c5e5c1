"""Finds stack traces in text."""

import re

from faultlens.stacks import python
from faultlens.stacks.draft import Draft, Found, outermost
from faultlens.stacks.headline import guess_headline, read_headline, short_name
from faultlens.stacks.model import Stack

_LANGUAGES = (python.find,)

# XML cannot hold the escape character, so reports spell it out or leave it out.
_COLOUR = re.compile(r"(?:\x1b|#x1B|\ufffd|\u241b)\[[0-9;]*+[A-Za-z]")
_CI_TIMESTAMP = re.compile(
    r"^\ufeff?\[?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z\]?(?: |$)(?:##\[error\])?", re.MULTILINE
)
_PYTEST_PHASE = re.compile(r'failed on (?:setup|teardown) with "(.*)"', re.DOTALL)
# The lengths at which collectors and agents cut an attribute.
_CUT_LENGTHS = frozenset(1 << power for power in range(10, 17))


def find_stacks(text: str) -> list[Stack]:
    """Every stack trace in the text, in order."""
    return [trace.draft.stack(trace.language) for trace in _find(text)]


def read_failure(text: str | None, type_: str | None, message: str | None) -> Stack:
    """The stack of one known error. The reported type and message fill what the text lacks."""
    text = text or ""
    traces = _find(text)
    if not traces:
        return _reported(type_, message or text.strip() or None).stack(None)
    reported = _reported(type_, message)
    trace = next((trace for trace in traces if _same_type(trace.draft, reported)), traces[0])
    draft = trace.draft
    if trace.language == "python" and _cut_before(text, draft, reported):
        reported.incomplete, reported.related = True, [("context", draft)]
        return reported.stack(trace.language)
    draft.type = draft.type or reported.type
    # In running text the end of a message cannot be told, so only its start was taken.
    if draft.message is None or (draft.message and _starts(reported.message, draft.message)):
        draft.message = reported.message
    return draft.stack(trace.language)


def _find(text: str) -> list[Found]:
    lines = [line.rstrip() for line in _plain(text).rstrip().split("\n")]
    return outermost(trace for find in _LANGUAGES for trace in find(lines))


def _plain(text: str) -> str:
    return _CI_TIMESTAMP.sub("", _COLOUR.sub("", text)).replace("\r\n", "\n")


def _reported(type_: str | None, message: str | None) -> Draft:
    if not message:
        return Draft(type_, message)
    message = _plain(message)
    if phase := _PYTEST_PHASE.fullmatch(message):
        message = phase[1]
    if not type_:
        return guess_headline(message) or Draft(None, message)
    named = read_headline(message)
    return named if named and _same_type(named, Draft(type_)) else Draft(type_, message)


def _cut_before(text: str, seen: Draft, reported: Draft) -> bool:
    """Python prints the exception that surfaced last, so a cut can leave only its causes."""
    was_cut = len(text) in _CUT_LENGTHS or len(text.encode(errors="replace")) in _CUT_LENGTHS
    return was_cut and bool(seen.type and reported.type) and not _same_type(seen, reported)


def _same_type(one: Draft, other: Draft) -> bool:
    return bool(one.type) and short_name(one.type) == short_name(other.type)


def _starts(text: str | None, start: str) -> bool:
    return (text or "").strip().startswith(start.strip())
