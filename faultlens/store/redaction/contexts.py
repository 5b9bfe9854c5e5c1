"""Rules for values that are known by what stands before them."""

import base64
import re
from collections.abc import Iterator

from faultlens.store.redaction.commands import COMMAND_RULE
from faultlens.store.redaction.containers import CONNECTION_RULE, secrets_within
from faultlens.store.redaction.names import Names, Sense, is_test_name
from faultlens.store.redaction.rule import WORD_START, Rule, TextRange, matching
from faultlens.store.redaction.sql import sql_rules
from faultlens.store.redaction.urls import url_rules
from faultlens.store.redaction.values import (
    SCHEME,
    cookie_values,
    is_secret,
    looks_generated,
    looks_secret,
    scheme_length,
)

_AUTHORIZATION = rf"(?=[Bb]){WORD_START}[Bb]earer +([\w.~+/-]++=*+)"
_OTHER_SCHEME = r"""[Aa]uthorization\W{1,6}[A-Za-z][\w-]{1,24}+ ([\w.~+/:-]++=*+)(?!\w|(?<==)")"""
_REDIS_LOGIN = r"\bAUTH (?:[\w-]{1,40}+ )?([^\s\"']++)"
_BASIC = r"Basic +([A-Za-z0-9+/]{6,}+=*+)"
# The output of bcrypt, Argon2, crypt and Django's hashers.
_PASSWORD_HASH = (
    r"(\$2[aby]\$\d\d\$[\w./]{53}|\$argon2\w{1,2}\$[\w$=,+/]{40,}+|\$[56y]\$[\w./$=]{50,}+"
    r"|pbkdf2_sha\d{1,3}\$[\w$+/=]{40,}+)"
)

