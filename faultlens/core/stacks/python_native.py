"""One exception as the Python interpreter prints it."""

import re
from collections.abc import Iterator
from pathlib import PureWindowsPath

from faultlens.core.stacks.draft import NUMBER, ExceptionDraft, FoundTrace
from faultlens.core.stacks.headline import read_headline
from faultlens.core.stacks.models import Frame

HEADER = "Traceback (most recent call last):"
_FILE = re.compile(
    rf'File "(?P<path>[^"]*+)", line (?P<line>{NUMBER}|None)(?:, in (?P<function>.+))?$'
)


def find(lines: list[str]) -> Iterator[FoundTrace]:
    end = 0
    for index, line in enumerate(lines):
        if index >= end and 'File "' in line and (match := _FILE.search(line)):
            # Whatever a log puts before each line, it is as wide as before this one.
            margin = max(match.start() - 2, 0)
            # loguru leaves a blank line under the header, and another above the exception.
            above = index - 1 - (index > 1 and not lines[index - 1][margin:])
            has_header = above >= 0 and lines[above].endswith(HEADER)
            if line[:margin].strip() and not has_header:
                continue
            draft, end = _read(lines, index, margin, is_spaced=has_header and above < index - 1)
            # Frames with neither header nor exception are a dump of a healthy thread.
            if has_header or not draft.incomplete:
                yield FoundTrace(above if has_header else index, end, draft, "python")


def _read(
    lines: list[str], start: int, margin: int, *, is_spaced: bool
) -> tuple[ExceptionDraft, int]:
    frames, end = _frames(lines, start, margin)
    end += is_spaced and end + 1 < len(lines) and not lines[end][margin:]
    draft = read_headline(lines[end][margin:]) if end < len(lines) else None
    # In capitals it is the level of the next log record.
    if not draft or (draft.type or "").isupper():
        return ExceptionDraft(frames=frames, incomplete=True), end
    draft.frames = frames
    site = frames[0]
    if site.function is None:
        # Only a syntax error names no function, and its `str` ends with its place.
        draft.message = f"{draft.message} ({PureWindowsPath(site.path).name}, line {site.line})"
    elif lines[end].endswith(":") and not draft.message:
        # The message starts on a line of its own.
        for last in range(end + 1, min(end + 3, len(lines))):
            if text := lines[last][margin:]:
                draft.message, end = "\n" * (last - end) + text, last
                break
    return draft, end + 1


def _frames(lines: list[str], start: int, margin: int) -> tuple[list[Frame], int]:
    frames, end = [], start
    for index in range(start, len(lines)):
        line = lines[index][margin:]
        if not line:
            # Python 3.13 prints a whole statement, with the blank lines in it.
            continue
        # loguru marks the frame that caught the exception.
        if not line.startswith((" ", '> File "')) and index > start:
            break
        end = index + 1
        if (match := _FILE.search(line)) and (match.start() <= 2 or index == start):
            below = lines[end][margin:] if end < len(lines) else ""
            code = below.strip() if below.startswith("    ") else None
            number = int(match["line"]) if match["line"].isdigit() else None
            frames.append(Frame(match["path"], number, match["function"], code))
    return frames[::-1], end
