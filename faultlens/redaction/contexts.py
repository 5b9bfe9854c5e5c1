"""Rules for values that are known by what stands before them."""

import base64
import re
from collections.abc import Iterator

from faultlens.redaction.names import Names, Sense
from faultlens.redaction.rule import WORD_START, Rule, Span, matching
from faultlens.redaction.values import (
    SCHEME,
    cookie_values,
    is_secret,
    is_stand_in,
    looks_secret,
    scheme_length,
)

_USERINFO = (
    # The password may hold an `@` itself. A long user name with no password is a key.
    r"""://(?:[^\s/?#:"'\[]{0,256}+:(?!\d+[,/?#])([^\s/"']{1,256})|([\w-]{16,256}+))@"""
    r"|:([^\s:@]{1,128}+)@(?:tcp|unix)\("
)
_AUTHORIZATION = rf"(?=[Bb]){WORD_START}[Bb]earer +([\w.~+/-]++=*+)"
_BASIC = r"Basic +([A-Za-z0-9+/]{6,}+=*+)"
_SHORT_FLAG = (
    r"""(?:curl\b[^\n]{0,300}? (?:-u|--user)[ =]?["']?[^\s:]{0,128}+:"""
    r"""|(?:mysql\w{0,8} (?:[^\n]{0,200}? )?-p|(?:sshpass|docker login[^\n]{0,200}?) -p ?)["']?)"""
    r"""([^\s"']++)"""
)

_QUOTE = r"""\\{0,3}["'`]"""
_SEPARATOR = (
    rf"(?:{_QUOTE}\]?)?(?P<separator>"
    r"(?:: ?[\w.\[\]| ]{1,30}? (?==))?[ \t]{0,40}+(?:[!=]==?|=>|:=|=|:(?!:)|%3D)[ \t]{0,40}+"
    r"""|>(?=[^<\n]{1,256}</)|(?<=["']), ?(?=\\{0,3}["'])|(?<=["']) value=| is | )"""
)
# Read from right to left, as far as an escaped line break or a colour code.
_NAME_BACKWARDS = re.compile(r"(?:(?![nrt]\\|m\d\d?[\[;])[\w.-])*+")
_COMPARISONS = ("==", "!=", "===", "!==", "is")
_EXCEPTION = re.compile(r"(?:Invalid|Bad|Missing|Wrong)[A-Z]")
_OPENING = re.compile(rf"(?:\[ ?)?[bru]?({_QUOTE})(?![\s),+;\]}}]|\.\w+\()")
_BARE = re.compile(
    rf"(?:{SCHEME})?(?![\[(=]|--|-\w\b)(?:[^\s\"'`\\<>\]&,;\x1b]|[&,;](?![\w.-]{{1,64}}+[=:]|[\s\"']|$))++"
)
_NUMBER = re.compile(r"\+?[\d(][\d ().-]{1,24}\d(?!\w)")
# No code goes on with a letter right after a closing bracket.
_CALL = re.compile(r"[&*!]?[A-Za-z_$][\w$.?:]*+[(\[{](?![^)]*+\)\w)")
_ATTRIBUTE = re.compile(r"[&*!]?[A-Za-z_]+\d?(?:\??\.[^\W\d]\w*+)+")
_VARIABLE = re.compile(r"[&*]?(?:[A-Za-z_]+|[a-z]+\d?(?:_[a-z]+\d?)+|(?:token|password|key)\d)")
_ABOUT_SECRETS = re.compile(r"(?i)pass|pw|secret|token|key|auth|cred|cookie|_")
_PROSE = re.compile(
    r"string|bytes|number|object|boolean|unknown|invalid|incorrect|wrong|empty|mismatch|cannot"
    r"|should|(?:option|argument|flag|value)s?|must|await|lambda|\w+(?:ed|ing)|.{1,3}"
)
_JUDGED_LENGTH = 300


def context_rules(names: Names) -> list[Rule]:
    return [
        Rule("url", r"://[^\s/]*@|@(?:tcp|unix)\(", matching(_USERINFO, _is_literal)),
        Rule("authorization", "bearer ", matching(_AUTHORIZATION, looks_secret)),
        Rule("authorization", "basic ", matching(_BASIC, _is_login)),
        Rule("flag", r"(?:curl|mysql|sshpass|login).* --?[up]", matching(_SHORT_FLAG, _is_literal)),
        Rule(
            "field",
            rf"""(?:{names.last_words})[\\"'`\]]*(?:[ \t]*[:=>,!%]| value=| is )"""
            rf"|--[\w-]*(?:{names.last_words})",
            _Assignments(names),
        ),
    ]


def _is_literal(value: str) -> bool:
    return not is_stand_in(value)


