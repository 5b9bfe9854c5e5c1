"""OTLP as protobuf: one export request, or the collector's file of length-prefixed requests."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.metrics.v1.metrics_pb2 import MetricsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats.telemetry.otlp import read_request
from faultlens.ingest.formats.telemetry.otlp_messages import as_json_has_it
from faultlens.ingest.formats.telemetry.signals import Signals, collect
from faultlens.ingest.sources import Source

# Field 1 of the request and its length, then the resource or the first scope.
_REQUEST = re.compile(rb"\n[\x80-\xff]{0,4}[\x00-\x7f][\n\x12]")
_PREFIX = 4
# Below it, loading Polars takes longer than reading the spans one by one.
LARGE_BYTES = 2 << 20


def _recognizes(source: Source) -> bool:
    start = source.magic
    if not (_REQUEST.match(start) or _REQUEST.match(start, _PREFIX)):
        return False
    # A damaged file is still ours to refuse, if it has the attribute that every SDK sends.
    if b"\n\x0cservice.name\x12" in start:
        return True
    with suppress(ValueError):
        data = source.bytes()
        request = _decode(data, *next(_messages(data), (0, 0)))
        return next(_records(request), None) is not None
    return False


def _read(source: Source) -> Evidence:
    def read(signals: Signals) -> None:
        data, stream = source.bytes(), None
        if source.outlet and len(data) >= LARGE_BYTES:
            # Imported late: it brings Polars.
            from faultlens.ingest.formats.telemetry.span_stream import SpanStream

            stream = SpanStream(data, signals)
        for number, (start, end) in enumerate(_messages(data), 1):
            if not (stream and end <= len(data) and stream.find(number, start, end)):
                signals.attempt("message", number, _read_message, data, start, end, signals)
        if stream:
            stream.read()

    return collect(source, read)


def _read_message(data: bytes, start: int, end: int, signals: Signals) -> None:
    read_request(as_json_has_it(_decode(data, start, end)), signals)


def _messages(data: bytes) -> Iterator[tuple[int, int]]:
    """Where each message starts, and where it should end."""
    # As the first byte of a length, a request's first byte would announce over 160 MB.
    if data.startswith(b"\n"):
        yield 0, len(data)
        return
    end = 0
    while end < len(data):
        start = end + _PREFIX
        end = start + int.from_bytes(data[end:start].ljust(_PREFIX, b"\xff"))
        if end > start:
            yield start, end


def _decode(data: bytes, start: int, end: int) -> Any:
    """The three signals differ only in their records, so the one that fits those best is taken."""
    if len(data) < end:
        raise ValueError("the file ends in the middle of it")
    fits = []
    for kind in (TracesData, MetricsData, LogsData):
        with suppress(DecodeError):
            request = kind.FromString(data[start:end])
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


FORMAT = Format("otlp-protobuf", 2, _recognizes, _read)
