"""Finds the tokens of some hundred issuers with the rules of the Kingfisher library.

Loading them takes a moment, so that waits until a text holds a word that looks random.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from faultlens.store.redaction.rule import Rule, TextRange
from faultlens.store.redaction.values import looks_random

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# A digit beside a letter that no digest has, or a digest with a prefix.
_MIXED = r"(?:[0-9][g-zA-Z]|[g-zA-Z][0-9])"
_SIGN = (
    rf"{_MIXED}[A-Za-z0-9]{{12}}|[A-Za-z0-9]{{12}}{_MIXED}"
    r"|[g-zA-Z][a-f0-9]{0,4}[_-]?[a-f0-9]{32}|[a-f0-9]{32}-us"
)
_HAS_SIGN = re.compile(_SIGN)
_WORD = re.compile(r"[\w.:/+=~-]{20,}+", re.ASCII)
_RUN = re.compile(r"[A-Za-z0-9]{14,}+")
_ESCAPE = re.compile(r"(?<=\\)[nrt]|(?<=\x1b\[)[\d;]*m")


def _tokens(text: str) -> Iterator[TextRange]:
    for match in _WORD.finditer(text):
        start = escape.end() if (escape := _ESCAPE.match(text, match.start())) else match.start()
        word = text[start : match.end()]
        if _HAS_SIGN.search(word) and any(map(looks_random, _RUN.findall(word))):
            for secret in _secrets_in(word):
                yield from (
                    (start + m.start(), start + m.end())
                    for m in re.finditer(re.escape(secret), word)
                )


@lru_cache(maxsize=1 << 14)
def _secrets_in(word: str) -> list[str]:
    """The word is scanned alone, so that a commit id is not taken for the key of a nearby name."""
    # Some rules want a space after the token, which the end of a sentence does not give.
    findings = _scanner().scan(f" {word.rstrip('.:')} ")
    return [
        finding.secret
        for finding in findings
        if finding.visible and "generic" not in finding.rule_id
    ]


@cache
def _scanner() -> "Scanner":
    from kingfisher_sdk import Scanner

    return Scanner(base64=False)


CATALOG_RULE = Rule("token", f"(?-i:{_SIGN})", _tokens)
