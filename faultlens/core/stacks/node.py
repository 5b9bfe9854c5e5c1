"""Stack traces of V8, as Node, Jest, Mocha, Vitest and node:test print them."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

from faultlens.core.stacks import listing
from faultlens.core.stacks.draft import NUMBER, ExceptionDraft, FoundTrace
from faultlens.core.stacks.headline import guess_headline, read_headline
from faultlens.core.stacks.models import Frame, Relation

_VITEST = "\N{HEAVY RIGHT-POINTING ANGLE QUOTATION MARK ORNAMENT} "
_PLACE = re.compile(rf"(?P<path>.*[./:\\>][^:]*+|node:\w+):(?P<line>{NUMBER}):(?P<column>{NUMBER})")
_NO_PLACE = re.compile(r"<anonymous>|native|index \d+")
_WEBPACK = re.compile(r"webpack(?:-internal)?://[^/]*/(?:\([\w-]+\)/)?(?:\./)?([^?]*)")
_CAUSE = re.compile(r"(?:\[?cause\]?|Caused by): (.*)")
_CONSOLE = re.compile(r"console\.[a-z]+")
_BRACKETED = re.compile(r"\[(.*?)(?:\](?: \{|,)?)?")
_SYNTAX_PLACE = re.compile(rf"(\S.*):({NUMBER})")
_TEST_WRAPPER = "[ERR_TEST_FAILURE]"
_LONGEST_FRAME = 2000
_TAP_ENTRY = re.compile(r" *+(error|name|stack): (?:'(.*)'|\"(.*)\"|`(.*)`|\|-?)")


def find(lines: list[str]) -> Iterator[FoundTrace]:
    for trace in listing.find(
        _with_jest_causes(lines), listing.Notation("node", _frame, _headline)
    ):
        if _TEST_WRAPPER in lines[trace.start] and trace.draft.related:
            # node:test wraps what the test threw.
            trace.draft = trace.draft.related[0][1]
        # Node names the file that does not parse above its source and a caret, in no frame.
        above = lines[trace.start - 4].lstrip() if trace.start >= 4 else ""
        if trace.draft.type == "SyntaxError" and (place := _SYNTAX_PLACE.fullmatch(above)):
            trace.draft.frames.insert(0, Frame(_path(place[1]), int(place[2])))
        yield trace
    yield from _tap(lines)


def _with_jest_causes(lines: list[str]) -> list[str]:
    """Jest announces a cause on a line of its own."""
    lines = lines.copy()
    for index, line in enumerate(lines[:-1]):
        if line.endswith("Cause:") and line.lstrip() == "Cause:":
            lines[index : index + 2] = "", f"{line[:-6]}Caused by: {lines[index + 1].lstrip()}"
    return lines


def _headline(text: str) -> tuple[Relation, ExceptionDraft] | None:
    if text == "● Console" or _CONSOLE.fullmatch(text):
        # Jest prints a frame under whatever a test logged.
        return "raised", ExceptionDraft()
    if text.startswith("● "):
        # Jest's heading. It leaves out the name of a plain `Error`.
        return "raised", ExceptionDraft("Error")
    cause = _CAUSE.match(text)
    text = cause[1] if cause else text.removeprefix("Uncaught ")
    # An error without frames stands in brackets.
    if bracketed := _BRACKETED.fullmatch(text):
        text = bracketed[1]
    if cause:
        draft = read_headline(text) if text[:1].isupper() else None
        return ("cause", draft) if draft else None
    draft = guess_headline(text)
    return ("raised", draft) if draft else None


def _frame(text: str) -> Frame | None:
    if len(text) > _LONGEST_FRAME:
        return None
    if text.startswith("at "):
        return _call(text[3:].removesuffix(" {").removesuffix(","))
    if text.startswith(_VITEST):
        function, _, place = text.removeprefix(_VITEST).rpartition(" ")
        return _located(place, function)
    return None


def _call(text: str) -> Frame | None:
    text = text.removeprefix("async ")
    if not text.endswith(")"):
        return _located(text, "")
    function, _, place = text[:-1].partition(" (")
    if place.startswith("eval at "):
        place = place.rpartition(", ")[2]
    if _NO_PLACE.fullmatch(place):
        return Frame("<anonymous>", None, function)
    return _located(place, function)


def _located(place: str, function: str) -> Frame | None:
    match = _PLACE.fullmatch(place)
    # A time of day has the same form.
    if not match or not any(map(str.isalpha, match["path"][-12:].replace("T", ""))):
        return None
    name = function.removeprefix("new ").partition(" [as ")[0]
    # An anonymous function is better named by the symbol it stands in.
    named = name if name and not name.endswith("<anonymous>") else None
    return Frame(_path(match["path"]), int(match["line"]), named, column=int(match["column"]))


def _path(url: str) -> str:
    if bundled := _WEBPACK.match(url):
        return bundled[1]
    if url.startswith("file://"):
        return re.sub(r"^/(?=[A-Za-z]:)", "", unquote(url[7:].partition("?")[0]))
    return url


def _tap(lines: list[str]) -> Iterator[FoundTrace]:
    """What node:test prints when its output is not a terminal: YAML under each `not ok`."""
    start: int | None = None
    entries: dict[str, list[str]] = {}
    entry, margin = [""], ""
    for index, line in enumerate(lines):
        text = line.lstrip()
        if text.startswith("not ok "):
            start, entries, margin = index, {}, " " * (len(line) - len(text) + 4)
        elif start is None:
            continue
        elif line.startswith(margin) or not line:
            entry.append(line.removeprefix(margin))
        elif match := _TAP_ENTRY.fullmatch(line):
            entry = entries[match[1]] = [value for value in match.groups()[1:] if value]
        elif text == "...":
            calls = [call for call in entries.get("stack", ()) if len(call) <= _LONGEST_FRAME]
            if frames := list(filter(None, map(_call, calls))):
                message = "\n".join(entries.get("error", ())).rstrip()
                name = "".join(entries.get("name", ())) or "Error"
                draft = ExceptionDraft(name, message or None, frames)
                yield FoundTrace(start, index + 1, draft, "node")
            start = None
        else:
            entry = []
