"""Rules for values that are known by their own form, wherever they stand.

Every repetition is possessive or bounded, and starts only at the start of a word, so that no
pattern takes quadratic time.
"""

import re
from collections.abc import Callable, Iterable, Iterator

from faultlens.store.redaction.rule import WORD_START, Rule, TextRange, matching

# The prefix that an issuer gives its tokens, and what follows it.
_TOKENS = {
    r"gh[pousr]_": r"[A-Za-z0-9]{16,}+",
    r"flt_": r"[0-9a-f]{56}",
    r"github_pat_": r"\w{20,}+",
    r"gl(?:pat|ptt|rt|dt|cbt)-": r"[\w-]{16,}+",
    r"(?:AKIA|ASIA|ABIA|ACCA)": r"[A-Z0-9]{16,}+",
    r"AIza": r"[\w-]{30,}+",
    r"(?:ya29\.|GOCSPX-)": r"[\w-]{20,}+",
    r"(?:xox[abeprs]|xapp)-": r"[A-Za-z0-9-]{10,}+",
    r"hooks\.slack\.com/services/": r"[A-Za-z0-9/]{20,}+",
    r"(?:[sr]k_(?:live|test)|whsec)_": r"[A-Za-z0-9]{10,}+",
    r"sk-": r"(?=[\w-]{0,60}[A-Za-z0-9]{16})[\w-]{20,}+",
    r"(?:npm|hf|gsk|shp(?:at|ss|ca)|do[opr]_v1|dckr_pat|sntry[su]|glsa)_": r"[A-Za-z0-9]{24}\w*+",
    r"pypi-AgE": r"[\w-]{20,}+",
    r"SG\.": r"[\w-]{16,64}+\.[\w-]{16,}+",
    r"hv[sb]\.": r"[A-Za-z0-9]{12}[\w-]{12,}+",
    r"AGE-SECRET-KEY-": r"[A-Z0-9]{20,}+",
    # A JSON Web Token.
    r"eyJ": r"[\w-]{8,}+(?:\.[\w-]{2,}+){0,4}+",
}

_KEY_LABEL = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_BASE64 = "[A-Za-z0-9+/]"
_PRIVATE_KEY = (
    rf"(?s)(-----BEGIN {_KEY_LABEL}(?:"
    rf"(?=.{{0,200}}?{_BASE64}{{8}})(?:[^-]++|-(?!----))*+-----END {_KEY_LABEL}"
    # Cut off before its end.
    rf"|(?:.{{0,120}}?{_BASE64}{{40,}}+=*+)++))"
)
# A log delivers a key one line at a time. PEM wraps at 64 characters and OpenSSH at 70.
_KEY_LINE = rf"(?m)^[ \t]*+({_BASE64}{{64}}(?:{_BASE64}{{6}})?)\r?$"

_LOCAL_PART = r"[\w.%+-]"
_EMAIL = re.compile(
    # The first branch passes over the `user:password@` of a URL.
    r"://[^\s/?#@\"',]*+@|\\[nrt]|\x1b\[[0-9;]*+m"
    rf"|(?P<local>[^\W_]{_LOCAL_PART}*+)"
    r"(?:@(?P<domain>(?:[^\W_][\w-]{0,62}+\.){1,8}(?P<top>[A-Za-z]{2,24}+))(?!\w))?"
)
_ESCAPED_EMAIL = r"(?<![\w.+-])([\w.+-]++%40(?:[\w-]{1,63}+\.){1,8}[a-z]{2,24}+)"
_NOT_A_DOMAIN = re.compile(
    r"^v?\d+\.\d|^(?:self|np)\."
    r"|(?<!\.com)\.(?:[cm]?[jt]sx?|py|go|rb|java|json|ya?ml|xml|html|css|txt|log|lock|tgz|gz"
    r"|png|jpe?g|gif|svg|webp|service|socket)$"
)
_USUAL_TOP = re.compile(r"[a-z]{2,3}|info|example|test|invalid|local", re.IGNORECASE)

_CARD = (
    rf"(?=[2-6]\d{{3}}){WORD_START}(?<!\d\.)"
    r"(\d{14,16}+|\d{4}(?: \d{4}){3}|\d{4}(?:-\d{4}){3}|\d{4}[ -]\d{6}[ -]\d{4,5}+)"
    r"(?![A-Za-z0-9]|\.\d)"
)
_ISSUER = re.compile(
    r"(?:4\d|5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}|3[068]\d{12}"  # by length: 16, 15, 14
)

_IBAN = (
    rf"(?=[A-Z]{{2}}\d){WORD_START}"
    r"([A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2,6}(?: ?[A-Z0-9]{1,3})?)(?!\w)"
)
# An address or a number that names a folder is part of a path that must be found again.
_ROOT = re.compile(
    r"(?:(?<![\w./-])|(?<=file://))(?:/(?:home|Users|tmp|var|srv|mnt|opt|private|Volumes|nfs|work"
    r"|workspaces?|builds)|[A-Z]:)[\\/](?:[^\s\"'?=]*[\\/])?$"
)
_CODE_BELOW = re.compile(
    r"(?:[\\/][\w.@+-]*+)*?[\\/](?:bin/\w"
    r"|[\w.-]+\.(?:py|[cm]?[jt]sx?|go|java|kt|rs|rb|c|cc|cpp|h|sh)\b)"
)

