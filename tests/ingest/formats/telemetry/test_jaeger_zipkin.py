import json

import pytest

from faultlens.core.errors import InputError
from support.reading import read
from support.telemetry import TRACEBACK


def tags(values):
    return [{"key": key, "type": "string", "value": value} for key, value in values.items()]


def zipkin_span(service, kind, **fields):
    return {
        "traceId": "A03EE8FFF1DCD9B9",
        "id": "00000000000000ab",
        "kind": kind,
        "name": "get",
        "timestamp": 1_700_000_000_000_001,
        "duration": 7,
        "localEndpoint": {"serviceName": service},
    } | fields


def test_jaeger():
    raised = {"event": "error", "error.kind": "ZeroDivisionError", "stack": TRACEBACK}
    child = {
        "traceID": "1f",
        "spanID": "b",
        "operationName": "total",
        "references": [
            {"refType": "CHILD_OF", "traceID": "99", "spanID": "c"},
            {"refType": "CHILD_OF", "traceID": "1f", "spanID": "a"},
        ],
        "startTime": 1_700_000_000_000_001,
        "duration": 7,
        "tags": tags({"error": True, "span.kind": "server"}),
        "logs": [{"timestamp": 1_700_000_000_000_002, "fields": tags(raised)}],
        "processID": "p1",
    }
    twin = child | {"operationName": "other", "logs": []}
    trace = {"spans": [child, twin], "processes": {"p1": {"serviceName": "shop"}}}
    evidence = read(json.dumps({"data": [trace]}))
    row, other = evidence.rows
    assert (row.trace_id, row.parent_span_id) == ("1f".zfill(32), "a".zfill(16))
    assert (row.service, row.kind, row.is_error) == ("shop", "server", True)
    assert (row.time_ns, row.end_ns - row.time_ns) == (1_700_000_000_000_001_000, 7000)
    assert row.record_id != other.record_id
    assert evidence.errors[0].stack.exceptions[0].frames[0].function == "total"


def test_zipkin_client_and_server_with_one_id_are_two_rows():
    halves = [zipkin_span("web", "CLIENT"), zipkin_span("shop", "SERVER", tags={"error": ""})]
    client, server = read(json.dumps(halves)).rows
    assert client.trace_id == "a03ee8fff1dcd9b9".zfill(32)
    assert (client.span_id, client.is_error, server.is_error) == (server.span_id, False, True)
    assert client.record_id != server.record_id


@pytest.mark.parametrize("packed", ['"exception":{}', '{{"exception": {}}}'])
def test_zipkin_annotations_carry_opentelemetry_events(packed):
    value = packed.format(json.dumps({"exception.type": "KeyError"}))
    span = zipkin_span("shop", "SERVER", annotations=[{"timestamp": 1, "value": value}])
    [error] = read(json.dumps([[span]])).errors
    assert error.stack.exceptions[0].type == "KeyError"


def test_zipkin_v1_is_refused():
    with pytest.raises(InputError, match="Zipkin v1"):
        read(json.dumps([{"traceId": "1", "id": "2", "binaryAnnotations": []}]))
