"""Plausible JSON documents: from an OpenAPI schema, from tests, and from what code reads."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import yaml

Path = tuple[str | int, ...]

_NAME = r"""["'](\w+)["']"""
_STEP = rf"\[{_NAME}\]|\.(?:get|pop|getlist)\({_NAME}[^()]*\)|\[(0)\]"
# `x["a"].get("b")`, or `body.a.b` where the last is no method.
_CHAIN = re.compile(rf"(?:{_STEP})+|\b(?:body|data|payload)((?:\??\.\w+\b(?!\())+)")
_DESTRUCTURED = re.compile(r"(?:const|let|var)\s*\{([^{}]+)\}\s*=\s*+(?!require)")
# A field of a form, a serializer or a struct.
_DECLARED = re.compile(r"""^\s+(\w+) = \w+\.\w*Field\(|`json:"(\w+)""", re.MULTILINE)
_COUNTS = re.compile(r"(?i)(id|qty|quantity|count|amount|price|cents|total|age|size|number)$")
_BY_FORMAT = {
    "email": "user@example.com",
    "date": "2024-01-02",
    "date-time": "2024-01-02T03:04:05Z",
    "uuid": "00000000-0000-4000-8000-000000000001",
    "uri": "https://example.com/",
    "url": "https://example.com/",
    "password": "a1B2-c3D4-e5F6",
}
_DEEPEST, _NEAR = 5, 400


def paths_read(source: str) -> list[Path]:
    """The fields that code reads of some document or other, in its order."""
    found: list[Path] = []
    for chain in _CHAIN.finditer(source):
        steps = (int(zero) if zero else a or b for a, b, zero in re.findall(_STEP, chain[0]))
        found.append(tuple(re.findall(r"\w+", chain[4]) if chain[4] else steps))
    for names in _DESTRUCTURED.findall(source):
        found += ((name,) for name in re.findall(r"(?:^|,)\s*(\w+)", names))
    found += ((a or b,) for a, b in _DECLARED.findall(source))
    # A name in capitals is a setting.
    return [path for path in dict.fromkeys(found) if path != (0,) and not str(path[0]).isupper()]


def properties_read(source: str) -> list[Path]:
    """Of any object, since an item of a document has a name of the code's own choosing."""
    return [(name,) for name in dict.fromkeys(re.findall(r"[\w)?]\.([a-z]\w*)\b(?!\()", source))]


def of_paths(paths: Iterable[Path], *, numbers: bool = False) -> Any:
    """A document that has them all. A value is guessed from its name, or is a number."""
    document: Any = {}
    for path in sorted((path for path in paths if path[0] != 0), key=len):
        name = next(step for step in reversed(path) if isinstance(step, str))
        known = (value for word, value in _BY_FORMAT.items() if name.lower().endswith(word))
        document = with_value(
            document, path, next(known, 1 if numbers or _COUNTS.search(name) else "a")
        )
    return document


def with_value(document: Any, path: Path, value: Any) -> Any:
    """A copy. `...` takes the field away."""
    if not path:
        return value
    if isinstance(step := path[0], int):
        items = document if isinstance(document, list) and document else [None]
        inner = with_value(items[0], path[1:], value)
        return [*[inner] * (inner is not ...), *items[1:]]
    fields = document if isinstance(document, dict) else {}
    changed = fields | {step: with_value(fields.get(step), path[1:], value)}
    return {name: each for name, each in changed.items() if each is not ...}


def paths_in(document: Any, above: Path = ()) -> Iterator[Path]:
    inside = enumerate(document[:1]) if isinstance(document, list) else ()
    for step, value in document.items() if isinstance(document, dict) else inside:
        yield (*above, step)
        yield from paths_in(value, (*above, step))


def sent_by_tests(source: str, method: str, path: str) -> Iterator[Any]:
    """The object literals that closely follow a mention of the method and the path."""
    start = re.escape(re.split(r"/[^/]*\d", path)[0] or path)
    mention = rf"""(?i)\b{re.escape(method)}\b[^\n]{{0,20}}?["'`][^"'`\s]*{start}[^\n]*?["'`]"""
    for found in re.finditer(mention, source):
        text, depth = source[found.end() : found.end() + _NEAR], 0
        for brace in re.finditer("[{}]", text):
            if (depth := depth + (1 if brace[0] == "{" else -1)) <= 0:
                # YAML reads both Python's and JavaScript's, and takes a variable for a word.
                literal = re.sub(r"\bNone\b", "null", text[text.find("{") : brace.end()])
                with suppress(yaml.YAMLError, ValueError, TypeError):
                    yield json.loads(json.dumps(yaml.safe_load(literal), default=str))
                break


class OpenApi:
    def __init__(self, text: str) -> None:
        self._document: Any = {}
        # Every value of an `enum` that was met.
        self.choices: list[Any] = []
        with suppress(yaml.YAMLError, ValueError, RecursionError):
            self._document = json.loads(text) if text.startswith("{") else yaml.safe_load(text)

    def bodies(self, method: str, path: str) -> list[Any]:
        # It is the project's file, of any shape.
        with suppress(AttributeError, LookupError, TypeError, ValueError, RecursionError):
            for route, operations in self._document["paths"].items():
                parts = map(re.escape, re.split(r"\{\w+\}", route.rstrip("/")))
                if re.search("[^/]+".join(parts) + "/?$", path) and method.lower() in operations:
                    operation = operations[method.lower()]
                    content = self._resolved(operation.get("requestBody", {})).get("content", {})
                    older = [it for it in operation.get("parameters", ()) if it.get("in") == "body"]
                    made = [self._example(it["schema"], 0) for it in (*content.values(), *older)]
                    return list(json.loads(json.dumps(made[:1], default=str)))
        return []

    def _resolved(self, schema: Any) -> Any:
        if "$ref" not in schema:
            return schema
        found = self._document
        for name in schema["$ref"].split("/")[1:]:
            found = found[name]
        return self._resolved(found)

    def _example(self, schema: Any, depth: int) -> Any:
        schema = self._resolved(schema)
        self.choices += schema.get("enum", ())
        stated = [schema.get(key) for key in ("example", "const", "default")] + schema.get(
            "enum", []
        )
        if depth > _DEEPEST or any(value is not None for value in stated):
            return next((value for value in stated if value is not None), None)
        if options := schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"):
            made = [self._example(it, depth) for it in options if it.get("type") != "null"]
            is_merged = "allOf" in schema and isinstance(made[0], dict)
            return {k: v for each in made for k, v in each.items()} if is_merged else made[0]
        kind = str(schema.get("type"))
        if "array" in kind:
            return [self._example(schema.get("items", {}), depth + 1)]
        if "integer" in kind or "number" in kind:
            return max(schema.get("minimum", 1), schema.get("exclusiveMinimum", 0) + 1)
        if "string" in kind:
            return _BY_FORMAT.get(schema.get("format"), "a" * min(schema.get("minLength") or 1, 99))
        fields = schema.get("properties", {}).items()
        return "boolean" in kind or {name: self._example(it, depth + 1) for name, it in fields}
