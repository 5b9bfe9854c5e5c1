"""OTLP's protobuf messages as the values that its JSON has."""

import base64
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from faultlens.ingest.formats.telemetry.otlp_values import double


def as_json_has_it(message: Any) -> dict[str, Any]:
    """The message as OTLP/JSON would have it. `MessageToDict` takes several times as long."""
    plain: dict[str, Any] = {}
    for field, value in message.ListFields():
        name, convert = _reading(field)
        plain[name] = convert(value) if convert else value
    return plain


@cache
def _reading(field: Any) -> tuple[str, Callable[[Any], Any] | None]:
    """A field's name in JSON, and what turns its value into JSON's."""
    name = field.json_name
    if field.type == field.TYPE_BYTES:
        return name, bytes.hex
    if field.message_type is None:
        return name, None
    special: dict[str, Callable[[Any], Any]] = {
        "spans": _Records,
        "logRecords": _Records,
        "attributes": _pairs,
        "body": _body,
    }
    return name, special.get(name, _nested)


class _Records(list[Any]):
    """Each becomes a dictionary only as it is read, since as such it takes ten times the room."""

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(as_json_has_it, super().__iter__())


def _nested(value: Any) -> Any:
    return as_json_has_it(value) if hasattr(value, "ListFields") else [*map(as_json_has_it, value)]


def _pairs(pairs: Any) -> dict[str, Any]:
    # A slice is a list, which is quicker to go through than protobuf's own container.
    return {p.key: (value := p.value).string_value or value_of(value) for p in pairs[:]}


def _body(value: Any) -> Any:
    body = value_of(value)
    return {"kvlistValue": {"values": body}} if type(body) is dict else body


def value_of(value: Any) -> Any:
    if number := value.int_value:
        return number
    match value.WhichOneof("value"):
        case None:
            return None
        case "double_value":
            return double(value.double_value)
        case "array_value":
            return [value_of(item) for item in value.array_value.values]
        case "kvlist_value":
            return _pairs(value.kvlist_value.values)
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
        case kind:
            return getattr(value, kind)
