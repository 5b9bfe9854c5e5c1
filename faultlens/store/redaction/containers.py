"""Reads the members of a printed list, tuple, map or call, in the syntax of any language."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from faultlens.store.redaction.names import Sense
from faultlens.store.redaction.rule import Rule, TextRange
from faultlens.store.redaction.values import cookie_values, is_secret, scheme_length

_LONGEST = 2000
_DEEPEST = 4
_PIECE = re.compile(
    r"""[bruNE]?(?P<quote>\\{0,3}["'`])(?P<quoted>(?:''(?=\w)|(?!(?P=quote))(?:\\.|[^\r\n]))*+)"""
    r"""(?P=quote)?|(?P<open>[(\[{])|(?P<close>[)\]}])|(?P<comma>,)"""
    r"""|(?P<bare>%\(\w+\)s|[^\s,"'`()\[\]{}\\]++)"""
)
# A bracket, perhaps after the name of a type or a function: `[]string{`, `Some(`, `new Secret(`.
_OPENING = re.compile(r"(?:new |&)?(?:\[\])?(?P<maker>[A-Za-z_][\w.:]{0,60}+!?)? ?(?=[(\[{])")
_WRAPPER = re.compile(r"(?:Some|Ok|Optional|Secret\w*|[Ss]tring(?:::from)?|vec!|\w+\.of)?")
_NAMED = re.compile(r"[\w.-]+[:=][^=]")
_CONNECTS = r"(?i:connect(?:ion)?|client|sequelize|datasource|pdo|mysqli)\("
_LOGIN = re.compile(r"(?i)(?:auth|credentials?|creds|login)$")


class Member(NamedTuple):
    span: TextRange
    is_quoted: bool
    # Its place among the commas of the outermost brackets.
    place: int


def members(text: str, start: int) -> tuple[list[Member], int]:
    """All values within the bracket at `start`, nested ones too, and where the bracket ends."""
    found: list[Member] = []
    depth, place, end = 0, 0, start
    for piece in _PIECE.finditer(text, start, start + _LONGEST):
        end = piece.end()
        if piece["quote"]:
            found.append(Member(piece.span("quoted"), True, place))
        elif piece["bare"]:
            found.append(Member(piece.span(), False, place))
        elif piece["comma"]:
            place += depth == 1
        elif not 0 < (depth := depth + (1 if piece["open"] else -1)) <= _DEEPEST:
            break
    return found, end


def secrets_within(text: str, start: int, name: str, sense: Sense) -> Iterator[TextRange]:
    """The secrets in the container at `start`, if there is one, that stands under `name`."""
    opening = _OPENING.match(text, start)
    if not opening or sense is Sense.PERSONAL:
        return
    found, _ = members(text, opening.end())
    maker, bracket = opening["maker"] or "", text[opening.end()]
    is_call = bracket == "(" and text[start - 1].isalnum()
    is_map = bracket == "{" and maker != "string"
    is_plain = not is_call and not is_map and bool(_WRAPPER.fullmatch(maker))
    is_login = (
        sense is not Sense.UNLIKELY
        and not is_map
        and bool(_LOGIN.search(name) or _LOGIN.search(maker))
        and [(member.place, member.is_quoted) for member in found] == [(0, True), (1, True)]
    )
    for member in found[is_login:]:
        first, last = member.span
        value = text[first:last]
        if is_plain and (cookies := list(cookie_values(name, text, first))):
            yield from cookies
            continue
        if is_login:
            own = Sense.SECRET
        elif is_plain and member.is_quoted:
            own = sense
        elif not member.is_quoted and (not is_plain or bracket != "[" or _NAMED.match(value)):
            # Code, or a field with a name of its own to be judged by.
            continue
        else:
            is_weak = is_map or sense is Sense.UNLIKELY or (is_call and sense is not Sense.SECRET)
            own = Sense.UNLIKELY if is_weak else Sense.POSSIBLE
        if is_secret(name, own, value):
            yield first + scheme_length(value), last


def _in_connections(text: str) -> Iterator[TextRange]:
    """Such calls take a password or a key by its position."""
    for call in re.finditer(_CONNECTS, text) if "(" in text else ():
        for member in members(text, call.end() - 1)[0]:
            value = text[slice(*member.span)]
            if member.is_quoted and "://" not in value and is_secret("", Sense.UNLIKELY, value):
                yield member.span


CONNECTION_RULE = Rule("field", _CONNECTS, _in_connections)
