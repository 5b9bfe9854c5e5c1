"""Python traces: exceptions in either notation, joined into chains and groups."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from faultlens.core.stacks import python_doctest, python_native, python_pytest
from faultlens.core.stacks.draft import ExceptionDraft, FoundTrace, outermost
from faultlens.core.stacks.headline import guess_headline, read_headline
from faultlens.core.stacks.models import Relation

_LINKS: dict[str, Relation] = {
    "The above exception was the direct cause of the following exception:": "cause",
    "During handling of the above exception, another exception occurred:": "context",
}
_GROUP_HEADER = f"+ Exception Group {python_native.HEADER}"
_FIRST_MEMBER = re.compile(r"\+-\+-{16} 1 -")
# Python itself prints ten levels of groups.
_DEEPEST_GROUP = 20
_LONGEST_MESSAGE = 500


def find(lines: list[str]) -> list[FoundTrace]:
    notations = (_groups, python_doctest.find, python_pytest.find, python_native.find)
    return _chains(lines, outermost(part for notation in notations for part in notation(lines)))


def _chains(lines: list[str], parts: list[FoundTrace]) -> list[FoundTrace]:
    """Python prints a chain from its first cause to the exception that surfaced."""
    chains: list[FoundTrace] = []
    position = 0
    last = FoundTrace(len(lines), len(lines), ExceptionDraft(incomplete=True), "python")
    for part in (*parts, last):
        for index in range(position, part.start):
            if relation := _relation(lines[index]):
                cause = _cause(lines, index, chains)
                below = _beside(lines, index, 1)
                effect = part if part.start <= below else _never_raised(lines, below)
                if cause:
                    effect.draft.related.insert(0, (relation, cause.draft))
                    effect.start = cause.start
                if effect is not part:
                    chains.append(effect)
        if part is not last or part.draft.related:
            chains.append(part)
        position = part.end
    return chains


def _relation(line: str) -> Relation | None:
    if line.endswith(":"):
        return next((how for sentence, how in _LINKS.items() if line.endswith(sentence)), None)
    return None


def _beside(lines: list[str], sentence: int, step: int) -> int:
    """A blank line parts a chain's sentence from the exceptions around it. loguru leaves two."""
    index = sentence + 2 * step
    return index + step if 0 <= index < len(lines) and not lines[index] else index


def _cause(lines: list[str], sentence: int, chains: list[FoundTrace]) -> FoundTrace | None:
    """Takes the exception above a chain's sentence out of `chains`, if it is there."""
    above = _beside(lines, sentence, -1)
    if above >= (chains[-1].end if chains else 0) and guess_headline(lines[above]):
        return _never_raised(lines, above)
    if not chains or sentence - chains[-1].end > _LONGEST_MESSAGE:
        return None
    cause = chains.pop()
    # Here, unlike at the end of a trace, it is plain where a message of several lines ends.
    if cause.draft.message:
        cause.draft.message = "\n".join([cause.draft.message, *lines[cause.end : above + 1]])
    return cause


def _never_raised(lines: list[str], index: int) -> FoundTrace:
    """An exception that has no traceback is printed as its headline alone."""
    draft = guess_headline(lines[index]) if index < len(lines) else None
    return FoundTrace(index, index + 1, draft or ExceptionDraft(incomplete=True), "python")


def _groups(lines: list[str]) -> Iterator[FoundTrace]:
    end = 0
    for start, line in enumerate(lines[:-1]):
        if start >= end and line.endswith(_GROUP_HEADER):
            # From the second line, as a JUnit report has lost the indent of the first.
            margin = lines[start + 1].partition('File "')[0].rfind("|")
            end = start + 1
            while end < len(lines) and lines[end][margin:].lstrip().startswith(("|", "+-")):
                end += 1
            box = [f"| {python_native.HEADER}", *(row[margin:] for row in lines[start + 1 : end])]
            if margin >= 0 and (draft := _boxed(box, 0)):
                yield FoundTrace(start, end, draft, "python")


def _boxed(box: list[str], depth: int) -> ExceptionDraft | None:
    """Read one chain drawn behind a `|`. The members of its groups are boxes further right."""
    own: list[str] = []
    members: list[tuple[int, list[str]]] = []
    for line in box:
        if line.startswith("|"):
            own.append(line[2:])
        elif _FIRST_MEMBER.match(line) or line.startswith("  +--"):
            members.append((len(own), []))
        elif members:
            members[-1][1].append(line[2:])
    parts = outermost(python_native.find(own))
    if own and not (parts and parts[0].start == 0) and (bare := read_headline(own[0])):
        parts.insert(0, FoundTrace(0, 1, bare, "python"))
    starts = [part.start for part in parts]
    for position, member in members if depth < _DEEPEST_GROUP else ():
        if (above := bisect_left(starts, position)) and (draft := _boxed(member, depth + 1)):
            parts[above - 1].draft.related.append(("member", draft))
    chains = _chains(own, parts)
    return chains[0].draft if chains else None
