"""How large a change is: the tokens that it replaces, adds or removes."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from faultlens.core.git.patches import parse_patch, path_of
from faultlens.core.source.roles import is_test_path

_TOKEN = re.compile(r"\bis not\b|\bnot in\b|\w+|[-+*/%<>=!&|?]+|\S")
# Matching takes quadratic time, and past this the exact figure decides nothing.
_MAX_TOKENS = 2000


class HunkText(NamedTuple):
    """The lines that one hunk of a patch removes and adds."""

    path: str
    # The first line that changes, in the old file.
    line: int
    old: str
    new: str
    # Where each run of changed lines begins, in the old file.
    starts: list[int]


def size_of_edit(before: str, after: str) -> int:
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    if (longest := max(len(old), len(new))) > _MAX_TOKENS:
        return longest
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return sum(max(b - a, d - c) for tag, a, b, c, d in steps if tag != "equal")


def size_of_diff(diff: str) -> int:
    return sum(size_of_edit(hunk.old, hunk.new) for hunk in hunks_of(diff))


def tokens(code: str) -> Counter[str]:
    return Counter(_TOKEN.findall(code))


def hunks_of(diff: str) -> Iterator[HunkText]:
    """The hunks of a patch, without those in test files."""
    for file in parse_patch(diff):
        path = path_of(file)
        for hunk in () if is_test_path(path) else file:
            old, new = (
                "\n".join(line.value.removesuffix("\n") for line in hunk if line.line_type == sign)
                for sign in "-+"
            )
            signs = "".join(line.line_type for line in hunk).replace("\\", "")
            before = (signs[: run.start()] for run in re.finditer(r"[-+]+", signs))
            starts = [hunk.source_start + len(lines.replace("+", "")) for lines in before]
            yield HunkText(path, starts[0] if starts else hunk.source_start, old, new, starts)
