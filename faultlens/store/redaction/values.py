"""Whether the value under a sensitive name is a secret, and which part of it."""

import re
from collections.abc import Iterator

from faultlens.store.redaction.names import Sense, repeats_name
from faultlens.store.redaction.rule import TextRange

SCHEME = r"(?i:bearer|basic|token|digest|negotiate|ntlm|api-?key|bot) +"

_STAND_IN = re.compile(
    r"""
      (?i:none|null|nil|undefined|true|false|on|off|yes|no|(?:en|dis)abled|bearer|basic)
    | (?i:\[?(?:filtered|redacted|masked|hidden)\]?) | [xX]{3,} | \W*
    | \$\d{1,3} | \$[A-Z_]+ | \$[a-z_]+ | \$?\{\{?[^"':]*\}? | \$\(.*
    | %(?:\(\w+\))?[srvq] | <[^>]*>?
    | [~.]*(?:/[a-z_.][a-z0-9_.-]*+){2,}+/?                 # the file that holds the secret
    | \d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)? | v?\d+(?:\.\d+){1,3}(?:-[a-zA-Z.]+\d*)?
    | \d+(?:\.\d+)?(?:[mnµ]?s|m|h)
    """,
    re.VERBOSE,
)
_FOLDER = re.compile(r"/|[A-Za-z]:\\")
_SCHEME = re.compile(SCHEME)
_COOKIE = re.compile(
    # The `=` that ends a long word is the padding of base64.
    r"""(?!\w{20,}+=++(?![^\s;"']))(?P<name>[\w.%$-]++)="""
    r"""(?:\\?"(?=\w))?(?P<value>(?:\[[\w:]*+\]|[^\s;,"'\\\]])*+)(?:\\?"?; ?)?"""
)
_COOKIE_ATTRIBUTES = frozenset({"path", "domain", "expires", "max-age", "samesite"})
_LONGEST_STAND_IN = 256
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_LONG_RUN = re.compile(r"[A-Za-z0-9]{8,}")
_NUMBERED_NAME = re.compile(r"[A-Za-z]{2,}\d{1,5}(?:[A-Z][a-z]{2,})+|[a-z]{3,}\d[a-z]{3,}")
# A test, or a file.
_CODE_PLACE = re.compile(r"^(?:test[_s]|Test[A-Z_])|::|\.[a-z]{1,4}(?::\d+)*$")
# Digests, UUIDs, times and addresses, alone or as part of a longer key, and ids in one case.
_IDENTIFIER = re.compile(r"[0-9a-f]{12}|\d\d:\d\d|\dT\d\d|0x[0-9a-f]{4}|^[^A-Z]*$|^[^a-z]*$")


def is_secret(name: str, sense: Sense, value: str) -> bool:
    if sense is Sense.LISTED:
        return bool(value.strip())
    if sense is Sense.PERSONAL:
        fewest = 3 if name.lower().endswith(("cvv", "cvc")) else 7
        return sum(map(str.isdigit, value)) >= fewest and not any(map(str.isalpha, value))
    if is_stand_in(value) or (name.upper().endswith("PWD") and _FOLDER.match(value)):
        return False
    if sense is Sense.DOUBTFUL:
        return looks_secret(value[scheme_length(value) :])
    if sense is Sense.POSSIBLE:
        return looks_generated(value[scheme_length(value) :])
    if sense is Sense.UNLIKELY:
        return looks_random(value) and not _IDENTIFIER.search(value)
    return not repeats_name(value, name)


def is_literal(value: str) -> bool:
    return not is_stand_in(value)


def is_stand_in(value: str) -> bool:
    """A template, a mask, a keyword, or a harmless fact such as a date or a version."""
    value = value[scheme_length(value) :]
    return len(value) < _LONGEST_STAND_IN and bool(_STAND_IN.fullmatch(value))


def looks_secret(value: str) -> bool:
    """Not a word, a phrase or a small number."""
    if len(value) < 6 or " " in value:
        return False
    if value.isalpha():
        return len(value) >= 12
    if value.isdigit():
        return len(value) >= 20
    return len(value) >= 10 or any(map(str.isdigit, value))


def looks_generated(value: str) -> bool:
    """Random, or with a long word of letters and digits that is not a name like `OAuth2Client`."""
    if " " in value or _CODE_PLACE.search(value):
        return False
    return looks_random(value) or any(
        not (run.isalpha() or run.isdigit() or _NUMBERED_NAME.fullmatch(run))
        for run in _LONG_RUN.findall(value)
    )


def looks_random(value: str) -> bool:
    """Changes between capitals, small letters and digits more often than words do."""
    if len(value) < 10 or " " in value or _CODE_PLACE.search(value):
        return False
    kinds = sum(any(map(kind, value)) for kind in (str.islower, str.isupper, str.isdigit))
    if kinds < (2 if _LONG_RUN.search(value) else 3):
        return False
    pieces = _PIECE.findall(value)
    has_digit = any(map(str.isdigit, value))
    return sum(map(len, pieces)) < (3.3 if has_digit else 2.8) * len(pieces)


def scheme_length(value: str) -> int:
    """The `Bearer ` before a token stays."""
    scheme = _SCHEME.match(value)
    return scheme.end() if scheme else 0


def cookie_values(name: str, text: str, start: int) -> Iterator[TextRange]:
    """The values of the `a=1; b=2` at `start`, if `name` is that of a cookie header."""
    while "cookie" in name.lower() and (cookie := _COOKIE.match(text, start)):
        if cookie["name"].lower() not in _COOKIE_ATTRIBUTES:
            yield cookie.span("value")
        start = cookie.end()
