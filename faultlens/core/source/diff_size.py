"""How large a change is: the tokens that it replaces, adds or removes."""

import re
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from faultlens.core.source.roles import is_test_path

_TOKEN = re.compile(r"\bis not\b|\bnot in\b|\w+|[-+*/%<>=!&|?]+|\S")
# Matching takes quadratic time, and past this the exact figure decides nothing.
_MAX_TOKENS = 2000


class Hunk(NamedTuple):
    path: str
    # The first that changes, in the old file.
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


def hunks_of(diff: str) -> Iterator[Hunk]:
    """Of one that git wrote. Tests that it adds do not count."""
    for file in re.split(r"^diff --git ", diff, flags=re.MULTILINE):
        header, *rest = re.split(r"^@@ -(\d+).*\n", file, flags=re.MULTILINE)
        path = header.partition("\n")[0].rpartition(" b/")[2]
        for start, body in () if is_test_path(path) else zip(rest[::2], rest[1::2], strict=True):
            old, new = ("\n".join(re.findall(rf"(?m)^[{sign}](.*)", body)) for sign in "-+")
            signs = "".join(line[:1] or " " for line in body.split("\n")).replace("\\", "")
            runs = re.finditer(r"[-+]+", signs)
            starts = [int(start) + len(signs[: run.start()].replace("+", "")) for run in runs]
            yield Hunk(path, starts[0] if starts else int(start), old, new, starts)
