"""Guesses at what a request was given, and the guesses that lie one edit away."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, Literal, NamedTuple
from urllib.parse import urlencode

from faultlens.cases.incident import Incident, OutgoingCall
from faultlens.cases.models import Case
from faultlens.core.git.repository import Repository
from faultlens.core.source.roles import is_test_path
from faultlens.core.source.symbols import is_source, outline
from faultlens.execution.plans.models import Input, Request, Seed, StandIn
from faultlens.reproduce.replay.inference import shapes
from faultlens.reproduce.replay.inference.shapes import OpenApi, Path
from faultlens.reproduce.replay.inference.unrecorded import may_read_unrecorded

# The likeliest first. `...` leaves the field out.
_VALUES: tuple[object, ...] = (
    None, ..., 0, "", -1, "1.5", "a", 1, 1.5, [], {}, True, False, "é ß", 2**40, "a" * 300
)  # fmt: skip
_NOT_SCALAR = list | dict | type(...)
_TABLE = re.compile(r"""(?i)\b(?:from|join|update)\s+(?:["`]?\w+["`]?\.)?["`]?(\w{1,128})""")
_CONDITION = re.compile(
    r"""(?:(\w+)["`]?\.)?["`]?\b(\w{1,128})["`]?\s*=\s*"""
    r"""(?:\?|%s|\$\d+|:\w+|%\(\w+\)s|(\d{1,18})\b|'([^'?]{1,200})')"""
)
_OPENAPI = re.compile(r"(?i)(^|/)(openapi|swagger)[\w.-]*\.(json|ya?ml)$")
_STRING = re.compile(r"""(["'])([\w .:/@+-]{1,40})\1""")
_ESCAPED = re.compile(r"\\(?:x[0-9a-f]{2}|u(?!d[89a-f])[0-9a-f]{4}|U000[0-9a-f]{5})")
_PARAMETER = re.compile(r"""(?:Query|QueryParam|FormValue|Query\(\)\.Get)\("(\w+)""")
_FORM = {"content-type": "application/x-www-form-urlencoded"}
_MOST_FILES, _MOST_FIELDS, _MOST_WORDS = 20, 40, 8
# Enough for a query in a loop to show.
_ROWS_OF_A_LIST = 30


class Part(NamedTuple):
    kind: Literal["body", "query", "row", "answer"]
    # The table, or the call.
    name: str = ""


class Edit(NamedTuple):
    part: Part
    path: Path
    # Whether the guess that it was made to had been served.
    is_of_a_good_one: bool


@dataclass(frozen=True)
class Guess:
    documents: dict[Part, Any]
    is_form: bool = False
    edit: Edit | None = None

    @property
    def key(self) -> str:
        return json.dumps([self.is_form, *self.documents.values()])

    @property
    def apart_from_answers(self) -> str:
        others = {part: it for part, it in self.documents.items() if part.kind != "answer"}
        return Guess(others, self.is_form).key


