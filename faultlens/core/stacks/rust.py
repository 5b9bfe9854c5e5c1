"""Rust's panics, with the backtrace that `RUST_BACKTRACE` adds."""

import re
from collections.abc import Iterator

from faultlens.core.stacks.draft import NUMBER, ExceptionDraft, FoundTrace
from faultlens.core.stacks.models import Frame

_PLACE = rf"(?P<path>\S.*?):(?P<line>{NUMBER})(?::{NUMBER})?"
# Before Rust 1.73 the message stood in quotes before the place.
_PANIC = re.compile(r"\s*+thread '.*?'(?: \(\d+\))? panicked at (?:'(?P<quoted>.*)|(?P<place>.*):)")
_QUOTE_END = re.compile(rf"(?P<text>.*)', {_PLACE}")
_MESSAGE_END = re.compile(r"\s*+($|stack backtrace:|note: run with `RUST_BACKTRACE|thread ')")
_FUNCTION = re.compile(r"\s*+\d+: +(?:0x[0-9a-f]+ - )?(.+?)(?:::h[0-9a-f]{16})?")
_AT = re.compile(rf"\s++at {_PLACE}")
_CLOSURE = re.compile(r"(.+)\.\{(?:\{closure\}|closure#0)\}$")
_STANDARD_LIBRARY = re.compile(r"/rustc/|.*/lib/rustlib/src/")
_LONGEST_MESSAGE = 200


def find(lines: list[str]) -> Iterator[FoundTrace]:
    for start, line in enumerate(lines):
        if "panicked at" not in line or not (panic := _PANIC.fullmatch(line)):
            continue
        end, last = start + 1, min(len(lines), start + _LONGEST_MESSAGE)
        while end < last and not _MESSAGE_END.match(lines[end]):
            end += 1
        message = lines[start + 1 : end]
        if panic["quoted"] is None:
            place = re.fullmatch(_PLACE, panic["place"])
        else:
            message = [panic["quoted"], *message]
            ends = ((n, m) for n, text in enumerate(message) if (m := _QUOTE_END.fullmatch(text)))
            count, place = next(ends, (0, None))
            message = [*message[:count], place["text"]] if place else []
        if place:
            backtrace, end = _backtrace(lines, end)
            text = "\n".join(message).strip()
            kind = "AssertionFailure" if text.startswith("assertion ") else "panic"
            frames = _from(_frame(place), backtrace)
            yield FoundTrace(start, end, ExceptionDraft(kind, text, frames), "rust")


def _backtrace(lines: list[str], start: int) -> tuple[list[Frame], int]:
    """The frames that have a place, less those of the standard library."""
    if [line.strip() for line in lines[start : start + 1]] != ["stack backtrace:"]:
        return [], start
    frames, function = list[Frame](), None
    for index in range(start + 1, len(lines)):
        if place := _AT.fullmatch(lines[index]):
            # The closure that a test's attribute makes has the place of the test's name.
            is_made_up = frames and _CLOSURE.findall(function or "") == [frames[-1].function]
            if not is_made_up and not _STANDARD_LIBRARY.match(place["path"]):
                frames.append(_frame(place, function))
        elif named := _FUNCTION.fullmatch(lines[index]):
            function = named[1].replace("::", ".")
        else:
            return frames, index
    return frames, len(lines)


def _from(place: Frame, backtrace: list[Frame]) -> list[Frame]:
    """The panic's own place comes first, so that a backtrace does not change its signature.

    Frames before it are those of functions that blame their caller.
    """
    for index, frame in enumerate(backtrace):
        paths = sorted((frame.path.removeprefix("./"), place.path), key=len)
        if frame.line == place.line and paths[1].endswith(paths[0]):
            return [place, *backtrace[index + 1 :]]
    return [place, *backtrace]


def _frame(place: re.Match[str], function: str | None = None) -> Frame:
    return Frame(place["path"], int(place["line"]), function)
