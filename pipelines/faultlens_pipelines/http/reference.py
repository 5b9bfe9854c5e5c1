"""Renders the OpenAPI document as a page.

Swagger UI and ReDoc are scripts, and the service lets no script run: its pages show text from
uploads, beside a session cookie.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

Schema = dict[str, Any]


@dataclass(frozen=True)
class Field:
    name: str
    type: str
    is_required: bool
    description: str


@dataclass(frozen=True)
class Operation:
    method: str
    path: str
    description: str
    # None for a route that needs no bearer token, and empty for one that any will do for.
    roles: list[str] | None
    media_types: list[str]
    takes: list[Field]
    gives: list[Field]
    answers: dict[str, str]


def request_body(media_type: str, model: type[BaseModel]) -> Schema:
    """For a route that reads its body itself, as it must to check the role and the size first."""
    schema = model.model_json_schema()
    content = {media_type: {"schema": _inlined(schema, schema.pop("$defs", {}))}}
    return {"requestBody": {"required": True, "content": content}}


def operations(document: Schema) -> dict[str, list[Operation]]:
    """By their tag."""
    tagged: dict[str, list[Operation]] = {}
    for path, methods in _inlined(document["paths"], document["components"]["schemas"]).items():
        for method, stated in methods.items():
            tagged.setdefault(stated["tags"][0], []).append(_operation(method, path, stated))
    return tagged


def _operation(method: str, path: str, stated: Schema) -> Operation:
    content = stated.get("requestBody", {}).get("content", {})
    parameters = [
        Field(p["name"], _type(p["schema"]), p["required"], p.get("description", ""))
        for p in stated.get("parameters", ())
    ]
    answers = dict(sorted(stated["responses"].items()))
    success = next(iter(answers.values())).get("content", {})
    security = stated.get("security")
    return Operation(
        method.upper(),
        path,
        stated.get("description", ""),
        [role for roles in security[0].values() for role in roles] if security else None,
        list(content),
        [*parameters, *(f for held in content.values() for f in _fields(held["schema"]))],
        [f for held in success.values() for f in _fields(held.get("schema", {}))],
        {status: answer["description"] for status, answer in answers.items()},
    )


def _fields(schema: Schema, prefix: str = "") -> Iterator[Field]:
    for inner in (*schema.get("anyOf", ()), *filter(None, [schema.get("items")])):
        yield from _fields(inner, prefix)
    for name, field in schema.get("properties", {}).items():
        is_required = name in schema.get("required", ())
        yield Field(prefix + name, _type(field), is_required, field.get("description", ""))
        yield from _fields(field, f"{prefix}{name}.")


def _type(schema: Schema) -> str:
    if "anyOf" in schema:
        return " or ".join(_type(one) for one in schema["anyOf"] if one.get("type") != "null")
    if "items" in schema:
        return f"list of {_type(schema['items'])}"
    return "file" if schema.get("format") == "binary" else schema.get("type", "any")


def _inlined(value: Any, definitions: Schema) -> Any:
    if isinstance(value, list):
        return [_inlined(item, definitions) for item in value]
    if not isinstance(value, dict):
        return value
    named = definitions[value["$ref"].rpartition("/")[2]] if "$ref" in value else {}
    return {k: _inlined(v, definitions) for k, v in (named | value).items() if k != "$ref"}
