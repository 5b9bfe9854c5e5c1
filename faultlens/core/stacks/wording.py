"""The wording of an error's message, apart from the values that differ each time it is raised."""

import re

_QUOTED = re.compile(r"""(?<!\w)b?(['"])(?P<text>.*?)(?:\1(?!\w)|$)""")
# These quote names from the code, and another name is another fault.
_OF_CODE = re.compile(
    r"^(Key|Attribute|Name|Unbound|Import|Module|Type|Reference|Null|Syntax|Compilation|Check"
    r"|Fixture|NoSuch|Argument|Template)"
    r"|\b(?i:argument|attribute|class|column|constraint|field|function|method|module|parameter"
    r"|property|relation|setting|table|variable)\b"
)
_NAME = re.compile(r"[\w$.:/<>()\[\], -]*")
_SENTENCE = re.compile(r".* [a-z].*")
_TOKEN = re.compile(r"[\w.+-]+@[\w-]+\.[\w.-]*\w|[\w-]{12,}")
_SYLLABLE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def without_values(type_: str, message: str) -> str:
    """Masks addresses, generated ids, and quotes that are neither a name nor another message."""
    message = _TOKEN.sub(lambda token: "_" if _is_generated(token[0]) else token[0], message)
    around = _QUOTED.sub("", message)
    has_names = _OF_CODE.search(f"{type_} {around}") or not any(map(str.isalpha, around))

    def masked(quote: re.Match[str]) -> str:
        is_assigned = message.endswith("=", 0, quote.start())
        is_name = has_names and not is_assigned and _NAME.fullmatch(quote["text"])
        return quote[0] if is_name or _SENTENCE.fullmatch(quote["text"]) else "'_'"

    return _QUOTED.sub(masked, message)


def _is_generated(token: str) -> bool:
    """Random letters change case far more often than the words of a name do."""
    syllables = _SYLLABLE.findall(token)
    is_mixed = not token.islower() and not token.isupper()
    return "@" in token or (is_mixed and 4 < len(syllables) > len("".join(syllables)) / 3)