class Guesser:
    def __init__(
        self, case: Case, repository: Repository, request: Request, calls: Sequence[OutgoingCall]
    ) -> None:
        self._case, self._repository, self._request = case, repository, request
        self._tree = repository.tree(case.subject.commit)
        self._incident = case.incident
        self._frames = [
            frame
            for raised in case.failures[0].stack.exceptions
            for frame in raised.frames
            if frame.in_repo and frame.line and frame.path in self._tree
        ]
        self.calls = {
            call.request: call
            for call in calls
            if re.match("[A-Z]+ /", call.request) and (call.status or 0) >= 200
        }
        self.rows = _rows_asked_for(self._incident) if self._incident else {}
        # By table, once the service has shown them.
        self.columns: dict[str, list[str]] = {}
        # Whether the request is sent once before, as when that creates the tables.
        self.warms_up = False
        self._choices: list[Any] = []

    def first(self, *, needs_a_body: bool, served_schema: str = "") -> list[Guess]:
        documents: dict[Part, Any] = {Part("row", table): row for table, row in self.rows.items()}
        documents |= {Part("query"): {}} if self.parameters else {}
        # Only an answer that is served can show which of its fields decides.
        bases = [documents | self._answers(numbers=numbers) for numbers in (True, False)]
        if not needs_a_body:
            return list({guess.key: guess for guess in map(Guess, bases)}.values())
        takes_forms = bool(re.search(r"\.(form|POST)\b|\bForm\(|urlencoded", self._files))
        guesses = (
            Guess(base | {Part("body"): body}, is_form)
            for body in self._bodies(served_schema)
            for base in bases
            for is_form in (False, True)[: 1 + takes_forms]
        )
        return list({guess.key: guess for guess in guesses}.values())

    def near(self, guess: Guess, *, is_served: bool) -> Iterator[Guess]:
        """Each field with each value. The fields that the failing statement names come first."""
        fields = [(part, path) for part in guess.documents for path in self._fields(guess, part)]
        fields.sort(key=lambda it: [str(it[1][-1]) not in text for text in self._nearest_first])
        nested = self._all_that_is_read
        for part, path in fields[:_MOST_FIELDS]:
            for value in (*_VALUES, *self._words, *self._choices[:_MOST_WORDS], nested, [nested]):
                if part.kind in ("body", "answer") or not isinstance(value, _NOT_SCALAR):
                    changed = {part: shapes.with_value(guess.documents[part], path, value)}
                    edit = Edit(part, path, is_served)
                    yield replace(guess, documents=guess.documents | changed, edit=edit)

    def steps(self, guess: Guess) -> list[Input]:
        """They end in the request."""
        request, found = self._request, list[Input]()
        if (body := Part("body")) in guess.documents:
            headers = (_FORM if guess.is_form else {}) | request.headers
            request = request.model_copy(update={"body": guess.documents[body], "headers": headers})
        if query := guess.documents.get(Part("query")):
            line = f"{request.request}?{urlencode(query)}"
            request = request.model_copy(update={"request": line})
        for line, call in self.calls.items():
            part, status = Part("answer", line), call.status or 200
            matters = status >= 500 or bool(guess.edit and guess.edit.part == part)
            found.append(
                StandIn(stand_in=line, status=status, body=guess.documents[part], required=matters)
            )
        found += [request] * self.warms_up
        for table, asked in self.rows.items():
            is_a_list = self._case.slowdown and "id" not in asked
            row = guess.documents[Part("row", table)]
            found.append(Seed(seed=table, row=row, rows=_ROWS_OF_A_LIST if is_a_list else 1))
        return [*found, request]

    def _fields(self, guess: Guess, part: Part) -> list[Path]:
        if part.kind == "query":
            return [(name,) for name in self.parameters]
        if part.kind == "row":
            free = (name for name in self.columns[part.name] if name not in self.rows[part.name])
            return [(name,) for name in free if re.fullmatch(r"\w{1,128}", name)]
        read = self._read_here if part.kind == "body" else []
        return list(dict.fromkeys([*shapes.paths_in(guess.documents[part]), *read]))

    def _bodies(self, served_schema: str) -> Iterator[Any]:
        method, path = self._request.method, self._request.target.partition("?")[0]
        stored = map(self._tree.text, filter(_OPENAPI.search, self._tree.entries))
        for schema in map(OpenApi, (served_schema, *islice(stored, 3))):
            yield from schema.bodies(method, path)
            self._choices += (it for it in schema.choices if isinstance(it, str | int))
        tests = filter(is_test_path, self._files_with(_first_word(path)))
        sent = (
            it for test in tests for it in shapes.sent_by_tests(self._tree.text(test), method, path)
        )
        yield from islice(sent, 4)
        yield shapes.of_paths(self._read_here) or self._all_that_is_read
        yield shapes.of_paths(shapes.paths_read(self._files)[:_MOST_FIELDS])

    def _answers(self, *, numbers: bool) -> dict[Part, Any]:
        fields = self._fields_of_answers.items()
        return {part: shapes.of_paths(paths, numbers=numbers) for part, paths in fields}

    @cached_property
    def _fields_of_answers(self) -> dict[Part, list[Path]]:
        properties = shapes.properties_read("\n".join(self._nearest_first))[:_MOST_FIELDS]
        found: dict[Part, list[Path]] = {}
        for line, call in self.calls.items():
            is_served = (call.status or 0) < 400
            found[Part("answer", line)] = (self._read_of(line) or properties) if is_served else []
        return found

    def _read_of(self, call: str) -> list[Path]:
        """In the files that seem to make the call, and in the failing functions."""
        makers = self._files_with(_first_word(call.partition(" ")[2]))
        texts = (self._tree.text(path) for path in makers if not is_test_path(path))
        return [*shapes.paths_read("\n".join(texts))[:_MOST_FIELDS], *self._read_here]

    def _files_with(self, text: str) -> list[str]:
        paths = self._repository.git.files_matching(self._case.subject.commit, "-F", "-e", text)
        return [path for path in paths if path in self._tree and is_source(path)][:_MOST_FILES]

    @cached_property
    def released(self) -> list[str]:
        """The source files that changed with the bad release."""
        between = self._incident and self._incident.between
        paths = self._repository.git.changed_paths(*between) if between else []
        own = (path for path in paths if path in self._tree and not is_test_path(path))
        return list(islice(filter(is_source, own), _MOST_FILES))

    @cached_property
    def parameters(self) -> list[str]:
        """Those that the code reads, for Go's instrumentation, which records no query."""
        is_lacking = "?" not in self._request.target and not self._case.slowdown
        return list(dict.fromkeys(_PARAMETER.findall(self._files))) if is_lacking else []

    @property
    def reads_what_is_not_guessed(self) -> bool:
        code = "\n".join(self._nearest_first)
        return may_read_unrecorded(code, self._repository, self._case.subject.commit)

    @cached_property
    def _nearest_first(self) -> list[str]:
        """The failing statement, and then the function of each frame."""
        texts: list[str] = []
        for frame in self._frames:
            lines, line = self._tree.lines(frame.path), frame.line or 1
            symbol = outline(frame.path, self._tree.read(frame.path)).at(line)
            texts += lines[line - 1 : line] * (not texts)
            texts += ["\n".join(lines[symbol.first_line - 1 : symbol.last_line])] if symbol else []
        return texts

    @cached_property
    def _files(self) -> str:
        paths = dict.fromkeys(frame.path for frame in self._frames) or self.released
        return "\n".join(map(self._tree.text, paths))

    @cached_property
    def _read_here(self) -> list[Path]:
        return shapes.paths_read("\n".join(self._nearest_first))

    @cached_property
    def _all_that_is_read(self) -> Any:
        """One object, with whatever the failing functions read of any."""
        properties = shapes.properties_read("\n".join(self._nearest_first))
        return shapes.of_paths([*self._read_here, *properties][:_MOST_FIELDS])

    @cached_property
    def _words(self) -> list[str]:
        """What the error quotes, and what the failing functions compare with."""
        compared = re.findall(r"(?:[=!]=|\bin|\bcase) .*", "\n".join(self._nearest_first))
        text = "\n".join([self._case.failures[0].headline, *compared])
        words = [chr(int(code[2:], 16)) for code in _ESCAPED.findall(text)]
        words += (word for _, word in _STRING.findall(text))
        return list(dict.fromkeys(words))[:_MOST_WORDS]


def _rows_asked_for(incident: Incident) -> dict[str, dict[str, Any]]:
    """By table, the values that its row must have: the path's, in the order of the conditions."""
    rows: dict[str, dict[str, Any]] = {}
    arguments = [int(it) if it.isdecimal() else it for it in incident.arguments]
    left = list(arguments)
    for statement in incident.statements:
        tables = _TABLE.findall(statement)
        for table in tables:
            rows.setdefault(table, {})
        where = re.split(r"(?i)\bwhere\b", statement, maxsplit=1)[1:] if tables else []
        for table, column, number, text in _CONDITION.findall("".join(where)):
            row = rows.get(table, rows[tables[0]])
            if number or text:
                row.setdefault(column, int(number) if number else text)
            elif column not in row and (left or (arguments and column.endswith("_id"))):
                row[column] = left.pop(0) if left else arguments[0]
    return rows


def _first_word(path: str) -> str:
    words = (part for part in path.split("/") if re.fullmatch(r"(?!api$|v\d+$)[^\W\d][\w-]*", part))
    return "/" + next(words, "")
