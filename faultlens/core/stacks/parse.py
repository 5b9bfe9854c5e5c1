"""Finds stack traces in text."""

import re

from faultlens.core.stacks import dotnet, go, java, native, node, python, rust
from faultlens.core.stacks.draft import ExceptionDraft, FoundTrace, outermost
from faultlens.core.stacks.headline import guess_headline, read_headline, short_name
from faultlens.core.stacks.models import Stack
from faultlens.core.stacks.signature import TIMEOUT

_LANGUAGES = (python.find, java.find, node.find, go.find, rust.find, dotnet.find, native.find)

# XML cannot hold the escape character, so reports spell it out or leave it out.
_COLOUR = re.compile(r"(?:\x1b|#x1B|\ufffd|\u241b)\[[0-9;]*+[A-Za-z]")
# What CI, Docker Compose and Maven put before each line.
_PREFIX = re.compile(
    r"^\ufeff?\[?\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[-+]\d\d:\d\d)\]?"
    r"(?: std(?:out|err) F)?(?: |$)(?:##\[error\])?"
    r"|^[a-z][\w.-]{0,60}[-_]\d+ +\|(?: |$)|^\[(?:ERROR|WARNING)\] ",
    re.MULTILINE,
)
# A no-break space in an indent, or between all the words of a line.
_PASTED = re.compile(r"^ *\xa0|^[ \t]*+(?:\S++\xa0++){2,}+\S*+\s*?$", re.MULTILINE)
_HALF_A_FRAME = re.compile(r"\s++(?:a|at|at .*)|[^\s(]++\(.*\)\n\t.*")
_PYTEST_PHASE = re.compile(r'failed on (?:setup|teardown) with "(.*)"', re.DOTALL)
# The lengths at which collectors and agents cut an attribute.
_CUT_LENGTHS = frozenset(1 << power for power in range(10, 17))


def find_stacks(text: str) -> list[Stack]:
    """Every stack trace in the text, in order."""
    return [trace.draft.stack(trace.language) for trace in _find(text) if trace.is_certain]


def continuation_lines(lines: list[str]) -> set[int]:
    """The indexes of the lines that go on with a trace, for a reader that must not part them."""
    traces = [trace for trace in _find("\n".join(lines)) if trace.is_certain]
    return {index for trace in traces for index in range(trace.start + 1, trace.end)}


def read_failure(text: str | None, type_: str | None, message: str | None) -> Stack:
    """The stack of one known error. The reported type and message fill what the text lacks."""
    text = text or ""
    traces = sorted(_find(text), key=lambda trace: not trace.is_certain)
    if not traces:
        return _reported(type_, message or text.strip() or None).stack(None)
    reported = _reported(type_, message)
    trace = next((trace for trace in traces if _same_type(trace.draft, reported)), traces[0])
    draft = trace.draft
    if trace.language == "python" and _is_another(draft, reported):
        # Python prints the exception that surfaced last, so a cut can leave only its causes.
        reported.incomplete, reported.related = True, [("context", draft)]
        return reported.stack(trace.language)
    draft.type = draft.type or reported.type
    # In running text the end of a message cannot be told, so only its start was taken.
    if draft.message is None or (draft.message and _starts(reported.message, draft.message)):
        draft.message = reported.message
    if draft.message is None and not trace.is_certain and trace.start:
        draft.message = _plain(text).strip().partition("\n")[0]
    return draft.stack(trace.language)


def with_plain_spaces(text: str) -> str:
    """Web pages, mail and chat lay text out with no-break spaces. In other text they are data."""
    return text.replace("\xa0", " ") if "\xa0" in text and _PASTED.search(text) else text


def _find(text: str) -> list[FoundTrace]:
    lines = [line.rstrip() for line in _plain(text).rstrip().split("\n")]
    traces = outermost(trace for find in _LANGUAGES for trace in find(lines))
    # Python's traces end in their exception, so its parser sees a cut for itself.
    if traces and traces[-1].language != "python" and traces[-1].end >= len(lines) - 2:
        rest = "\n".join(lines[traces[-1].end :])
        if _has_cut_length(text) or _HALF_A_FRAME.fullmatch(rest):
            last = traces[-1].draft
            while last.related:
                last = last.related[-1][1]
            last.incomplete = True
    return traces


def _has_cut_length(text: str) -> bool:
    return len(text) in _CUT_LENGTHS or len(text.encode(errors="replace")) in _CUT_LENGTHS


def _plain(text: str) -> str:
    return _PREFIX.sub("", _COLOUR.sub("", with_plain_spaces(text))).replace("\r\n", "\n")


def _reported(type_: str | None, message: str | None) -> ExceptionDraft:
    if not message:
        return ExceptionDraft(type_, message)
    message = _plain(message)
    if phase := _PYTEST_PHASE.fullmatch(message):
        message = phase[1]
    # CTest says only how the process ended.
    if not type_ and (signal := native.signal_named(message)):
        return native.death(signal)
    if not type_ and message == "Timeout":
        return ExceptionDraft(TIMEOUT, message)
    # Go's reporters say only "Failed".
    if not type_ and message not in ("Failed", "Failure", "Error"):
        return guess_headline(message) or ExceptionDraft(None, message)
    named = read_headline(message)
    return (
        named
        if named and _same_type(named, ExceptionDraft(type_))
        else ExceptionDraft(type_, message)
    )


def _is_another(seen: ExceptionDraft, reported: ExceptionDraft) -> bool:
    """Reporters also write a fixed word for the type, so a differing type does not prove it."""
    if not (seen.type and reported.type and guess_headline(reported.type)):
        return False
    first_line = (seen.message or "").partition("\n")[0]
    same_message = first_line and (reported.message or "").partition("\n")[0].endswith(first_line)
    return not _same_type(seen, reported) and not same_message


def _same_type(one: ExceptionDraft, other: ExceptionDraft) -> bool:
    return bool(one.type) and short_name(one.type) == short_name(other.type)


def _starts(text: str | None, start: str) -> bool:
    return (text or "").strip().startswith(start.strip())
