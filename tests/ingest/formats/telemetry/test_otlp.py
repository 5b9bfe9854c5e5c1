import base64
import gzip
import json

import pytest

from faultlens.core.errors import InputError
from support.reading import read
from support.telemetry import (
    START,
    TRACE,
    TRACEBACK,
    event,
    jsonl,
    log,
    logs,
    logs_of,
    metrics,
    points_of,
    span,
    spans_of,
    traces,
)

PLAIN = read(jsonl(traces(span(0xAB, kind=2, error=True))))


def in_base64(digits):
    return base64.b64encode(bytes.fromhex(digits)).decode()


@pytest.mark.parametrize(
    "spelling",
    [
        {"traceId": TRACE.upper(), "spanId": "00000000000000AB"},
        {"traceId": in_base64(TRACE), "spanId": in_base64("00000000000000ab")},
        {"startTimeUnixNano": START + 0xAB * 1000},
        {"kind": "SPAN_KIND_SERVER", "status": {"code": "STATUS_CODE_ERROR"}},
        {"parentSpanId": "0" * 16, "events": [], "links": None, "droppedEventsCount": 0},
    ],
)
def test_other_spellings_give_the_same_row(spelling):
    assert read(jsonl(traces(span(0xAB, kind=2, error=True) | spelling))) == PLAIN


def test_ids_and_times_are_exact():
    [row] = PLAIN.rows
    assert (row.trace_id, row.span_id) == (TRACE, "00000000000000ab")
    assert (row.time_ns, row.kind, row.is_error) == (START + 171_000, "server", True)


@pytest.mark.parametrize(
    "renames",
    [
        {"resourceSpans": "resource_spans", "scopeSpans": "scope_spans", "traceId": "trace_id"},
        {"startTimeUnixNano": "start_time_unix_nano", "stringValue": "string_value"},
        {"scopeSpans": "instrumentationLibrarySpans"},
        {"resourceSpans": "batches"},
    ],
)
def test_snake_case_and_old_keys(renames):
    text = jsonl(traces(span(0xAB, kind=2, error=True)))
    for current, other in renames.items():
        text = text.replace(current, other)
    assert read(text) == PLAIN


@pytest.mark.parametrize("written", [2**63 - 1, str(2**63 - 1)])
def test_64_bit_values_never_pass_through_a_float(written):
    pair = {"key": "n", "value": {"intValue": written}}
    counter = {"name": "n", "sum": {"dataPoints": [{"asInt": written}]}}
    evidence = read(jsonl(traces(span(attributes=[pair])), metrics(counter)))
    assert json.loads(spans_of(evidence)[0].attributes) == {"n": 2**63 - 1}
    assert points_of(evidence)[0].int_value == 2**63 - 1


def test_omitted_defaults():
    bare = {
        "resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": TRACE, "spanId": "1" * 16}]}]}]
    }
    [row] = read(jsonl(bare)).rows
    assert (row.name, row.is_error, row.service, row.time_ns) == ("", False, None, None)


def test_never_a_silent_zero():
    assert "holds no spans" in read('{"resourceSpans": []}').warnings[0]
    with pytest.raises(InputError, match="'spanList' is not a field of OTLP"):
        read(jsonl(traces(span())).replace('"spans"', '"spanList"'))


def test_a_bad_span_is_named_and_the_others_load():
    evidence = read(jsonl(traces(span(1)), traces(span(2), span(3, traceId="ABC"))))
    assert len(evidence.rows) == 2
    assert evidence.problems == [
        "line 2, resource 1, scope 1, span 2: the id 'ABC' is not 32 hex digits or their base64"
    ]


def test_a_grown_file_adds_only_its_new_lines(tmp_path, ingest, sql):
    raised = event("exception", {"exception.stacktrace": TRACEBACK})
    text = jsonl(
        traces(span(1, events=[raised])),
        logs(log("retry"), log("retry")),
        logs(log("retry")),
        traces(span(2)),
    )
    counts = "SELECT (SELECT count(*) FROM {}), (SELECT count(*) FROM {}), count(*) FROM errors"
    file = tmp_path / "otel.jsonl"
    file.write_text(text[: text.rindex("retry")])
    [problem] = ingest(file).problems
    assert "line 3: not valid JSON: it ends in the middle" in problem
    assert sql(counts.format("spans", "logs")) == [(1, 2, 1)]
    file.write_bytes(gzip.compress(text.encode()))
    assert not ingest(file).problems
    assert sql(counts.format("spans", "logs")) == [(2, 3, 1)]


def test_a_trace_cut_at_2048_bytes_is_incomplete():
    frames = "".join(f'  File "/srv/a.py", line {n}, in f{n}\n    f{n + 1}()\n' for n in range(99))
    values = {
        "exception.type": "KeyError",
        "exception.message": "'sku'",
        "exception.stacktrace": f"Traceback (most recent call last):\n{frames}"[:2048],
    }
    [error] = read(jsonl(traces(span(events=[event("exception", values)])))).errors
    [raised] = error.stack.exceptions
    assert (raised.type, raised.message, raised.incomplete) == ("KeyError", "'sku'", True)