_PHONE = (
    rf"(?=[+(2-9]){WORD_START}(?<![.+])(?<!\d-)("
    r"\+1[2-9]\d{9}|\+[2-9]\d{10,12}+"
    r"|\+[1-9]\d{0,2}+(?:[ -]|[ -]?\(\d{1,4}\)[ -]?)\d{1,10}+(?:[ -]\d{2,8}+){0,4}+"
    r"|(?:\+?1[ .-])?(?:\([2-9]\d\d\) ?\d{3}[ .-]|[2-9](?!00)\d\d(?:-\d{3}-|\.\d{3}\.))\d{4}"
    r")(?![A-Za-z0-9]|[.-]\d)"
)


def shape_rules(patterns: list[re.Pattern[str]]) -> list[Rule]:
    tokens = "|".join(prefix + rest for prefix, rest in _TOKENS.items())
    prefixes = "|".join(_TOKENS)
    return [
        Rule("private_key", "PRIVATE KEY", matching(_PRIVATE_KEY)),
        Rule(
            "private_key",
            rf'(?m:^|")[ \t]*{_BASE64}{{64,70}}\r?(?m:$|")',
            matching(_KEY_LINE, _is_random),
        ),
        Rule(
            "token",
            rf"(?-i:{prefixes})[\w-]{{8}}",
            matching(rf"(?a)(?={prefixes}){WORD_START}({tokens})", _is_token),
        ),
        Rule("email", r"@[^\s@/\"]+\.[a-z][a-z]", _outside_paths(_emails), is_credential=False),
        Rule("email", r"%40[\w-]+\.", matching(_ESCAPED_EMAIL), is_credential=False),
        Rule(
            "card",
            r"(?:^|\D|%\d\d)[2-6]\d{3}[ -]?\d{4}[ -]?\d\d[ -]?\d\d[ -]?\d\d",
            _outside_paths(matching(_CARD, _is_card)),
            is_credential=False,
        ),
        Rule(
            "phone",
            r"\+[1-9][\d ()-]{8}|\d{3}\) ?\d{3}[ .-]\d{4}|\d{3}[.-]\d{3}[.-]\d{4}",
            _outside_paths(matching(_PHONE, lambda number: 10 <= len(_digits(number)) <= 15)),
            is_credential=False,
        ),
        Rule(
            "iban",
            r"(?-i:[A-Z]{2}\d\d(?: ?[A-Z0-9]{4}){2} ?[A-Z0-9]{3})",
            matching(_IBAN, _is_iban),
            is_credential=False,
        ),
        *(Rule("pattern", None, _UsersPattern(pattern)) for pattern in patterns),
    ]


class _UsersPattern:
    """Finds the whole match, or the group named `secret` if the pattern has one."""

    def __init__(self, pattern: re.Pattern[str]) -> None:
        self._pattern = pattern
        self._group = self._pattern.groupindex.get("secret", 0)

    def __call__(self, text: str) -> Iterator[TextRange]:
        return (m.span(self._group) for m in self._pattern.finditer(text) if m[self._group])


def _is_token(text: str) -> bool:
    # Without its dots it is only some JSON in base64.
    return "." in text or not text.startswith("eyJ")


def _is_random(line: str) -> bool:
    """As opposed to a hex digest, a path or a long name."""
    capitals = sum(map(str.isupper, line))
    return 16 <= capitals <= 56 and line != line.upper()


def _emails(text: str) -> Iterator[TextRange]:
    for match in _EMAIL.finditer(text) if "@" in text else ():
        local, domain = match["local"], match["domain"]
        if domain and local != "git" and not _NOT_A_DOMAIN.search(domain):
            # `test_a@db.main` is a test in its group, and `x@layer.weight` a matrix product.
            could_be_code = len(local) == 1 or "test" in local.lower()
            if not could_be_code or _USUAL_TOP.fullmatch(match["top"]):
                yield match.span()


def _outside_paths(
    find: Callable[[str], Iterable[TextRange]],
) -> Callable[[str], Iterator[TextRange]]:
    return lambda text: (span for span in find(text) if not _is_folder(text, *span))


def _is_folder(text: str, start: int, end: int) -> bool:
    if text[end : end + 1] not in ("/", "\\") or text.startswith(("\\n", '\\"'), end):
        return False
    return bool(
        _ROOT.search(text, max(start - 300, 0), start) or _CODE_BELOW.match(text, end, end + 300)
    )


def _is_iban(text: str) -> bool:
    account = text.replace(" ", "")
    number = "".join(str(int(char, 36)) for char in account[4:] + account[:4])
    return len(account) >= 15 and len(_digits(account)) >= 10 and int(number) % 97 == 1


def _is_card(number: str) -> bool:
    digits = _digits(number)
    luhn = sum(
        sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(digits[::-1])
    )
    return luhn % 10 == 0 and bool(_ISSUER.fullmatch(digits))


def _digits(text: str) -> str:
    return "".join(filter(str.isdecimal, text))
