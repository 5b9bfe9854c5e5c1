"""The kinds of value that the fields of a JSON answer have.

A field is named by a JSON pointer, in which `*` stands for any item of a list.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

Kind = Literal[
    "missing", "null", "boolean", "zero", "negative", "number", "empty", "string", "list", "object"
]
Fields = Mapping[str, Sequence[Kind]]
_WORDS: dict[Kind, str] = {
    "boolean": "a boolean",
    "number": "a number",
    "string": "a string",
    "list": "a list",
    "object": "an object",
}


def pointer(path: Sequence[str | int]) -> str:
    return "".join(
        "/*" if isinstance(step, int) else "/" + step.replace("~", "~0").replace("/", "~1")
        for step in path
    )


def kinds_at(document: object, field: str) -> set[Kind]:
    steps = [step.replace("~1", "/").replace("~0", "~") for step in field.split("/")[1:]]
    return set(map(_kind, _values(document, steps)))


def has_any(answer: str, fields: Fields) -> bool | None:
    """None for an answer that is not JSON."""
    try:
        document = json.loads(answer)
    except (ValueError, RecursionError):
        return None
    return any(kinds_at(document, field) & set(kinds) for field, kinds in fields.items())


def in_words(fields: Fields) -> str:
    return ", or ".join(
        f"{field[1:]} is {' or '.join(_WORDS.get(kind, kind) for kind in kinds)}"
        for field, kinds in fields.items()
    )


def _values(document: object, steps: list[str]) -> Iterator[object]:
    if not steps:
        yield document
    elif isinstance(document, list) and steps[0] == "*":
        yield from (value for item in document for value in _values(item, steps[1:]))
    elif isinstance(document, dict):
        yield from _values(document.get(steps[0], ...), steps[1:])
    else:
        yield ...


def _kind(value: object) -> Kind:
    match value:
        case bool():
            return "boolean"
        case int() | float():
            return "negative" if value < 0 else "number" if value else "zero"
        case str() | list() | dict() if not value:
            return "empty"
        case str():
            return "string"
        case list():
            return "list"
        case dict():
            return "object"
    return "null" if value is None else "missing"
