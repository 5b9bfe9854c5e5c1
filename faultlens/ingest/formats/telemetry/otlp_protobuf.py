"""OTLP as protobuf: one export request, or the collector's file of length-prefixed requests."""

import base64
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats.telemetry.otlp import read_request
from faultlens.ingest.formats.telemetry.otlp_values import double
from faultlens.ingest.formats.telemetry.signals import Signals, collect
from faultlens.ingest.sources import Source

# Field 1 of the request and its length, then the resource or the first scope.
_REQUEST = re.compile(rb"\n[\x80-\xff]{0,4}[\x00-\x7f][\n\x12]")
_PREFIX = 4


def _recognizes(source: Source) -> bool:
    start = source.magic
    if not (_REQUEST.match(start) or _REQUEST.match(start, _PREFIX)):
        return False
    # A damaged file is still ours to refuse, if it has the attribute that every SDK sends.
    if b"\n\x0cservice.name\x12" in start:
        return True
    with suppress(ValueError):
        request = _decode(*next(_messages(source.bytes()), (b"", 0)))
        return next(_records(request), None) is not None
    return False


def _read(source: Source) -> Evidence:
    def read(signals: Signals) -> None:
        signals.each("message", list(_messages(source.bytes())), _read_message, signals)

    return collect(source, read)


def _read_message(message: tuple[bytes, int], signals: Signals) -> None:
    read_request(as_json_has_it(_decode(*message)), signals)


def _messages(data: bytes) -> Iterator[tuple[bytes, int]]:
    """Each message, and the size that it should have."""
    # As the first byte of a length, a request's first byte would announce over 160 MB.
    if data.startswith(b"\n"):
        yield data, len(data)
        return
    end = 0
    while end < len(data):
        start = end + _PREFIX
        size = int.from_bytes(data[end:start].ljust(_PREFIX, b"\xff"))
        end = start + size
        if size:
            yield data[start:end], size


def _decode(data: bytes, size: int) -> Any:
    """The three signals differ only in their records, so the one that fits those best is taken."""
    if len(data) < size:
        raise ValueError("the file ends in the middle of it")
    fits = []
    for kind in (TracesData, MetricsData, LogsData):
        with suppress(DecodeError):
            request = kind.FromString(data)
            if (record := next(_records(request), None)) is None:
                return request
            record.DiscardUnknownFields()
            fits.append((record.ByteSize(), request))
    if not any(understood for understood, _ in fits):
        raise ValueError("not a whole OTLP protobuf message; it may have been cut off")
    return max(fits, key=lambda fit: fit[0])[1]


def _records(message: Any, depth: int = 3) -> Iterator[Any]:
    """The spans, log records or metrics: the entries of the third list on the way down."""
    if not depth:
        yield message
        return
    for field, value in message.ListFields():
        if field.number == (1 if depth == 3 else 2):
            for entry in value:
                yield from _records(entry, depth - 1)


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
    return {p.key: (value := p.value).string_value or _value(value) for p in pairs[:]}


def _body(value: Any) -> Any:
    body = _value(value)
    return {"kvlistValue": {"values": body}} if type(body) is dict else body


def _value(value: Any) -> Any:
    if number := value.int_value:
        return number
    match value.WhichOneof("value"):
        case None:
            return None
        case "double_value":
            return double(value.double_value)
        case "array_value":
            return [_value(item) for item in value.array_value.values]
        case "kvlist_value":
            return _pairs(value.kvlist_value.values)
        case "bytes_value":
            return base64.b64encode(value.bytes_value).decode()
        case kind:
            return getattr(value, kind)


FORMAT = Format("otlp-protobuf", 2, _recognizes, _read)