def _is_login(encoded: str) -> bool:
    try:
        login = base64.b64decode(encoded + "==").decode()
    except ValueError:
        return False
    return ":" in login and login.isprintable()


class _Assignments:
    """`name=value`, `"name": "value"`, `--name value` and `<name>value</name>`."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._pattern = re.compile(rf"(?P<word>(?i:{names.last_words})){_SEPARATOR}")

    def __call__(self, text: str) -> Iterator[Span]:
        position = 0
        while match := self._pattern.search(text, position):
            end = match.end("word")
            name = _name_before(text, match.start()) + match["word"]
            position = end
            if sense := self._sense(name, match["separator"]):
                for span in _value(text, name, sense, match):
                    position = span[1]
                    yield span

    def _sense(self, name: str, separator: str) -> Sense | None:
        sense = self._names.sense(name)
        if name.startswith("--"):
            return sense
        if separator == " ":
            return None
        if separator.startswith(","):
            # A header as a pair, or only a list of names.
            return Sense.DOUBTFUL if sense is Sense.SECRET else None
        is_weak = separator.strip() in _COMPARISONS or _EXCEPTION.search(name)
        return Sense.DOUBTFUL if is_weak and sense is Sense.SECRET else sense


def _name_before(text: str, end: int) -> str:
    backwards = _NAME_BACKWARDS.match(text[max(end - 64, 0) : end][::-1])
    return backwards[0][::-1] if backwards else ""


def _value(text: str, name: str, sense: Sense, match: re.Match[str]) -> list[Span]:
    opening = _OPENING.match(text, match.end())
    start = opening.end() if opening else match.end()
    if cookies := list(cookie_values(name, text, start)):
        return cookies
    pattern = _quoted(opening[1]) if opening else _NUMBER if sense is Sense.PERSONAL else _BARE
    # Judged by its start, so that a long line of refused values is not read again for each.
    seen = pattern.match(text, start, start + _JUDGED_LENGTH)
    if not seen:
        return []
    value = seen[0] if opening else _trimmed(seen[0])
    if not is_secret(name, sense, value):
        return []
    if match["separator"].startswith(",") and not name.startswith("--") and _is_name(value):
        return []
    if not opening and _is_code(text, name, sense, match, value):
        return []
    whole = (pattern.match(text, start) or seen)[0]
    return [(start + scheme_length(value), start + len(whole if opening else _trimmed(whole)))]


def _quoted(quote: str) -> re.Pattern[str]:
    """To the closing quote, or to the end of a line that was cut."""
    return re.compile(rf"(?:(?!{re.escape(quote)})(?:\\.|[^\r\n]))++")


def _trimmed(value: str) -> str:
    return value.rstrip(")}.:") if "{" not in value else value


def _is_name(value: str) -> bool:
    return not any(map(str.isdigit, value)) or bool(_VARIABLE.fullmatch(value))


def _is_code(text: str, name: str, sense: Sense, match: re.Match[str], value: str) -> bool:
    """Whether a value without quotes is an expression, or the next word of a sentence."""
    separator, end = match["separator"], match.end() + len(value)
    after = text[end : end + 1]
    if separator.startswith(":") and name.rpartition(".")[2].startswith(("test_", "Test")):
        return True
    if _ATTRIBUTE.fullmatch(value):
        return separator != "=" or after in (",", ")") or bool(_ABOUT_SECRETS.search(value))
    if _CALL.match(value) or (after in ("'", '"') and len(value) <= 2):
        return True
    if scheme_length(value) or separator == ">":
        return False
    if not _VARIABLE.fullmatch(value) or _is_scrambled(value):
        # A count or a line number.
        return value.isdigit() and len(value) < 4 and sense is Sense.SECRET
    if separator == "=":
        # A keyword argument, unless it is the text of an object, `User(password=swordfish)`.
        return after in (",", ")") and (len(value) < 6 or bool(_ABOUT_SECRETS.search(value)))
    if separator == " ":
        return value.isupper() or bool(_PROSE.fullmatch(value))
    if separator.strip() == ":":
        # An annotation, an object's member or a sentence, unless it is a line of YAML or a header.
        is_type = value[0].isupper() and not value.isupper()
        is_last = after in ("", "\n", "\r") or sense is Sense.LISTED
        return (
            not is_last or (is_type and sense is not Sense.LISTED) or bool(_PROSE.fullmatch(value))
        )
    return True


def _is_scrambled(word: str) -> bool:
    """Too long for one word in capitals, or changes case too often for a name."""
    changes = len(re.findall("[a-z][A-Z]", word))
    return len(word) >= 12 and word.isalpha() and (word.isupper() or changes * 4 > len(word))
