"""Rules for SQL, where a value stands apart from the column that names it."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import count

from faultlens.store.redaction.containers import Member, members
from faultlens.store.redaction.names import Names, Sense
from faultlens.store.redaction.rule import Rule, TextRange, matching
from faultlens.store.redaction.values import is_literal, is_secret

_LOGIN = (
    r"(?:\bPASSWORD|\bIDENTIFIED (?:WITH \w+ )?(?:BY|AS)"
    r"|(?i:\b(?:with|encrypted|login) password"
    r"|\b(?:user|grant) .{1,120}? identified (?:with \w+ )?by))"
    r"""(?: +|\()[NE]?(?:\\?'((?:''|[^'\\\n]|\\[^'])++)|\\?"([^"\\\s]++))"""
    r"|\bIDENTIFIED BY (?!PASSWORD|RANDOM)([\w#$]++)"
)
# `INSERT INTO t (a, b) VALUES (1, 2)`, and PostgreSQL's `Key (a, b)=(1, 2)`.
_COLUMNS = re.compile(r"\(([\w\s,.\"`\[\]\\]{1,2000}+)\)(?:\s*(?i:values)\s*|=)(?=\()")
_FIRST_ROW = re.compile(r"(?:\[\s*(?=[(\[]))?")
_NEXT_ROW = re.compile(r"\s*,\s*(?=\()")
_STATEMENT = re.compile(r"(?i)\b(?:insert\s+into|update|select|delete\s+from)\s")
_MARKERS = re.compile(r"\?|%s|(?<![\w:])[$:](\d{1,4})\b")
_COMPARED = re.compile(r"(\w+)[\\\"`\]]*\s*(?:=|<>|!=|(?i:like))\s*$")
_PARAMETERS = re.compile(
    r"(?i)\b(?:param(?:eter)?s|args|arguments|bind(?:ing)?s?|values(?=\W{0,2}[:=]))"
    r"""[\\"']*[\s:=]{1,20}+(?=[(\[]|\$1 = )"""
)
_NUMBERED = re.compile(r"\$(\d{1,4}) = '((?:''|[^'\n])*+)")
_DUPLICATE = re.compile(r"Duplicate entry '([^'\n]{1,256}+)' for key '([\w.]++)")
# MyBatis logs its parameters on a line of their own.
_UNNAMED = r"(?<= )([^\s(]{10,200}+)\(String\)"
_FAILING_ROW = re.compile(r"Failing row contains (?=\()")
_LONGEST_STATEMENT = 4000


def sql_rules(names: Names) -> list[Rule]:
    columns = _Columns(names)
    return [
        Rule(
            "sql", r"""password[ (]+[NE]?\\*["']|identified [abw]""", matching(_LOGIN, is_literal)
        ),
        Rule("sql", r"\)(?:\s*values\s*|=)\(|duplicate entry|failing row", columns.literals),
        Rule(
            "sql",
            r"""(?:param(?:eter)?s|args|arguments|bind(?:ing)?s?|values)[\\"']*[\s:=]+[(\[$]""",
            columns.parameters,
        ),
        Rule("sql", r"\(string\)", matching(_UNNAMED, partial(is_secret, "", Sense.UNLIKELY))),
    ]


class _Columns:
    def __init__(self, names: Names) -> None:
        self._names = names

    def literals(self, text: str) -> Iterator[TextRange]:
        for column, member, is_sql in _cells(text):
            if member.is_quoted or not is_sql:
                yield from self._if_secret(column, text, member.span)
        for match in _DUPLICATE.finditer(text):
            yield from self._if_secret(match[2], text, match.span(1))
        for match in _FAILING_ROW.finditer(text):
            # Its columns are not named.
            spans = (member.span for member in members(text, match.end())[0])
            yield from (span for span in spans if is_secret("", Sense.UNLIKELY, text[slice(*span)]))

    def parameters(self, text: str) -> Iterator[TextRange]:
        """Drivers print a statement, and then the values for its markers."""
        start = 0
        for match in _PARAMETERS.finditer(text) if _MARKERS.search(text) else ():
            before = text[max(start, match.start() - _LONGEST_STATEMENT) : match.start()]
            start = match.end()
            # An error may quote its statement twice, and the last is the nearest.
            verbs = [verb.start() for verb in _STATEMENT.finditer(before)]
            for columns in (_marked_columns(before[verb:]) for verb in {*verbs[:1], *verbs[-1:]}):
                for place, span in _bound_values(text, start):
                    yield from self._if_secret(columns.get(place, ""), text, span)

    def _if_secret(self, column: str, text: str, span: TextRange) -> Iterator[TextRange]:
        if (sense := self._names.sense(column)) and is_secret(column, sense, text[slice(*span)]):
            yield span


def _cells(text: str) -> Iterator[tuple[str, Member, bool]]:
    """Each value with its column, and whether it is in a statement rather than in a message."""
    for match in _COLUMNS.finditer(text):
        columns = [column.strip(' \t\r\n"`[]\\') for column in match[1].split(",")]
        row: re.Match[str] | None = match
        while row:
            found, end = members(text, row.end())
            for member in found:
                if member.place < len(columns):
                    yield columns[member.place], member, not match[0].endswith("=")
            row = _NEXT_ROW.match(text, end)


def _marked_columns(statement: str) -> dict[int, str]:
    """The column of each `?` or `$1`, by the place of its value among the parameters."""
    inserted = {member.span[0]: column for column, member, _ in _cells(statement)}
    columns, places = {}, count()
    for marker in _MARKERS.finditer(statement):
        place = int(marker[1]) - 1 if marker[1] else next(places)
        compared = _COMPARED.search(statement, max(marker.start() - 80, 0), marker.start())
        columns[place] = inserted.get(marker.start()) or (compared[1] if compared else "")
    return columns


def _bound_values(text: str, start: int) -> Iterator[tuple[int, TextRange]]:
    if text[start] == "$":
        for match in _NUMBERED.finditer(text, start, start + _LONGEST_STATEMENT):
            yield int(match[1]) - 1, match.span(2)
        return
    # A statement that is run many times has a list of rows.
    row: re.Match[str] | None = _FIRST_ROW.match(text, start)
    while row:
        found, end = members(text, row.end())
        yield from ((member.place, member.span) for member in found)
        row = _NEXT_ROW.match(text, end)
