"""Small OTLP documents, and what readers make of them."""

import json
import time

from faultlens.store.rows.telemetry import Log, MetricPoint, Span

TRACE = "5b8efff798038103d269b633813fc60c"
START = 1_700_000_000_123_456_789
TRACEBACK = """\
Traceback (most recent call last):
  File "/srv/shop/api.py", line 8, in checkout
    return total(cart)
  File "/srv/shop/cart.py", line 2, in total
    return 1 / len(cart)
ZeroDivisionError: division by zero"""


def attributes(values):
    return [{"key": key, "value": any_value(value)} for key, value in (values or {}).items()]


def any_value(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": attributes(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [any_value(item) for item in value]}}
    kind = {str: "stringValue", bool: "boolValue", int: "intValue", float: "doubleValue"}
    return {kind[type(value)]: value}


def span(number=1, name="GET /", parent=None, values=None, *, error=False, trace=TRACE, **fields):
    return {
        "traceId": trace,
        "spanId": f"{number:016x}",
        "parentSpanId": f"{parent:016x}" if parent else "",
        "name": name,
        "startTimeUnixNano": str(START + number * 1000),
        "endTimeUnixNano": str(START + 5_000_000),
        "attributes": attributes(values),
        "status": {"code": 2 if error else 0},
    } | fields


def served(number, age_s=0, raised=None, *, failed=False, name="GET /", ms=1, values=None):
    """A request's own span, in a trace of the same number."""
    start = time.time_ns() - int(age_s * 10**9)
    stack = (
        'Traceback (most recent call last):\n  File "/srv/prices.py", line 5, in net\n'
        f"    return gross * 100 // (100 + TAX)\n{raised}: no"
    )
    said = {"exception.type": raised, "exception.message": "no", "exception.stacktrace": stack}
    is_error = bool(raised or failed)
    method, _, path = name.partition(" ")
    known = {"http.request.method": method, "url.path": path}
    return span(
        number,
        name,
        values=known | {"http.response.status_code": 200 + 300 * is_error} | (values or {}),
        error=is_error,
        trace=f"{number:032x}",
        kind=2,
        startTimeUnixNano=str(start),
        endTimeUnixNano=str(start + int(ms * 10**6)),
        events=[event("exception", said) | {"timeUnixNano": str(start)}] if raised else [],
    )


def below(parent, number, name, values=None, *, ms=0.01, kind=3, error=False):
    start = int(parent["startTimeUnixNano"]) + number
    return span(number, name, None, values, error=error, trace=parent["traceId"], kind=kind) | {
        "spanId": f"{number:08x}{parent['spanId'][-8:]}",
        "parentSpanId": parent["spanId"],
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + int(ms * 10**6)),
    }


def event(name, values):
    return {"name": name, "timeUnixNano": str(START + 1), "attributes": attributes(values)}


def log(body, values=None, after_ms=0, **fields):
    time = str(START + after_ms * 10**6)
    return {
        "timeUnixNano": time,
        "body": any_value(body),
        "attributes": attributes(values),
    } | fields


def request(signal, key, records, resource):
    resource = {"attributes": attributes({"service.name": "shop"} | (resource or {}))}
    return {f"resource{signal}": [{"resource": resource, f"scope{signal}": [{key: [*records]}]}]}


def traces(*spans, resource=None):
    return request("Spans", "spans", spans, resource)


def logs(*records, resource=None):
    return request("Logs", "logRecords", records, resource)


def metrics(*entries, resource=None):
    return request("Metrics", "metrics", entries, resource)


def jsonl(*documents):
    return "".join(json.dumps(document) + "\n" for document in documents)


def spans_of(evidence):
    return [row for row in evidence.rows if isinstance(row, Span)]


def logs_of(evidence):
    return [row for row in evidence.rows if isinstance(row, Log)]


def points_of(evidence):
    return [row for row in evidence.rows if isinstance(row, MetricPoint)]
