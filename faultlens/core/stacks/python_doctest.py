"""A doctest's example with the wrong output, as pytest prints it."""

import re
from collections.abc import Iterator

from faultlens.core.stacks.draft import NUMBER, ExceptionDraft, FoundTrace
from faultlens.core.stacks.models import Frame

_TYPE = "DocTestFailure"
_PLACE = re.compile(rf"(?P<path>.+):(?:(?P<line>{NUMBER})|None): {_TYPE}")
# With its line number, or question marks where that is not known.
_EXAMPLE = re.compile(rf"(?:{NUMBER}|\?\?\?) +>>> (?P<code>.+)")
_COMPARISON = re.compile(r"Expected(?::| nothing)|Differences \(.*\):")


def find(lines: list[str]) -> Iterator[FoundTrace]:
    example: tuple[int, str] | None = None
    comparison = 0
    for index, line in enumerate(lines):
        if ">>> " in line and (found := _EXAMPLE.fullmatch(line)):
            example = index, found["code"]
        elif example and _COMPARISON.fullmatch(line):
            comparison = index
        elif example and comparison > example[0] and (place := _PLACE.fullmatch(line)):
            start, code = example
            frame = Frame(place["path"], int(place["line"] or 0) or None, None, code)
            draft = ExceptionDraft(_TYPE, _message(lines[comparison:index]), [frame])
            yield FoundTrace(start, index + 1, draft, "python")
            example = None


def _message(comparison: list[str]) -> str:
    """On one line, since that is what is shown of an error. An ndiff's marks would go astray."""
    is_diff = comparison[0].startswith("Differences")
    kept = (line for line in comparison if not (is_diff and line.startswith("    ? ")))
    return " ".join(" ".join(kept).split())
