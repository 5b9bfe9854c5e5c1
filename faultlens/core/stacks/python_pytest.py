"""One exception as pytest prints it, in the styles long, auto, short and line."""

import re
import textwrap
from collections.abc import Iterator

from faultlens.core.stacks import python_native
from faultlens.core.stacks.draft import NUMBER, ExceptionDraft, FoundTrace
from faultlens.core.stacks.headline import guess_headline, read_headline
from faultlens.core.stacks.models import Frame

_PLACE = rf"(?P<path>[^\s>](?:[^:=]|:(?=\\))*+):(?P<line>{NUMBER}):"
# Above its statement in the short style; below it in the long one, with the type if it is last.
_SHORT = re.compile(rf"{_PLACE} in (?P<function>\S+|<[\w ]+>)")
_LONG = re.compile(rf"{_PLACE}(?: (?P<type>\w+))?")
_ONE_LINE = re.compile(rf"{_PLACE} +(?P<headline>.+)")
_REQUESTER = re.compile(rf"file (?P<path>.+), line (?P<line>{NUMBER})")
_ERROR = re.compile(r"E(?:   |$)")
_SECTION = re.compile(r"_+ (?!_ ).* _+$|={3,} |-{3,} |The above exception|During handling of")
_DEFINITION = re.compile(r"(?:async +)?def (\w+)")


def find(lines: list[str]) -> Iterator[FoundTrace]:
    start, one_line_style = 0, False
    for index, line in enumerate(lines):
        if index < start:
            continue
        found = None
        if _SECTION.match(line):
            start, one_line_style = index + 1, line.strip("= ") == "FAILURES"
        elif line.startswith("E   "):
            found = _read(lines, start, index)
        elif one_line_style and (match := _ONE_LINE.fullmatch(line)):
            found = _one_line(match, index)
        if found:
            start = found.end
            yield found


def _one_line(match: re.Match[str], index: int) -> FoundTrace | None:
    """All that older releases print of a failure with `--tb=line`."""
    if draft := guess_headline(match["headline"]):
        draft.frames = [_frame(match)]
        return FoundTrace(index, index + 1, draft, "python")
    return None


def _read(lines: list[str], start: int, first_error: int) -> FoundTrace:
    frames, marked, first = _entries(lines, start, first_error)
    end = first_error
    # The line style marks only the first line of the message.
    unmarked = ("    ",) if not frames and marked is None else ()
    while end < len(lines) and (
        _ERROR.match(lines[end]) or lines[end].startswith(unmarked) or _gap(lines, end, unmarked)
    ):
        end += 1
    draft = _exception([f" {line[1:]}" for line in lines[first_error:end]])
    if marked is not None:
        place = _place_below(lines, end)
        if place:
            match, end = place
            frames.append(_long_frame(match, lines, start, marked))
            draft.type = draft.type or match["type"]
        draft.incomplete = not place
    elif not frames and end < len(lines) and (crash := _ONE_LINE.fullmatch(lines[end])):
        frames.append(_frame(crash))
        end += 1
    draft.frames += reversed(frames)
    # What stands between a chain's sentence and the first entry is that entry's source.
    chained = start > 0 and lines[start - 1].endswith(("exception:", "occurred:"))
    return FoundTrace(start if chained else first, end, draft, "python")


def _gap(lines: list[str], index: int, unmarked: tuple[str, ...]) -> bool:
    return not lines[index] and index + 1 < len(lines) and lines[index + 1].startswith(unmarked)


def _entries(lines: list[str], start: int, end: int) -> tuple[list[Frame], int | None, int]:
    """The frames, outermost first; a `>` line whose place is yet to come; the first line used."""
    frames, marked, first = [], None, end
    for index in range(start, end):
        line = lines[index]
        if line.startswith(">   "):
            marked = index
        elif match := _SHORT.fullmatch(line):
            frames.append(_frame(match, match["function"], _code(lines[index + 1])))
        elif marked is not None and (match := _LONG.fullmatch(line)):
            frames.append(_long_frame(match, lines, start, marked))
            start, marked = index + 1, None
        elif match := _REQUESTER.fullmatch(line):
            frames.append(_frame(match))
        else:
            continue
        first = min(first, index)
    return frames, marked, first


def _exception(error_lines: list[str]) -> ExceptionDraft:
    text = textwrap.dedent("\n".join(error_lines)).rstrip()
    if text.startswith('  File "') and (syntax := next(python_native.find(text.split("\n")), None)):
        return syntax.draft
    if text.startswith(("fixture '", "recursive dependency involving fixture")):
        return ExceptionDraft("FixtureLookupError", text)
    return read_headline(text) or ExceptionDraft(None, text)


def _place_below(lines: list[str], start: int) -> tuple[re.Match[str], int] | None:
    """It may come after the local variables."""
    for index in range(start, len(lines)):
        if match := _LONG.fullmatch(lines[index]):
            return match, index + 1
        if _SECTION.match(lines[index]) or lines[index].startswith(("E   ", ">   ")):
            break
    return None


def _long_frame(place: re.Match[str], lines: list[str], start: int, marked: int) -> Frame:
    statement = f" {lines[marked][1:]}"
    first = marked
    while first > start and lines[first - 1][:4] in ("", "    "):
        first -= 1
    source = [*lines[first:marked], statement]
    if first == 1 and lines[0].startswith(("def ", "async def ", "@")):
        # A JUnit report has lost the indent of its first line.
        source.insert(0, f"    {lines[0]}")
    return _frame(place, _function([line for line in source if line]), _code(statement))


def _function(source: list[str]) -> str | None:
    """The name of the function, if the source shown is that of one function and no more."""
    for index, line in enumerate(source):
        if match := _DEFINITION.match(line.lstrip()):
            inside = " " * (len(line) - len(line.lstrip()) + 1)
            whole = all(
                later.startswith(inside) or later.lstrip().startswith((")", "#"))
                for later in source[index + 1 :]
            )
            decorated = index == 0 or source[0].lstrip().startswith("@")
            return match[1] if whole and decorated else None
    return None


def _code(line: str) -> str | None:
    return line.strip() if line.startswith("    ") and line.strip() != "???" else None


def _frame(place: re.Match[str], function: str | None = None, code: str | None = None) -> Frame:
    return Frame(place["path"], int(place["line"]), function, code)
