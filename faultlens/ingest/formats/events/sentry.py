"""Sentry events as its SDKs send them: as JSON, or in an envelope."""

import re
from typing import Any
from urllib.parse import urlencode

from faultlens.core.decoding import decode
from faultlens.core.stacks.models import Raised, Stack
from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats.events import sentry_envelopes
from faultlens.ingest.formats.events.sentry_stacks import read_stack, values_of
from faultlens.ingest.formats.telemetry.bodies import parse_body
from faultlens.ingest.formats.telemetry.conventions import BODY, Attributes
from faultlens.ingest.formats.telemetry.log_records import severity
from faultlens.ingest.formats.telemetry.signals import Resource, Signals, collect, json_reader
from faultlens.ingest.formats.telemetry.values import instant, optional_id, text
from faultlens.ingest.json_documents import has_key, parse, split_documents
from faultlens.ingest.sources import Source

# `shop@1.4.2` is the usual form of a release, and the only place where an event names its service.
_RELEASE = re.compile(r"(.+)@([^@]+)")
_NOT_ERRORS = (None, "ok", "cancelled", "unknown", "unknown_error")
_INTERFACES = frozenset({"exception", "logentry", "stacktrace", "threads", "sdk", "contexts"})


def _document(document: Any, signals: Signals) -> None:
    if isinstance(document, list):
        signals.each("event", document, _event, signals)
    else:
        _event(document, signals)


def _event(event: dict[str, Any], signals: Signals) -> None:
    if not _is_event(event):
        raise ValueError("not a Sentry event")
    contexts = event.get("contexts") or {}
    tags, request = _pairs(event.get("tags")), _request(event.get("request") or {})
    resource = _resource(event.get("release"), event.get("environment"), tags)
    flags = {flag["flag"]: flag.get("result") for flag in values_of(contexts.get("flags"))}
    attributes = {
        **tags,
        **{f"http.request.header.{name.lower()}": v for name, v in request["headers"].items()},
        "http.request.method": request["method"],
        "url.full": request["url"],
        BODY: request["body"],
        "feature_flags": flags or None,
        "sentry.event_id": event.get("event_id"),
        "sentry.transaction": event.get("transaction"),
    }
    attributes = {key: value for key, value in attributes.items() if value is not None}
    trace = contexts.get("trace") or {}
    if event.get("type") == "transaction":
        root = event | trace | {"description": event.get("transaction"), "data": attributes}
        signals.each("span", [root, *(event.get("spans") or ())], _span, signals, resource)
        return

    ids = {"trace_id": optional_id(trace.get("trace_id"), 32)}
    signals.each(
        "breadcrumb", values_of(event.get("breadcrumbs")), _breadcrumb, signals, resource, ids
    )
    message, level = _message(event), severity(event.get("level") or "error")
    stack = read_stack(event, message)
    surfaced = stack.exceptions[0] if stack else Raised(None, message)
    log = signals.log(
        resource,
        attributes,
        stacks=(),
        time_ns=instant(event.get("timestamp")),
        span_id=optional_id(trace.get("span_id"), 16),
        body=message or ": ".join(filter(None, (surfaced.type, surfaced.message))) or None,
        severity=level,
        logger=text(event.get("logger")),
        **ids,
    )
    if event.get("exception") or level in ("error", "fatal"):
        log.error_code = surfaced.type
        error = signals.error(stack or Stack([surfaced]), "sentry", log, 0, request)
        error.record_id = optional_id(event.get("event_id"), 32) or error.record_id


def _resource(release: Any, environment: Any, tags: Attributes) -> Resource:
    named = _RELEASE.fullmatch(text(release) or "")
    attributes = {
        "service.name": tags.get("service") or tags.get("service.name") or (named and named[1]),
        "service.version": named[2] if named else release,
        "deployment.environment.name": environment,
    }
    return Resource({key: value for key, value in attributes.items() if value})


def _message(event: dict[str, Any]) -> str | None:
    entry = event.get("logentry") or event.get("message")
    return text(entry.get("formatted") or entry.get("message") if type(entry) is dict else entry)


