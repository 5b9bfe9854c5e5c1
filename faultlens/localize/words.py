"""Names, cut into the words that they are made of."""

import re
from functools import lru_cache

_IDENTIFIER = re.compile(r"[^\W\d]\w*")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_EMPTY = frozenset(
    {"test", "py", "init", "self", "the", "a", "an", "is", "of", "to", "with", "should"}
)


def identifiers(text: str) -> set[str]:
    return set(_IDENTIFIER.findall(text))


@lru_cache(maxsize=1 << 16)
def words(name: str) -> frozenset[str]:
    """`parseHTTPHeaders` and `test_parse_http_header` have the same words."""
    found = (word.lower() for word in _WORD.findall(name))
    return frozenset(word.removesuffix("s") if len(word) > 3 else word for word in found) - _EMPTY