@pytest.mark.parametrize(
    ("resource", "values", "flag"),
    [
        (
            {"deployment.environment": "prod", "vcs.repository.ref.revision": "AB" * 20},
            {
                "code.filepath": "shop/cart.py",
                "code.lineno": 2,
                "code.namespace": "shop.cart",
                "code.function": "total",
                "test.suite": "tests.test_cart",
                "test.name": "test_total",
                "http.status_code": 500,
                "guid:x-request-id": "r1",
            },
            "feature_flag.variant",
        ),
        (
            {"deployment.environment.name": "prod", "vcs.ref.head.revision": "ab" * 20},
            {
                "code.file.path": "shop/cart.py",
                "code.line.number": 2,
                "code.function.name": "shop.cart.total",
                "test.case.name": "tests.test_cart::test_total",
                "http.response.status_code": 500,
                "http.request.header.x-request-id": ["r1"],
            },
            "feature_flag.result.variant",
        ),
    ],
)
def test_old_and_current_attribute_names(resource, values, flag):
    evaluated = event("feature_flag.evaluation", {"feature_flag.key": "tax", flag: "on"})
    failed = span(values=values, events=[evaluated], error=True)
    evidence = read(jsonl(traces(failed, resource=resource)))
    [row] = evidence.rows
    assert (row.env, row.commit_sha, row.request_id) == ("prod", "ab" * 20, "r1")
    assert (row.path, row.line, row.symbol) == ("shop/cart.py", 2, "shop.cart.total")
    assert (row.test_name, row.error_code) == ("tests.test_cart::test_total", "500")
    assert (row.feature_flags, evidence.errors) == ('{"tax":"on"}', [])


def test_exceptions_in_events_and_logs_become_errors():
    values = {"exception.type": "ZeroDivisionError", "exception.stacktrace": TRACEBACK}
    evidence = read(
        jsonl(
            traces(span(events=[event("exception", values)], error=True)),
            logs(log("failed", values, traceId=TRACE, severityNumber=17)),
        )
    )
    assert [(e.source, e.trace_id, e.service) for e in evidence.errors] == [
        ("span", TRACE, "shop"),
        ("log", TRACE, "shop"),
    ]
    for error in evidence.errors:
        assert error.stack.exceptions[0].frames[0].path == "/srv/shop/cart.py"
    assert [row.error_code for row in evidence.rows] == ["ZeroDivisionError"] * 2
    assert logs_of(evidence)[0].severity == "error"


@pytest.mark.parametrize(
    "captured",
    [
        {"http.request.body": '{"sku": "kettle", "count": 2}'},
        {"http.request.body.content": '{"count": 2, "sku": "kettle"}'},
        {"request_body": {"sku": "kettle", "count": 2}},
        {"http.request.body.sku": "kettle", "http.request.body.count": 2},
        {"req": {"body": {"sku": "kettle", "count": 2}}},
    ],
)
def test_a_body_is_stored_under_one_key(captured):
    values = captured | {"http.method": "POST", "http.url": "/cart", "http.request.body.size": 9}
    raised = event("exception", {"exception.type": "KeyError"})
    evidence = read(jsonl(traces(span(values=values, events=[raised]))))
    [row], [error] = evidence.rows, evidence.errors
    body, stored = {"sku": "kettle", "count": 2}, json.loads(row.attributes)
    assert stored.pop("http.request.body") == body
    assert stored == {"http.method": "POST", "http.url": "/cart", "http.request.body.size": 9}
    request = {"method": "POST", "url": "/cart", "headers": {}, "body": body}
    assert json.loads(error.request) == request
    assert error.payload_fingerprint == row.payload_fingerprint is not None


def test_a_fingerprint_follows_the_shape_and_not_the_values():
    bodies = ['{"a":[1,2],"b":"x"}', '{"b":"y","a":[3.5]}', '{"a":["1"],"b":"x"}', "a=1&b=x"]
    spans = [span(n, values={"http.request.body": body}) for n, body in enumerate(bodies, 1)]
    first, same, *others = (row.payload_fingerprint for row in read(jsonl(traces(*spans))).rows)
    assert first == same
    assert len({first, *others}) == 3


def test_a_body_does_not_reach_the_store(tmp_path, ingest, sql):
    values = {"request.body": '{"note": "leave it at the door"}', "exception.type": "KeyError"}
    file = tmp_path / "otel.jsonl"
    file.write_text(
        jsonl(
            traces(span(values=values, events=[event("exception", values)])),
            logs(log({"msg": "received", "body": {"note": "leave it at the door"}})),
        )
    )
    ingest(file)
    for view in ("spans", "logs", "errors"):
        [(row, fingerprint)] = sql(f"SELECT t::VARCHAR, payload_fingerprint FROM {view} t")
        assert fingerprint
        assert "door" not in row
