"""What a redaction rule is."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

TextRange = tuple[int, int]

# A word also starts after a colour code, an escaped line break or a percent escape.
WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)|(?<=%[0-9A-F]{2}))"


@dataclass(frozen=True)
class Rule:
    name: str
    # Matches, ignoring case, every text in which `find` would find something, also when that text
    # is a string in JSON. Arrow runs it over whole columns, so it must be in RE2's syntax.
    # None if there is no such pattern.
    hint: str | None
    find: Callable[[str], Iterable[TextRange]]
    # False for personal data, which is no reason to withhold source code.
    is_credential: bool = True


def matching(
    pattern: str, accept: Callable[[str], object] = bool
) -> Callable[[str], Iterator[TextRange]]:
    """Finds the pattern's last group that matched, where `accept` agrees."""
    compiled = re.compile(pattern)

    def find(text: str) -> Iterator[TextRange]:
        for match in compiled.finditer(text):
            if match.lastindex and accept(match[match.lastindex]):
                yield match.span(match.lastindex)

    return find
