"""Spans and logs as the OpenTelemetry Python SDK's console exporters print them."""

from typing import Any

from faultlens.ingest.evidence import Format
from faultlens.ingest.formats.telemetry.log_records import severity, unpack
from faultlens.ingest.formats.telemetry.otlp import SPAN_KINDS
from faultlens.ingest.formats.telemetry.otlp_values import enum
from faultlens.ingest.formats.telemetry.signals import (
    Resource,
    Signals,
    SpanEvent,
    json_reader,
)
from faultlens.ingest.formats.telemetry.values import hex_id, instant, text
from faultlens.ingest.json_documents import has_key
from faultlens.ingest.sources import Source


def _record(record: dict[str, Any], signals: Signals) -> None:
    resource = Resource(record["resource"]["attributes"])
    attributes = record.get("attributes") or {}
    if "severity_number" in record:
        fields, attributes = unpack(record.get("body"), attributes)
        signals.log(
            resource,
            attributes,
            time_ns=instant(record.get("timestamp") or record.get("observed_timestamp")),
            trace_id=hex_id(record.get("trace_id"), 32),
            span_id=hex_id(record.get("span_id"), 16),
            body=fields["body"],
            severity=severity(record.get("severity_text")),
        )
        return
    events = [
        SpanEvent(text(event["name"]), instant(event["timestamp"]), event["attributes"] or {})
        for event in record.get("events") or ()
    ]
    signals.span(
        resource,
        attributes,
        events,
        trace_id=hex_id(record["context"]["trace_id"], 32),
        span_id=hex_id(record["context"]["span_id"], 16),
        parent_span_id=hex_id(record.get("parent_id"), 16),
        name=text(record["name"]) or "",
        kind=enum(record["kind"].removeprefix("SpanKind."), "span_kind_", SPAN_KINDS),
        start_ns=instant(record["start_time"]),
        end_ns=instant(record["end_time"]),
        is_error=record["status"]["status_code"] == "ERROR",
        status_message=text(record["status"].get("description")),
    )


def _recognizes(source: Source) -> bool:
    return has_key(source, "schema_url") and has_key(source, "trace_state|severity_number")


FORMAT = Format("otel-console", 2, _recognizes, json_reader(_record))
