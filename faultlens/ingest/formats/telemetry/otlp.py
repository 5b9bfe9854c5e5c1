"""OTLP traces, logs and metrics as JSON or JSON Lines.

Protobuf's own JSON parser is of no use here: it reads hex ids as base64, and corrupts them.
"""

from typing import Any

from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats.telemetry import log_records
from faultlens.ingest.formats.telemetry.otlp_excerpts import documents_of
from faultlens.ingest.formats.telemetry.otlp_metrics import read_metric
from faultlens.ingest.formats.telemetry.otlp_values import any_value, attributes_of, enum
from faultlens.ingest.formats.telemetry.signals import Resource, Signals, SpanEvent, collect
from faultlens.ingest.formats.telemetry.values import hex_id, text, whole
from faultlens.ingest.json_documents import has_key
from faultlens.ingest.sources import Source

SPAN_KINDS = (None, "internal", "server", "client", "producer", "consumer")
_SIGNALS = ("Spans", "Logs", "Metrics")
# Tempo calls its resource spans "batches".
_RESOURCES = (*(f"resource{signal}" for signal in _SIGNALS), "batches")
_SCOPES = tuple(f"{scope}{s}" for scope in ("scope", "instrumentationLibrary") for s in _SIGNALS)
_LEVELS = [name for name in log_records.SEVERITIES for _ in range(4)]


def read_request(request: Any, signals: Signals) -> None:
    """An export request, a query's answer that wraps one, or one resource's part of it."""
    if isinstance(request, list):
        signals.each("entry", request, read_request, signals)
    elif not isinstance(request, dict):
        raise ValueError("not OTLP: expected an object")
    elif keys := [key for key in _RESOURCES if key in request]:
        for key in keys:
            signals.each("resource", request[key], _resource, signals)
    elif not request.keys().isdisjoint(_SCOPES):
        _resource(request, signals)
    elif wrapped := request.get("result") or request.get("trace"):
        read_request(wrapped, signals)
    elif request:
        raise ValueError("not OTLP: it has no resourceSpans, resourceLogs or resourceMetrics")


def _resource(part: dict[str, Any], signals: Signals) -> None:
    resource = Resource(attributes_of(part.get("resource") or {}))
    for key in _lists(part, _SCOPES):
        signals.each("scope", part[key], _scope, signals, resource)


def _scope(part: dict[str, Any], signals: Signals, resource: Resource) -> None:
    for key in _lists(part, ("spans", "logRecords", "logs", "metrics")):
        if key == "spans":
            signals.each("span", part[key], read_span, signals, resource)
        elif key == "metrics":
            signals.each("metric", part[key], read_metric, signals, resource)
        else:
            scope = part.get("scope") or part.get("instrumentationLibrary") or {}
            signals.each("record", part[key], _log, signals, resource, text(scope.get("name")))


def _lists(part: dict[str, Any], expected: tuple[str, ...]) -> list[str]:
    """The expected keys that are there. Records under another key must not pass for none."""
    keys = [key for key in expected if key in part]
    if not keys and (others := [key for key, value in part.items() if isinstance(value, list)]):
        raise ValueError(f"{others[0]!r:.50} is not a field of OTLP at this level")
    return keys


def read_span(span: dict[str, Any], signals: Signals, resource: Resource) -> None:
    status = span.get("status") or {}
    events = [
        SpanEvent(text(e.get("name")), whole(e.get("timeUnixNano") or 0), attributes_of(e))
        for e in span.get("events") or ()
    ]
    signals.span(
        resource,
        attributes_of(span),
        events,
        trace_id=hex_id(span.get("traceId"), 32),
        span_id=hex_id(span.get("spanId"), 16),
        parent_span_id=hex_id(span.get("parentSpanId"), 16),
        name=text(span.get("name")) or "",
        kind=enum(span.get("kind"), "span_kind_", SPAN_KINDS),
        start_ns=whole(span.get("startTimeUnixNano") or 0),
        end_ns=whole(span.get("endTimeUnixNano") or 0),
        is_error=enum(status.get("code"), "status_code_", (None, "ok", "error")) == "error",
        status_message=text(status.get("message")),
    )


def _log(record: dict[str, Any], signals: Signals, resource: Resource, scope: str | None) -> None:
    fields, attributes = log_records.unpack(any_value(record.get("body")), attributes_of(record))
    if event := record.get("eventName"):
        attributes = {"event.name": event} | attributes
    signals.log(
        resource,
        attributes,
        time_ns=whole(record.get("timeUnixNano") or 0)
        or fields.get("time_ns")
        or whole(record.get("observedTimeUnixNano") or 0),
        trace_id=hex_id(record.get("traceId"), 32),
        span_id=hex_id(record.get("spanId"), 16),
        body=fields["body"],
        severity=_severity(record) or fields.get("severity"),
        logger=fields.get("logger") or scope,
    )


def _severity(record: dict[str, Any]) -> str | None:
    number = str(record.get("severityNumber"))
    if number.isdecimal() and 1 <= int(number) <= len(_LEVELS):
        return _LEVELS[int(number) - 1]
    name = number.removeprefix("SEVERITY_NUMBER_").rstrip("234")
    return log_records.severity(name) or log_records.severity(record.get("severityText"))


def _recognizes(source: Source) -> bool:
    return has_key(source, r"(resource|scope|instrumentation_?library)_?(spans|logs|metrics)")


def _read(source: Source) -> Evidence:
    content, request_of = documents_of(source)

    def read(value: Any, signals: Signals) -> None:
        read_request(request_of(value), signals)

    return collect(source, lambda signals: signals.documents(read, content))


FORMAT = Format("otlp-json", 2, _recognizes, _read)
