"""Cuts code and prose into the same terms, so that a sentence can find an identifier."""

import re
from functools import cache, lru_cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

_TOKEN = re.compile(r"\w+")
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_LONGEST = 64
# Words of English and of programming languages that say nothing of a subject.
_EMPTY = re.compile(
    "an|and|are|as|at|be|been|but|by|can|could|def|did|do|does|else|for|from|had|has|have|how|if"
    "|in|into|is|it|its|me|my|no|not|of|on|or|return|self|should|so|such|than|that|the|their|then"
    "|there|these|they|this|to|was|we|were|what|when|which|will|with|would|you"
    # A longer number may be an error code.
    r"|.|\d\d"
)


def terms(text: str) -> str:
    """Separated by spaces. `parseHTTPHeaders` gives `parsehttphead pars http header`."""
    return " ".join(filter(None, map(_terms_of, _TOKEN.findall(text))))


def key_of(spelling: str) -> str:
    """A name in one spelling: `--new-checkout`, `NEW_CHECKOUT` and `new.checkout` are one key."""
    return re.sub(r"[\W_]+", "", spelling).lower()


@lru_cache(maxsize=1 << 17)
def _terms_of(token: str) -> str:
    if len(token) > _LONGEST:
        return ""
    parts = [part.lower() for part in _PART.findall(token)]
    whole = ["".join(parts)] if len(parts) > 1 else []
    telling = (part for part in parts if not _EMPTY.fullmatch(part))
    return " ".join(_stemmer().analyze(" ".join([*whole, *telling])))


@cache
def _stemmer() -> TextAnalyzer:
    return TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stemmer("english")).build()
