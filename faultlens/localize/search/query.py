"""What a text asks for: its terms, and the names, paths, frames and quotes that it spells out."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from faultlens.localize.index.cleaning import without_placeholders
from faultlens.localize.index.terms import key_of, terms
from faultlens.store.redaction.redactor import Redactor

# The first line of an issue or a message says most of what it is about.
_TITLE_WEIGHT = 3
# A name that is written as any word would be may be just that word.
_PLAIN_WORD = 0.3
_LONGEST = 50_000

_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_NAME = re.compile(r"(?<!\w)[^\W\d]\w*(?:\.[^\W\d]\w*)*\(?")
_CODE = re.compile(r"^```.*?^```|`[^`\n]+`|^(?:>>>|In \[\d+\]:|    |\t)[^\n]*", re.M | re.DOTALL)
_SPELT_AS_CODE = re.compile(r"[_.(]|.[A-Z]")
_PATH = re.compile(r"(?<![\w./\\@-])([\w./\\@-]*\w\.[A-Za-z]\w*)(?:(?::|#L)(\d{1,9}))?")
_QUOTES = tuple(
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"(?:Error|Exception|Warning|\b(?i:error|warning|panic|fatal)): (.{4,300})$",
        r"(?<![\w-])(--\w[\w-]+)",
        r"(?<!\w)[\"“]([^\"”\n]{4,200})[\"”](?!\w)",
        r"(?<!\w)'([^'\n]{4,200})'(?!\w)",
        r"(?<!`)`([^`\n]{4,200})`",
    )
)
_KEY = re.compile(r"(?<![\w-])(?:--[\w-]+|[A-Z][A-Z\d_]{3,}\b|\w+(?:[._-]\w+)+)")


class Query:
    """A search text, parsed after redaction so that no reason can repeat a secret."""

    def __init__(self, text: str, redactor: Redactor) -> None:
        text = text[:_LONGEST].encode(errors="replace").decode()
        # An issue's template leaves its instructions behind as comments.
        text = _COMMENT.sub("", text).strip() or text
        self.text = without_placeholders(redactor.text(text))
        self._title = self.text.partition("\n")[0]

    @cached_property
    def terms(self) -> dict[str, float]:
        title = set(terms(self._title).split())
        return {
            term: (1 + math.log(times)) * (_TITLE_WEIGHT if term in title else 1)
            for term, times in Counter(terms(self.text).split()).items()
        }

    @cached_property
    def names(self) -> dict[str, float]:
        """Each name that may be a symbol's or a module's, dotted as written, with its weight."""
        code = set(_names(" ".join(_CODE.findall(self.text))))
        title = set(_names(self._title))
        weights: dict[str, float] = {}
        for spelling in _NAME.findall(self.text):
            name = spelling.removesuffix("(")
            is_code = name in code or _SPELT_AS_CODE.search(spelling) or name == self.text
            weight = (1 if is_code else _PLAIN_WORD) * (_TITLE_WEIGHT if name in title else 1)
            weights[name] = max(weight, weights.get(name, 0))
        return weights

    @cached_property
    def paths(self) -> list[tuple[str, int | None]]:
        """What may be a file, with the line if one is given."""
        found = ((path, int(line) if line else None) for path, line in _PATH.findall(self.text))
        return list(dict.fromkeys(found))

    @cached_property
    def keys(self) -> dict[str, str]:
        """What may be a flag, a setting or an error code, each with its spelling."""
        return {key_of(spelling): spelling for spelling in _KEY.findall(self.text)}

    @cached_property
    def quotes(self) -> list[str]:
        """What may be copied from the program: messages, options, and what stands in quotes."""
        found = [quote.strip() for pattern in _QUOTES for quote in pattern.findall(self.text)]
        # A search for a message is just the message.
        found += [self.text] * (self.text == self._title)
        return list(dict.fromkeys(found))


def _names(text: str) -> Iterator[str]:
    return (spelling.removesuffix("(") for spelling in _NAME.findall(text))
