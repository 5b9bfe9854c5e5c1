"""Traces as Jaeger's query API and its "Download JSON" button give them."""

from typing import Any

from faultlens.ingest.evidence import Format
from faultlens.ingest.formats.telemetry.conventions import Attributes
from faultlens.ingest.formats.telemetry.otlp import SPAN_KINDS
from faultlens.ingest.formats.telemetry.signals import (
    Resource,
    Signals,
    SpanEvent,
    json_reader,
)
from faultlens.ingest.formats.telemetry.values import hex_id, int64, text, whole
from faultlens.ingest.json_documents import has_key
from faultlens.ingest.sources import Source


def _document(document: Any, signals: Signals) -> None:
    if isinstance(document, list):
        signals.each("trace", document, _trace, signals)
    elif "data" in document:
        signals.each("trace", document["data"], _trace, signals)
    else:
        _trace(document, signals)


def _trace(trace: dict[str, Any], signals: Signals) -> None:
    processes = {key: _process(entry) for key, entry in (trace.get("processes") or {}).items()}
    signals.each("span", trace["spans"], _span, signals, processes)


def _process(process: dict[str, Any]) -> Resource:
    return Resource(_tags(process.get("tags")) | {"service.name": process.get("serviceName")})


def _span(span: dict[str, Any], signals: Signals, processes: dict[str, Resource]) -> None:
    tags = _tags(span.get("tags"))
    trace_id = hex_id(span["traceID"], 32, trimmed=True)
    references = sorted(span.get("references") or (), key=lambda r: r.get("refType") != "CHILD_OF")
    parents = (
        reference["spanID"]
        for reference in references
        if hex_id(reference.get("traceID"), 32, trimmed=True) in (trace_id, None)
    )
    start_ns = whole(span.get("startTime") or 0, 1000)
    signals.span(
        processes.get(span.get("processID", "")) or _process(span.get("process") or {}),
        tags,
        [_event(log) for log in span.get("logs") or ()],
        trace_id=trace_id,
        span_id=hex_id(span["spanID"], 16, trimmed=True),
        parent_span_id=hex_id(next(parents, span.get("parentSpanID")), 16, trimmed=True),
        name=text(span.get("operationName")) or "",
        kind=kind if (kind := tags.get("span.kind")) in SPAN_KINDS else None,
        start_ns=start_ns,
        end_ns=start_ns and start_ns + whole(span.get("duration") or 0, 1000),
        is_error=str(tags.get("error")).lower() == "true"
        or tags.get("otel.status_code") == "ERROR",
        status_message=text(tags.get("otel.status_description")),
    )


def _event(log: dict[str, Any]) -> SpanEvent:
    fields = _tags(log.get("fields"))
    name = text(fields.pop("event", None))
    # OpenTracing's way to record an exception.
    if name == "error" and (message := fields.get("message") or fields.get("error.object")):
        fields.setdefault("exception.message", message)
    return SpanEvent(name, whole(log.get("timestamp") or 0, 1000), fields)


def _tags(tags: Any) -> Attributes:
    return {tag["key"]: _tag_value(tag) for tag in tags or ()}


def _tag_value(tag: dict[str, Any]) -> Any:
    # Numbers too large for JavaScript are written as strings.
    value = tag.get("value")
    return (int64(value) or value) if tag.get("type") == "int64" else value


def _recognizes(source: Source) -> bool:
    return (
        has_key(source, "operationName") and has_key(source, "spans") and has_key(source, "spanID")
    )


FORMAT = Format("jaeger-json", 2, _recognizes, json_reader(_document))
