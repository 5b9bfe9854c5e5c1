"""Zipkin v2 JSON: a list of spans, a list of such lists, or a span a line."""

from typing import Any

from faultlens.ingest.evidence import Format
from faultlens.ingest.formats.telemetry.log_records import as_record
from faultlens.ingest.formats.telemetry.otlp import SPAN_KINDS
from faultlens.ingest.formats.telemetry.otlp_values import enum
from faultlens.ingest.formats.telemetry.signals import (
    Resource,
    Signals,
    SpanEvent,
    json_reader,
)
from faultlens.ingest.formats.telemetry.values import hex_id, text, whole
from faultlens.ingest.json_documents import has_key
from faultlens.ingest.sources import Source


def _entry(entry: Any, signals: Signals) -> None:
    if isinstance(entry, list):
        signals.each("entry", entry, _entry, signals)
    else:
        _span(entry, signals)


def _span(span: dict[str, Any], signals: Signals) -> None:
    if "binaryAnnotations" in span:
        raise ValueError("this is Zipkin v1; export it from /api/v2 instead")
    tags = dict(span.get("tags") or {})
    if peer := (span.get("remoteEndpoint") or {}).get("serviceName"):
        tags.setdefault("peer.service", peer)
    start_ns = whole(span.get("timestamp") or 0, 1000)
    duration = span.get("duration")
    signals.span(
        Resource({"service.name": (span.get("localEndpoint") or {}).get("serviceName")}),
        tags,
        [_event(annotation) for annotation in span.get("annotations") or ()],
        trace_id=hex_id(span["traceId"], 32, trimmed=True),
        span_id=hex_id(span["id"], 16, trimmed=True),
        parent_span_id=hex_id(span.get("parentId"), 16, trimmed=True),
        name=text(span.get("name")) or "",
        kind=enum(span.get("kind"), "span_kind_", SPAN_KINDS),
        start_ns=start_ns,
        end_ns=start_ns + whole(duration, 1000) if start_ns and duration is not None else None,
        # The tag marks an error even when it is empty.
        is_error="error" in tags,
        status_message=text(tags.get("error")),
    )


def _event(annotation: dict[str, Any]) -> SpanEvent:
    name = text(annotation.get("value")) or ""
    attributes: dict[str, Any] = {}
    # OpenTelemetry's exporters pack an event as `"name": {attributes}`, some with outer braces.
    packed = as_record(name) or as_record(f"{{{name}}}") or {}
    if [type(value) for value in packed.values()] == [dict]:
        [(name, attributes)] = packed.items()
    return SpanEvent(name, whole(annotation.get("timestamp") or 0, 1000), attributes)


def _recognizes(source: Source) -> bool:
    # JSON logs have a `traceId` and an `id` too, but nothing else of a span.
    return (
        has_key(source, "traceId")
        and has_key(source, "id")
        and (
            has_key(source, "localEndpoint|binaryAnnotations")
            or (has_key(source, "duration") and not has_key(source, "message|msg|level"))
        )
    )


FORMAT = Format("zipkin-json", 2, _recognizes, json_reader(_entry))
