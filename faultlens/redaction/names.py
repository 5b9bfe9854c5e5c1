"""What the name of a field, a variable or a flag says about its value."""

import re
from enum import Enum, auto
from functools import lru_cache


class Sense(Enum):
    # The user named it: any value goes.
    LISTED = auto()
    SECRET = auto()
    # Often a secret, but parsers have tokens too: the value must look like one.
    DOUBTFUL = auto()
    # The value goes if it is a number.
    PERSONAL = auto()


# A name is judged by its last words: `db_password` is a password, `password_length` is not.
_ENDINGS = {
    Sense.SECRET: (
        r"(?:password|passwd|passphrase|passcode|secret|authorization|apikey)(?: \d| hash)?"
        r"|password confirm(?:ation)?|secret key base|(?:^| )(?:pwd|cookies?)|(?<=\w) pass"
        r"|(?:^| )(?:api|access|secret|private|signing|encryption|master|license|account|auth|app"
        r"|subscription) ?key"
        r"|(?:access|refresh|auth|api|bearer|session|security|private|[cx]srf|github|\bid) ?token"
    ),
    Sense.DOUBTFUL: (
        r"token|secrets|passwords|credentials?|sess(?:ion)? ?id"
        r"|(?:^| )(?:auth|jwt|sid|sig|session|(?:amz|goog|hub) signature)"
    ),
    Sense.PERSONAL: r"(?:^| )(?:(?:phone|telephone|mobile|card)(?: ?number)?|tel|cv[vc]|ssn)",
}
# One of these ends every name above. It is what a text is searched for.
_LAST_WORDS = (
    r"pass(?:word|wd|phrase|code)?s?(?:[_-]?(?:\d|hash|confirm|confirmation))?|pwd"
    r"|secrets?(?:[_-]?(?:\d|hash))?|token|key(?:[_-]?base)?|auth(?:orization)?|credentials?"
    r"|cookies?|sess(?:ion)?(?:[_.-]?id)?|sid|sig(?:nature)?|jwt"
    r"|(?:phone|mobile|card)(?:[_.-]?number)?|tel|cv[vc]|ssn"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+|\d+")


class Names:
    def __init__(self, listed: list[str]) -> None:
        spelt = [r"[\W_]?".join(words) for name in listed if (words := _words(name))]
        self.last_words = "|".join([_LAST_WORDS, *spelt])
        endings = {Sense.LISTED: f"(?:^| )(?:{'|'.join(spelt)})"} if spelt else {}
        self._endings = {
            sense: re.compile(f"(?:{ending})$") for sense, ending in (endings | _ENDINGS).items()
        }
        self.sense = lru_cache(maxsize=1 << 14)(self._sense)

    def _sense(self, name: str) -> Sense | None:
        words = " ".join(_words(name[-200:]))
        return next((sense for sense, end in self._endings.items() if end.search(words)), None)


def repeats_name(value: str, name: str) -> bool:
    """As in `ACCESS_TOKEN = "access_token"`."""
    words = _words(value) if len(value) <= len(name) else []
    return bool(words) and set(words) <= set(_words(name))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]
