"""Rules for secrets in a URL: before its host, in its path and in its query."""

from faultlens.store.redaction.rule import Rule, matching
from faultlens.store.redaction.values import is_literal, looks_generated, looks_random

_USERINFO = (
    # The password may hold an `@` itself. A long user name with no password is a key.
    r"""://(?:[^\s/?#:"'\[]{0,256}+:(?!\d+[,/?#])([^\s/"']{1,256})|([\w-]{16,256}+))@(?!sha256:)"""
    # A `/` that should have been escaped. After a port or before a package's scope it is a path's.
    r"""|://[^\s/?#:"'\[@]{0,256}+:(?!\d*[,/?#]|[${<%:]|port/)([^\s"'@]{1,128}+)(?<!/)@(?=[a-z]|\d+\.\d+\.\d+\.)"""
    r"(?!sha256:)|:([^\s:@]{1,128}+)@(?:tcp|unix)\("
    r"|jdbc:oracle:\w++:\w++/([^\s@]{1,128}+)@"
)
# A printed value that was shortened in the middle has lost its `@`.
_CUT_USERINFO = r"""://[\w.-]{0,64}+:(?!\d*[/?#.])([^\s/"'@.]{4,128}+)\.\.\."""
_QUERY = r"(?:[?&;]|%3F|%26|\\u0026)(?i:{})(?:=|%3D)((?:[\w.~+/-]|%(?!26)\w\w)++=*+)"
# Elsewhere these are ordinary names.
_KEYS = r"key|app_?id|signature|hmac|ticket|access|client_assertion"
_CODES = r"(?:auth_?|oob)?code|code_verifier"
# Whoever has such an address can use it.
_WEBHOOK = r"/services/T\w{6,14}/B\w{6,14}/(\w{16,}+)|/bot\d{6,12}(?::|%3A)([\w-]{30,}+)"
_LINK = r"(?:hooks?|tokens?|reset|password|invit(?:e|ation)s?|verify|confirm|magic-link)"


def url_rules() -> list[Rule]:
    return [
        Rule("url", r"://\S*@|@(?:tcp|unix)\(|jdbc:oracle", matching(_USERINFO, is_literal)),
        Rule("url", r"://\S*\.\.\.", matching(_CUT_USERINFO, is_literal)),
        Rule("url", rf"(?:{_KEYS})(?:=|%3D)", matching(_QUERY.format(_KEYS), _is_key)),
        Rule(
            "url",
            rf"(?:{_CODES})(?:=|%3D)\S*(?-i:[a-z])",
            matching(_QUERY.format(_CODES), _is_code),
        ),
        Rule("url", r"/services/T\w+/B|/bot\d", matching(_WEBHOOK)),
        Rule(
            "url",
            f"{_LINK}/",
            matching(rf"{_LINK}/(?:\d++/)?([\w-]{{16,}}+)(?![\w/.-]*\.\w)", _is_link_key),
        ),
    ]


def _is_key(value: str) -> bool:
    return len(value) >= 12 and looks_generated(value)


def _is_code(value: str) -> bool:
    """As opposed to a status or a coupon."""
    return len(value) >= 12 and looks_random(value) and not value.isupper()


def _is_link_key(value: str) -> bool:
    return looks_random(value) and not (value.islower() and "-" in value)
