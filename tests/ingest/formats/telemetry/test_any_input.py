"""Whatever the file, a reader ends in rows that can be stored, or in `InputError`."""

import json
from contextlib import suppress
from functools import reduce
from operator import getitem

import pytest
from google.protobuf.json_format import ParseDict
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from faultlens.core.errors import InputError
from faultlens.core.home import Home
from faultlens.core.settings import Redaction
from faultlens.ingest.formats import events, telemetry
from faultlens.ingest.resolve import Resolver
from faultlens.ingest.sources import Source
from faultlens.store.columns import to_tables
from faultlens.store.redaction.redactor import Redactor
from support import telemetry as otlp
from support.reading import damaged

FORMATS = {format_.name: format_ for format_ in (*telemetry.FORMATS, *events.FORMATS)}
VALUES = {
    "code.filepath": "a.py",
    "code.lineno": 1,
    "code.function": "f",
    "test.name": "t",
    "request.id": "r",
    "request.body": {"a": [1]},
    "feature_flag.key": "k",
    "service.version": "1",
    "exception.type": "E",
    "exception.stacktrace": otlp.TRACEBACK,
}
TAGS = [{"key": key, "type": "int64", "value": value} for key, value in VALUES.items()]
POINT = {"count": "1", "sum": 1.5, "asInt": "2", "bucketCounts": ["1"], "positive": {"offset": 1}}
IDS = {"trace_id": otlp.TRACE, "span_id": "1" * 16}
TIME = "2024-01-01T00:00:00Z"
SENTRY = {
    "event_id": "a" * 32,
    "platform": "java",
    "timestamp": 1_700_000_000.5,
    "release": "shop@1",
    "tags": [["a", "b"]],
    "contexts": {"trace": IDS, "flags": {"values": [{"flag": "f", "result": True}]}},
    "request": {"url": "/", "query_string": [["a", "b"]], "headers": {"A": "b"}, "data": "a=1"},
    "breadcrumbs": [{"message": "m", "data": {"url": "/"}}],
    "exception": [
        {"type": "A", "mechanism": {"exception_id": 1, "parent_id": 0}},
        {
            "type": "B",
            "value": "b",
            "mechanism": {"exception_id": 0},
            "stacktrace": {"frames": [{"filename": "A.java", "module": "a.A", "lineno": 1}]},
        },
    ],
}
DOCUMENTS = {
    "otlp-json": [
        otlp.traces(otlp.span(values=VALUES, kind=2, events=[otlp.event("exception", VALUES)])),
        otlp.logs(otlp.log({"msg": "m", "level": 30}, VALUES, severityNumber=9)),
        otlp.metrics({"name": "m", "unit": "s", "histogram": {"dataPoints": [POINT]}}),
    ],
    "jaeger-json": [
        {
            "processes": {"p": {"serviceName": "s", "tags": TAGS}},
            "spans": [
                {"traceID": "1", "spanID": "2", "operationName": "o", "processID": "p"}
                | {"startTime": 1, "duration": 1, "tags": TAGS, "logs": [{"fields": TAGS}]}
            ],
        }
    ],
    "zipkin-json": [
        {"traceId": "1", "id": "2", "name": "n", "kind": "SERVER", "timestamp": 1, "duration": 1}
        | {"localEndpoint": {"serviceName": "s"}, "tags": VALUES, "annotations": [{"value": "v"}]}
    ],
    "otel-console": [
        {"name": "n", "context": IDS | {"trace_state": "[]"}, "kind": "SpanKind.SERVER"}
        | {"start_time": TIME, "end_time": TIME, "status": {"status_code": "ERROR"}}
        | {"attributes": VALUES, "resource": {"attributes": {}, "schema_url": ""}}
    ],
    "sentry-event": [SENTRY],
    "sentry-envelope": [{}, {"type": "attachment", "length": 2}, {}, {"type": "event"}, SENTRY],
    "json-log": [{"time": TIME, "level": "error", "msg": "m", "caller": "a.go:1"} | VALUES | IDS],
}
JOB = f"=== FAILURES ===\n___ test_a ___\n{otlp.TRACEBACK}\nFAILED a.py::test_a - x\nERROR x=1"
SAMPLES = {name: otlp.jsonl(*documents).encode() for name, documents in DOCUMENTS.items()} | {
    "otlp-protobuf": ParseDict(
        otlp.traces(otlp.span(values=VALUES, traceId="A" * 21 + "Q==", spanId="A" * 10 + "E=")),
        TracesData(),
    ).SerializeToString(),
    "text-log": "".join(f"2024-01-01T00:00:00.0Z {line}\n" for line in JOB.split("\n")).encode(),
}
ODD_VALUES = [None, True, -1, 2**64 - 1, 1e300, "", "x", "9" * 30, [], [[1]], {}, {"a": {}}]


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("any")
    resolver = Resolver(None, Redactor.for_home(Home(folder), Redaction()))

    def run(name, content):
        (folder / "file").write_bytes(content)
        source = Source("file", folder / "file")
        first = next((f.name for f in FORMATS.values() if f.recognizes(source)), None)
        with suppress(InputError):
            return first, to_tables(resolver.rows(FORMATS[name].read(source), "slot"))
        return first, None

    return run


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


@pytest.mark.parametrize("name", FORMATS)
def test_the_samples_are_read(load, name):
    recognized, tables = load(name, SAMPLES[name])
    assert recognized == name
    assert "errors" in tables


@pytest.mark.parametrize("name", FORMATS)
@given(data=st.data())
def test_damaged_bytes(load, name, data):
    load(name, data.draw(damaged(SAMPLES[name])))


@pytest.mark.parametrize("name", DOCUMENTS)
@settings(max_examples=150)
@given(data=st.data(), odd=st.sampled_from(ODD_VALUES))
def test_any_value_in_any_place(load, name, data, odd):
    documents = json.loads(json.dumps(DOCUMENTS[name]))
    *path, last = data.draw(st.sampled_from(list(places(documents))))
    reduce(getitem, path, documents)[last] = odd
    load(name, otlp.jsonl(*documents).encode())
