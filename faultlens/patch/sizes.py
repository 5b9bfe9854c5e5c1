"""How large a change is: the tokens that it replaces, adds or removes."""

import re
from difflib import SequenceMatcher

from faultlens.code.roles import is_test_path

_TOKEN = re.compile(r"\bis not\b|\bnot in\b|\w+|[-+*/%<>=!&|?]+|\S")
# Matching takes quadratic time, and past this the exact figure decides nothing.
_MAX_TOKENS = 2000


def size_of_edit(before: str, after: str) -> int:
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    if (longest := max(len(old), len(new))) > _MAX_TOKENS:
        return longest
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return sum(max(b - a, d - c) for tag, a, b, c, d in steps if tag != "equal")


def size_of_diff(diff: str) -> int:
    """Of one that git wrote. Tests that it adds do not count."""
    size = 0
    for file in re.split(r"^diff --git ", diff, flags=re.MULTILINE):
        header, *hunks = re.split(r"^@@.*\n", file, flags=re.MULTILINE)
        path = header.partition("\n")[0].rpartition(" b/")[2]
        for hunk in () if is_test_path(path) else hunks:
            old, new = ("\n".join(re.findall(rf"(?m)^[{sign}](.*)", hunk)) for sign in "-+")
            size += size_of_edit(old, new)
    return size
