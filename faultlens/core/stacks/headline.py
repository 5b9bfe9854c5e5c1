"""The line that names an exception: `Type: message`."""

import re

from faultlens.core.stacks.draft import ExceptionDraft

_HEADLINE = re.compile(
    r"(?P<type>[^\W\d][\w$]*+(?:\.(?:[\w$]++|<locals>))*+)(?: \[\w+\])?"
    r"(?::(?: |$|(?=\n))(?P<message>.*)|\n.*)?",
    re.DOTALL,
)
_CONVENTIONAL = re.compile(
    r"(?:Error|Exception|Failure|Failed|Warning|Exit|Interrupt|Group|Throwable|StopIteration)$"
    r"|\.[A-Z]\w*[a-z]\w*+$"
)
# Python adds these when it prints an exception. They are not in `str(exception)`.
_SUGGESTED_FOR = ("NameError", "AttributeError", "ImportError")
_SUGGESTION = re.compile(r"\. Did you (?:mean: '|forget to import ')[^\n]{1,200}\?$", re.MULTILINE)


def read_headline(text: str) -> ExceptionDraft | None:
    """Reads `Type: message` from text that is known to stand where an exception is named."""
    if text.startswith("assert "):
        # pytest leaves out the type of a plain assertion.
        return ExceptionDraft("AssertionError", text)
    match = _HEADLINE.fullmatch(text)
    if not match:
        return None
    message = match["message"] or ""
    if match["type"] in _SUGGESTED_FOR:
        message = _SUGGESTION.sub("", message, count=1)
    return ExceptionDraft(match["type"], message)


def guess_headline(text: str) -> ExceptionDraft | None:
    """Reads `Type: message` from any text. The name must look like a type, unlike `Expected: 5`."""
    draft = read_headline(text)
    return draft if draft and _CONVENTIONAL.search((draft.type or "")[-200:]) else None


def short_name(type_: str | None) -> str:
    return (type_ or "").rpartition(".")[2]
