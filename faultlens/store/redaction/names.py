"""What the name of a field, a variable or a flag says about its value."""

import re
from enum import Enum, auto
from functools import lru_cache


class Sense(Enum):
    # The user named it: any value goes.
    LISTED = auto()
    SECRET = auto()
    # Often a secret, but parsers have tokens too: the value must not be a word or a number.
    DOUBTFUL = auto()
    # As in `STRIPE_KEY`: the value must mix letters and digits.
    POSSIBLE = auto()
    # As in `key`: the value must look random, and not be a digest or an id.
    UNLIKELY = auto()
    # The value goes if it is a number.
    PERSONAL = auto()


# The first of these that ends a name decides.
_ENDINGS = {
    Sense.SECRET: (
        r"(?:password|passwd|passphrase|passcode|secret|authorization|apikey)(?: \d| hash)?"
        r"|password confirm(?:ation)?|secret key base|(?:^| )(?:pwd|cookies?)|(?<=\w) (?:pass|pw)"
        r"|(?:store|key|ssh|db|require|user|admin|root)pass|masterauth"
        r"|(?:^| )(?:api|access|secret|private|signing|encryption|master|license|account|auth|app"
        r"|subscription) ?key"
        r"|(?:access|refresh|auth|api|bearer|session|security|private|[cx]srf|github|\bid) ?token"
    ),
    Sense.DOUBTFUL: (
        r"token|secrets|passwords|credentials?|sess(?:ion)? ?id"
        r"|(?:^| )(?:auth|jwt|sid|sig|session|(?:amz|goog|hub) signature|pass|pw|creds)"
    ),
    Sense.PERSONAL: (
        r"(?:^| )(?:(?:phone|telephone|mobile|card|social security)(?: ?number)?|tel|cv[vc]|ssn)"
    ),
    Sense.POSSIBLE: r"(?<=\w) (?:keys?|salt|pepper)|(?:gh|github|gitlab|azure|devops|ado) pat"
    r"|(?:^| )(?:hmac|psk|bearer)|(?<=\w) tokens",
    Sense.UNLIKELY: r"(?:^| )(?:keys?|tokens|signature|login)",
}
# Keys that look things up, or that are meant to be seen.
_OPEN_KEY = re.compile(
    r"(?:^| )(?:cache|sort|primary|foreign|partition|range|row|object|routing|idempotency|public"
    r"|pub|publishable|host|lookup|group|message|flag|feature|project|issue|run|dedup\w*|unique"
    r"|lock|shard|s 3|redis|index|map|asset|job|task|cached|restore) keys?$"
)
# After a sensitive word, these say which one it is: `DB_PASSWORD_PROD`.
_QUALIFIER = re.compile(
    r"prod(?:uction)?|stag(?:e|ing)|dev(?:elopment)?|qa|uat|ci|live|local|sandbox|old|new|current"
    r"|previous|primary|secondary|backup|admin|ro|rw|value|plain(?:text)?|raw|b|base|hex|v|\d+"
)
# These make it a fact about the secret: `password_length`.
_PROPERTY = re.compile(
    r"ids?|names?|files?|path|dir|ur[il]|endpoint|type|kind|count|len(?:gth)?|size|field|label|ref"
    r"|arn|ttl|at|expir\w+|version|alg(?:orithm)?|encoder|class|prefix|hash|digest|fingerprint"
    r"|sha|commit|error|exception|test|tests|spec|py|go|[jt]s|java|rs"
)
# One of these is in every name above. Texts are searched for them.
_ANYWHERE = r"pass(?:word|wd|phrase|code)?s?|pwd?|secrets?|tokens?|keys?|credentials?"
_AT_THE_END = (
    r"auth(?:orization)?|creds|cookies?|sess(?:ion)?(?:[_.-]?id)?|sid|sig(?:nature)?|jwt|login"
    r"|[_.-]pat|salt|pepper|hmac|psk|bearer"
    r"|(?:phone|mobile|card|security)(?:[_.-]?number)?|tel|cv[vc]|ssn"
)
_WITH_SUFFIX = rf"(?:{_ANYWHERE})(?:(?-i:[A-Z0-9_.-])[\w.-]"
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")
_SENSITIVE_WORD = re.compile(rf"(?:{_ANYWHERE})$")


class Names:
    def __init__(self, listed: list[str]) -> None:
        spelt = [r"[\W_]?".join(words) for name in listed if (words := _words(name))]
        # Matches a sensitive name from its telling word to its end, when case is ignored.
        self.tail = "|".join([_WITH_SUFFIX + "{0,40})?", _AT_THE_END, *spelt])
        # The same for RE2, which counted repetitions slow down.
        self.hint = "|".join([_WITH_SUFFIX + "*)?", _AT_THE_END, *spelt])
        endings = {Sense.LISTED: f"(?:^| )(?:{'|'.join(spelt)})"} if spelt else {}
        self._endings = {
            sense: re.compile(f"(?:{ending})$") for sense, ending in (endings | _ENDINGS).items()
        }
        self.sense = lru_cache(maxsize=1 << 14)(self._sense)

    def _sense(self, name: str) -> Sense | None:
        words = _words(name[-200:])
        if sense := self._by_ending(words):
            return sense
        if is_test_name(name):
            return None
        for end in range(len(words) - 1, 0, -1):
            if _SENSITIVE_WORD.search(words[end - 1]) and (sense := self._by_ending(words[:end])):
                return _followed_by(words[end:], sense, is_variable=name.isupper())
        return None

    def _by_ending(self, words: list[str]) -> Sense | None:
        name = " ".join(words)
        sense = next((sense for sense, end in self._endings.items() if end.search(name)), None)
        return None if sense is Sense.POSSIBLE and _OPEN_KEY.search(name) else sense


def _followed_by(words: list[str], sense: Sense, *, is_variable: bool) -> Sense | None:
    if all(map(_QUALIFIER.fullmatch, words)):
        return sense
    if _PROPERTY.fullmatch(words[-1]) and not (is_variable and words[-1] == "test"):
        return None
    return Sense.POSSIBLE if sense is Sense.SECRET or is_variable else Sense.UNLIKELY


def is_test_name(name: str) -> bool:
    return name.rpartition(".")[2].startswith(("test_", "Test"))


def repeats_name(value: str, name: str) -> bool:
    """As in `ACCESS_TOKEN = "access_token"`."""
    words = _words(value) if len(value) <= len(name) else []
    return bool(words) and set(words) <= set(_words(name))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