def _request(request: dict[str, Any]) -> Attributes:
    url, query = text(request.get("url")), request.get("query_string")
    if url and query and "?" not in url:
        url += "?" + (query.lstrip("?") if isinstance(query, str) else urlencode(_pairs(query)))
    return {
        "method": request.get("method"),
        "url": url,
        "headers": _pairs(request.get("headers")),
        "body": parse_body(request.get("data")),
    }


def _pairs(pairs: Any) -> Attributes:
    """Tags and headers come as an object, as pairs, or as `{key, value}` entries."""
    if isinstance(pairs, dict):
        return pairs
    return dict((p["key"], p["value"]) if type(p) is dict else p for p in pairs or () if p)


def _breadcrumb(
    crumb: dict[str, Any], signals: Signals, resource: Resource, ids: dict[str, Any]
) -> None:
    data = dict(crumb.get("data") or {})
    if "body" in data:
        data[BODY] = data.pop("body")
    call = (text(data.get(key)) for key in ("http.method", "method", "url"))
    signals.log(
        resource,
        data,
        stacks=(),
        time_ns=instant(crumb.get("timestamp")),
        body=text(crumb.get("message")) or " ".join(filter(None, call)) or None,
        severity=severity(crumb.get("level") or "info"),
        logger=text(crumb.get("category")),
        **ids,
    )


def _span(span: dict[str, Any], signals: Signals, resource: Resource) -> None:
    is_error = span.get("status") not in _NOT_ERRORS
    signals.span(
        resource,
        _pairs(span.get("tags")) | (span.get("data") or {}),
        (),
        trace_id=optional_id(span["trace_id"], 32),
        span_id=optional_id(span["span_id"], 16),
        parent_span_id=optional_id(span.get("parent_span_id"), 16),
        name=text(span.get("description") or span.get("op")) or "",
        start_ns=instant(span.get("start_timestamp")),
        end_ns=instant(span.get("timestamp")),
        is_error=is_error,
        status_message=text(span["status"]) if is_error else None,
    )


def _log(entry: dict[str, Any], signals: Signals) -> None:
    attributes = {key: held["value"] for key, held in (entry.get("attributes") or {}).items()}
    signals.log(
        _resource(attributes.get("sentry.release"), attributes.get("sentry.environment"), {}),
        attributes,
        time_ns=instant(entry.get("timestamp")),
        trace_id=optional_id(entry.get("trace_id"), 32),
        body=text(entry.get("body")),
        severity=severity(entry.get("level")),
    )


def _item(item: sentry_envelopes.EnvelopeItem, signals: Signals) -> None:
    payload = parse(decode(item.payload))
    if item.type == "log":
        signals.each("record", payload["items"], _log, signals)
    else:
        _event({"event_id": item.envelope.get("event_id"), "type": item.type} | payload, signals)


def _is_event(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if "event_id" in value:
        return "platform" in value or "message" in value or not _INTERFACES.isdisjoint(value)
    return isinstance(value.get("exception"), dict) and "values" in value["exception"]


def _recognizes(source: Source) -> bool:
    if not has_key(source, "event_id|exception|breadcrumbs|contexts"):
        return False
    documents, _ = split_documents(source.head)
    if not documents:
        # Longer than the head, or broken.
        return has_key(source, "stacktrace|mechanism|breadcrumbs|logentry|sdk|platform")
    first = documents[0].value
    first = first[0] if isinstance(first, list) else first
    # A line of a log may have an `event_id` and a message too.
    return _is_event(first) and bool(
        _INTERFACES & first.keys() or "platform" in first or optional_id(first["event_id"], 32)
    )


def _read_envelope(source: Source) -> Evidence:
    # Attachments are counted in bytes, and need not be text.
    data = source.bytes() if source.encoding == "utf-8" else source.text().encode()

    def read_items(signals: Signals) -> None:
        for number, item in enumerate(sentry_envelopes.items(data), 1):
            signals.attempt("event", number, _item, item, signals)

    return collect(source, lambda signals: signals.attempt("envelope", 0, read_items, signals))


EVENT = Format("sentry-event", 1, _recognizes, json_reader(_document))
ENVELOPE = Format(
    "sentry-envelope", 1, lambda source: sentry_envelopes.is_envelope(source.head), _read_envelope
)