_QUOTE = r"""(?:\\{0,3}["'`]|&(?:quot|#3[49]|#x27);|%22)"""
_COLOUR = r"(?:\x1b\[[\d;]{0,12}m){0,3}+"
_BREAK = r"(?:\r?\n|(?:\\r)?\\n)"
# Where the name is itself a value, or a heading, and the secret follows under a label.
_LABEL = "|".join(
    [
        # `name: DB_PASSWORD`, then `value: ...`, in YAML, JSON, XML or a printed struct.
        rf"(?:,\s{{0,40}}+|\s{{1,40}}+){_QUOTE}?(?:(?:string)?[Vv]alue|args(?=: \[))"
        rf"{_QUOTE}? ?[:=] ?",
        r'(?<=")(?: [\w-]{1,20}="[^"\n]{0,60}"){1,4}? value=',
        r"</\w{1,20}>\s{0,40}+<(?:value|string)>",
        # The messages of validators.
        r"\n[^\n]{0,200}? input_value=|: rejected value ",
        # A part of a form, and a block or a list in YAML.
        rf'(?<="){_BREAK}{{2}}(?=[^\r\n]{{1,256}}?{_BREAK}--)',
        r": ?(?:[|>][+-]?\r?\n {1,40}+|\r?\n {0,40}+- (?![\w.-]+: ))",
    ]
)
_SEPARATOR = (
    rf"{_COLOUR}{_QUOTE}?(?:\]|%5D)?(?P<separator>(?P<label>{_LABEL})"
    r"|(?:: ?[\w.\[\]|&<> ]{1,30}? (?==))?"
    r"[ \t]{0,40}+(?:[!=]==?|=>|:=|\?=|=|:(?!:)|%3[AD])[ \t]{0,40}+"
    r"""|>(?=[^<\n]{1,256}</)|><!\[CDATA\[|(?<=["']),\s{0,20}+(?=(?:b|\w+\()?\\{0,3}["'])"""
    r"|, (?=[^\s,\]]++[,\]])|:: | \| (?=\S++ ++\|)| is |(?=\()"
    rf"|(?P<prose>(?: [A-Za-z'@%]{{1,20}}+){{1,3}}(?:: | = | (?={_QUOTE})))(?=\S{{10}})"
    rf"|[ \t]{{1,40}}+){_COLOUR}"
)
_SEPARATOR_HINT = (
    r"""[\\"'`\]]*(?:[ \t]*[:=>,!%?|\r\n]|[(&<\x1b]| is |[ \t]+\W*(?:\w*value|args)"""
    r"""| [\w-]+="|(?:(?: [a-z'@%]+)+(?:: | = | )|[ \t]+)\S*(?-i:[0-9A-Z]))"""
)
# Read from right to left, as far as an escaped line break or a colour code.
_NAME_BACKWARDS = re.compile(r"(?:(?![nrt]\\|m\d\d?[\[;])[\w.-])*+")
_COMPARISONS = ("==", "!=", "===", "!==", "is")
_EXCEPTION = re.compile(r"(?:Invalid|Bad|Missing|Wrong)[A-Z]")
_OPENING = re.compile(rf"[bru]?({_QUOTE})(?![\s),+;\]}}]|\.\w+\()")
_BARE = re.compile(
    rf"(?:{SCHEME})?(?![\[(=]|\{{(?:\s|\\*[\"']|\w+[:=])|--|-\w\b)(?:[^\s\"'`\\<>\]&,;\x1b]|[&,;](?![\w.%\[\]-]{{1,64}}+[=:]|[\s\"']|$))++"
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
_NEXT_FIELD = re.compile(r", \w+: ")
_JUDGED_LENGTH = 300
_AFTER_A_SPACE = {Sense.SECRET: Sense.POSSIBLE, Sense.PERSONAL: Sense.PERSONAL}
_IN_A_PAIR = {Sense.SECRET: Sense.DOUBTFUL, Sense.POSSIBLE: Sense.POSSIBLE}


def context_rules(names: Names) -> list[Rule]:
    return [
        *url_rules(),
        Rule("authorization", "bearer ", matching(_AUTHORIZATION, looks_secret)),
        Rule("authorization", "basic ", matching(_BASIC, _is_login)),
        Rule("authorization", r"authorization\W", matching(_OTHER_SCHEME, looks_generated)),
        Rule("authorization", "(?-i:AUTH )", matching(_REDIS_LOGIN, looks_generated)),
        CONNECTION_RULE,
        Rule("password_hash", r"\$(?:2[aby]|argon2\w+|[56y])\$|pbkdf2_", matching(_PASSWORD_HASH)),
        COMMAND_RULE,
        *sql_rules(names),
    ]


def field_rule(names: Names) -> Rule:
    hint = rf"(?:{names.hint}){_SEPARATOR_HINT}|-[\w.-]*(?:{names.hint})\s"
    return Rule("field", hint, _Assignments(names))


def _is_login(encoded: str) -> bool:
    try:
        login = base64.b64decode(encoded + "==").decode()
    except ValueError:
        return False
    return ":" in login and login.isprintable()


class _Assignments:
    """`name=value`, `"name": "value"`, `--name value`, `<name>value</name>` and their like."""

    def __init__(self, names: Names) -> None:
        self._names = names
        self._pattern = re.compile(rf"(?P<word>(?i:{names.tail})){_SEPARATOR}")

    def __call__(self, text: str) -> Iterator[TextRange]:
        position = 0
        while match := self._pattern.search(text, position):
            name = _name_before(text, match.start()) + match["word"]
            position = match.end("word")
            if sense := self._sense(name, match):
                spans = _value(text, name, sense, match) if match["separator"] else []
                if spans:
                    position = spans[-1][1]
                elif match["label"] or not match["separator"].isspace():
                    spans = list(secrets_within(text, match.end(), name, sense))
                yield from spans

    def _sense(self, name: str, match: re.Match[str]) -> Sense | None:
        """The less that the separator says, the more the value must."""
        sense, separator = self._names.sense(name), match["separator"]
        if sense and match["label"] and "args" in separator:
            return Sense.POSSIBLE
        if not sense or match["label"]:
            return sense
        if match["prose"]:
            return None if sense is Sense.PERSONAL else Sense.UNLIKELY
        if name.startswith("--") or (name.startswith("-") and sense is Sense.SECRET):
            return sense
        if separator.isspace():
            return None if is_test_name(name) else _AFTER_A_SPACE.get(sense, Sense.UNLIKELY)
        if separator == ", " and not match[0].endswith(("', ", '", ')):
            return None
        if separator in (":: ", " | "):
            return _AFTER_A_SPACE.get(sense)
        if separator.startswith(","):
            # A header as a pair, or only a list of names.
            return _IN_A_PAIR.get(sense, Sense.UNLIKELY)
        if match[0].startswith("PASS:") and name == "PASS":
            # A test runner's verdict.
            return Sense.UNLIKELY
        is_weak = separator.strip() in _COMPARISONS or _EXCEPTION.search(name)
        return Sense.DOUBTFUL if is_weak and sense is Sense.SECRET else sense


def _name_before(text: str, end: int) -> str:
    backwards = _NAME_BACKWARDS.match(text[max(end - 64, 0) : end][::-1])
    return backwards[0][::-1] if backwards else ""


def _value(text: str, name: str, sense: Sense, match: re.Match[str]) -> list[TextRange]:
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
    if separator.startswith(":") and is_test_name(name):
        return True
    if _ATTRIBUTE.fullmatch(value):
        return separator != "=" or after in (",", ")") or bool(_ABOUT_SECRETS.search(value))
    if _CALL.match(value) or (after in ("'", '"') and len(value) <= 2):
        return True
    if scheme_length(value) or separator.startswith(">") or match["label"]:
        return False
    if not _VARIABLE.fullmatch(value) or _is_scrambled(value):
        # A count or a line number.
        return value.isdigit() and len(value) < 4 and sense is Sense.SECRET
    if separator == "=":
        # A keyword argument, unless it is the text of an object, `User(password=swordfish)`.
        return after in (",", ")") and (len(value) < 6 or bool(_ABOUT_SECRETS.search(value)))
    if separator.isspace():
        return value.isupper() or bool(_PROSE.fullmatch(value))
    # What a line of an INI file or a logged record holds, and code would not call a variable.
    is_word = len(value) >= 6 and value.islower() and not _ABOUT_SECRETS.search(value)
    is_word &= not _PROSE.fullmatch(value)
    is_last = after in ("", "\n", "\r")
    if separator.strip() == ":":
        # An annotation, an object's member or a sentence, unless it is a line of YAML or a header.
        is_type = value[0].isupper() and not value.isupper() and sense is not Sense.LISTED
        is_field = (
            is_last or sense is Sense.LISTED or (is_word and bool(_NEXT_FIELD.match(text, end)))
        )
        return not is_field or is_type or bool(_PROSE.fullmatch(value))
    return not (separator.strip() == "=" and is_word and is_last)


def _is_scrambled(word: str) -> bool:
    """Too long for one word in capitals, or changes case too often for a name."""
    changes = len(re.findall("[a-z][A-Z]", word))
    return len(word) >= 12 and word.isalpha() and (word.isupper() or changes * 4 > len(word))
