"""Stack traces of the Java virtual machine."""

import re
from collections.abc import Iterator

from faultlens.core.stacks import listing
from faultlens.core.stacks.draft import NUMBER, ExceptionDraft, FoundTrace
from faultlens.core.stacks.headline import guess_headline, read_headline
from faultlens.core.stacks.models import Frame, Relation

_FRAME = re.compile(
    # Before the class may stand its loader and its module, each ending in a slash.
    r"at (?:[\w.@+-]*+/){0,2}(?P<method>[^(]++)(?<! )"
    rf"\((?:(?P<file>[\w$-]++\.\w++)|Native Method|Unknown Source)(?::(?P<line>{NUMBER}))?\)"
)
_HEADLINE = re.compile(r'(?:(Caused by|Wrapped by|Suppressed): |Exception in thread "[^"]*+" )(.*)')
_RELATIONS: dict[str, Relation] = {
    "Caused by": "cause",
    "Wrapped by": "cause",
    "Suppressed": "suppressed",
}
_WRAPPED = "Wrapped by: "


def find(lines: list[str]) -> Iterator[FoundTrace]:
    notation = listing.Notation("java", _frame, _headline)
    for trace in listing.find(lines, notation):
        if usual := _outermost_first(lines[trace.start : trace.end]):
            trace.draft = next(listing.find(usual, notation), trace).draft
        yield trace


def _outermost_first(trace: list[str]) -> list[str] | None:
    """The usual order of a trace that Logback or Log4j printed with its root cause first."""
    margin = trace[0].removesuffix(trace[0].lstrip())
    parts: list[list[str]] = []
    for line in trace:
        if not parts or line.startswith(margin + _WRAPPED):
            parts.append([f"{margin}Caused by: {line.lstrip().removeprefix(_WRAPPED)}"])
        else:
            parts[-1].append(line)
    return [line for part in reversed(parts) for line in part] if len(parts) > 1 else None


def _frame(text: str) -> Frame | None:
    match = _FRAME.match(text)
    if not match:
        return None
    *package, class_name = match["method"].rpartition(".")[0].split(".")
    file = match["file"] or f"{class_name.partition('$')[0]}.java"
    line = int(match["line"]) if match["line"] else None
    return Frame("/".join([*package, file]), line, match["method"])


def _headline(text: str) -> tuple[Relation, ExceptionDraft] | None:
    if match := _HEADLINE.match(text):
        return _RELATIONS.get(match[1], "raised"), read_headline(match[2]) or ExceptionDraft(
            None, match[2]
        )
    draft = guess_headline(text)
    return ("raised", draft) if draft else None
