"""A case as Markdown, in which no text of the user's is read as markup."""

import re
from collections.abc import Callable
from functools import cache, partial

from faultlens.cases.models import Case
from faultlens.cases.report.rendering import render

_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|~&#@$!]|(?<=:)/|(?<=www)\.")


Filters = dict[str, Callable[..., str]]


def markdown(case: Case, filters: Filters | None = None) -> str:
    return render("report.md.j2", filters or _filters(literal), case)


def forge_filters() -> Filters:
    """A forge finds mentions after it has undone escapes, so a word joiner breaks them up."""
    return _filters(_without_mentions)


def _without_mentions(text: object) -> str:
    return literal(re.sub(r"[@#!](?=\w)", "\\g<0>\u2060", str(text)))


@cache
def _filters(escape: Callable[[object], str]) -> Filters:
    """The same functions each time, so that the compiled templates are kept."""
    return {"md": escape, "mdprose": partial(_prose, escape), "code": _code, "fenced": fenced}


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that nothing in the text can close."""
    fence = "`" * max(3, 1 + _longest_ticks(text))
    return f"{fence}{language}\n{text.removesuffix(chr(10))}\n{fence}"


def literal(text: object) -> str:
    """On one line, with every character that Markdown would act on escaped."""
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", " ".join(str(text).split()))


def _prose(escape: Callable[[object], str], text: str) -> str:
    parts = re.split(r"`([^`\n]+)`", text)
    # Spaces are kept apart from the parts, whose own white space is folded.
    return "".join(
        _code(part)
        if index % 2
        else re.sub(r"\S.*\S|\S", lambda found: escape(found[0]), part, flags=re.DOTALL)
        for index, part in enumerate(parts)
    )


def _code(text: object) -> str:
    """Inline code. In a table a bar would end the cell even here, so tables use plain text."""
    line = " ".join(str(text).split())
    ticks = "`" * (1 + _longest_ticks(line))
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall(r"`+", text)), default=0)
