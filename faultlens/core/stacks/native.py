"""Failures of native code: assertions of C and C++, sanitizers' reports, and deaths by a signal."""

import re
from collections.abc import Iterable, Iterator

from faultlens.core.stacks.draft import NUMBER, ExceptionDraft, FoundTrace
from faultlens.core.stacks.models import Frame

DIED = "ProcessDied"
# As the C library, Python's faulthandler, the shell and CTest word them.
_SIGNALS = {
    "SIGSEGV": ("segmentation fault", "segfault"),
    "SIGABRT": ("aborted", "subprocess aborted", "child aborted"),
    "SIGFPE": ("arithmetic error", "floating point exception", "numerical"),
    "SIGILL": ("illegal instruction", "illegal"),
    "SIGBUS": ("bus error",),
    "SIGKILL": ("killed", "subprocess killed"),
}  # fmt: skip
_PLACE = rf"(?P<path>[^\s:][^:]*?\.\w+)(?::|\()(?P<line>{NUMBER})\)?(?::{NUMBER})?"
_ASSERTIONS = tuple(
    map(
        re.compile,
        (
            # glibc, macOS and musl.
            rf"(?:[^:]+: )?{_PLACE}: .*: (?P<text>Assertion [`'].*' failed)\.",
            rf"(?P<text>Assertion failed: .*), function .*, "
            rf"file (?P<path>.+), line (?P<line>{NUMBER})\.",
            rf"(?P<text>Assertion failed: .*) \((?P<path>[^:]+): \w+: (?P<line>{NUMBER})\)",
            # doctest, Boost.Test and Unity.
            rf"{_PLACE}: (?:FATAL )?ERROR: (?P<text>\w+\(.*)",
            rf'{_PLACE}: (?:fatal )?error: (?P<text>in ".*)',
            rf"{_PLACE}:\w+:FAIL:? ?(?P<text>.*)",
        ),
    )
)  # fmt: skip
_HAS_ASSERTION = re.compile(r'Assertion |ERROR: |: in "|FAIL|Failure$')
# GoogleTest and Catch2 say what failed on the lines that follow.
_HEADING = re.compile(rf"{_PLACE}: (?:Failure|FAILED:)")
_BLOCK_END = re.compile(rf"$|\[ [ A-Z]{{8}} \]|{_PLACE}: ")
_SANITIZER = re.compile(r"(?:==\d+==)?(?:ERROR|WARNING): (\w+Sanitizer): (.+?)(?: on .*| \(pid.*)?")
_SANITIZER_FRAME = re.compile(
    rf"\s++#\d+ (?:0x\w+ in )?(?P<function>.+?) (?=\S+:\d){_PLACE}(?: .*)?"
)
_FATAL_PYTHON = re.compile(r"Fatal Python error: (.+)")
_PYTHON_FRAME = re.compile(rf'  File "(.+)", line ({NUMBER}) in (\S+)')
_CALLS = re.compile(r"\(.*|<[^<>]*>|::h[0-9a-f]{16}$")
_REACH = 200


def signal_named(words: str) -> str | None:
    """The signal that a tool's words for a death stand for, such as SIGSEGV for `SegFault`."""
    said = words.lower().replace("-", " ")
    return next((name for name, known in _SIGNALS.items() if said in known), None)


def death(signal: str | None, frames: Iterable[Frame] = ()) -> ExceptionDraft:
    meaning = f" ({_SIGNALS[signal][0]})" if signal in _SIGNALS else ""
    how = f"of {signal}{meaning}" if signal else "in this test"
    return ExceptionDraft(DIED, f"the test process died {how}", list(frames))


def function_name(symbol: str) -> str:
    """A demangled symbol in the form of other frames: `Cart.total` for `Cart::total(int)`."""
    name = symbol.replace("(anonymous namespace)::", "")
    while (shorter := _CALLS.sub("", name)) != name:
        name = shorter
    return name.rpartition(" ")[2].replace("::", ".").strip(".")


def find(lines: list[str]) -> Iterator[FoundTrace]:
    for index, line in enumerate(lines):
        if _HAS_ASSERTION.search(line) and (found := _assertion(lines, index)):
            yield found
        elif "Sanitizer: " in line and (match := _SANITIZER.fullmatch(line)):
            frames, end = _sanitizer_frames(lines, index)
            yield FoundTrace(index, end, ExceptionDraft(match[1], match[2], frames), "native")
        elif match := _FATAL_PYTHON.search(line):
            frames, end = _python_frames(lines, index)
            signal = signal_named(match[1])
            draft = death(signal, frames) if signal else ExceptionDraft(DIED, match[1], frames)
            yield FoundTrace(index, end, draft, "python")


def _assertion(lines: list[str], start: int) -> FoundTrace | None:
    line, end = lines[start].strip()[:2000], start + 1
    if match := _HEADING.fullmatch(line):
        while end < min(len(lines), start + _REACH) and not _BLOCK_END.match(lines[end]):
            end += 1
        text = "\n".join(line.strip() for line in lines[start + 1 : end])
    elif match := next(filter(None, (form.fullmatch(line) for form in _ASSERTIONS)), None):
        text = match["text"]
    else:
        return None
    frame = Frame(match["path"], int(match["line"]))
    return FoundTrace(start, end, ExceptionDraft("AssertionFailure", text, [frame]), "native")


def _sanitizer_frames(lines: list[str], start: int) -> tuple[list[Frame], int]:
    """Those of the first stack, which is that of the bad access."""
    frames, end = [], start + 1
    for index in range(end, min(len(lines), start + _REACH)):
        if lines[index].lstrip().startswith("#"):
            end = index + 1
            if match := _SANITIZER_FRAME.fullmatch(lines[index][:2000]):
                function = function_name(match["function"])
                frames.append(Frame(match["path"], int(match["line"]), function))
        elif end > start + 1:
            break
    return frames, end


def _python_frames(lines: list[str], start: int) -> tuple[list[Frame], int]:
    """Those of the thread that crashed, which `faulthandler` may list after others."""
    after = range(start + 1, min(len(lines), start + 10 * _REACH))
    starts = (n for n in after if lines[n].startswith(("Current thread 0x", "Stack (most")))
    frames, end = [], next(starts, start) + 1
    while end < len(lines) and (lines[end] == "  Garbage-collecting" or "  File " in lines[end]):
        if match := _PYTHON_FRAME.fullmatch(lines[end]):
            frames.append(Frame(match[1], int(match[2]), match[3]))
        end += 1
    return frames, end
