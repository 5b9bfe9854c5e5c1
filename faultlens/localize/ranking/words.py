"""Names, cut into the words that they are made of."""

import re
from functools import lru_cache

_IDENTIFIER = re.compile(r"[^\W\d]\w*")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_CONSTRUCTORS = frozenset({"__init__", "__new__", "constructor"})
_EMPTY = frozenset(
    {"test", "py", "init", "self", "the", "a", "an", "is", "of", "to", "with", "should"}
)


def identifiers(text: str) -> set[str]:
    return set(_IDENTIFIER.findall(text))


def called_as(symbol: str) -> str:
    """The name that a caller writes: `Cart` for `Cart.__init__`, `total` for `Cart.total`."""
    *owners, name = symbol.split(".")
    return owners[-1] if owners and name in _CONSTRUCTORS else name


@lru_cache(maxsize=1 << 16)
def words(name: str) -> frozenset[str]:
    """The words of a name: the same for `parseHTTPHeaders` and `test_parse_http_header`."""
    found = (word.lower() for word in _WORD.findall(name))
    return frozenset(word.removesuffix("s") if len(word) > 3 else word for word in found) - _EMPTY
