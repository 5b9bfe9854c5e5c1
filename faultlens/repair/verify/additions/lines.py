"""Compares a file of tests or test data by its lines, where Faultlens cannot read its syntax."""

import re

# In most languages, these can keep the lines after them from being checked.
_NEUTRALISES = re.compile(
    r"(?i)\b(return|\w*exit|goto|break|continue|\w*skip\w*|ignored?|disabled?|pending|assume\w*"
    r"|trap|alias|NDEBUG|if\s*\(?\s*(0|false))\b|#\s*(if|define|undef)|/\*(?!.*\*/)|set \+e|=begin"
)


def only_adds_lines(old: bytes, new: bytes) -> bool:
    """Every old line still stands in its order, and no new one plainly switches any off."""
    waiting, added = _lines(old)[::-1], []
    for line in _lines(new):
        if waiting and line == waiting[-1]:
            waiting.pop()
        else:
            added.append(line)
    return not waiting and not any(map(_NEUTRALISES.search, added))


def _lines(content: bytes) -> list[str]:
    # The last row of a list gains a comma when another follows.
    return [line.rstrip().removesuffix(",") for line in content.decode("latin-1").splitlines()]
