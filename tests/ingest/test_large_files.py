"""A file that is read in parts is stored exactly as one that is read whole."""

import random

import orjson
import pytest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogsData
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from faultlens.core.home import Home
from faultlens.core.settings import Redaction
from faultlens.ingest import xml_documents
from faultlens.ingest.formats.telemetry import otlp_excerpts, otlp_protobuf, signals, span_stream
from faultlens.ingest.intake import Delivery, ingest
from faultlens.store import store as store_module
from faultlens.store.store import Store

SECRET = "k8Zq3vXw91LmPt4RbYc7"
KEYS = ["url.path", "http.route", "request.id", "code.file.path", "code.line.number", "", 'é"\\']
KEYS += ["code.function.name", "service.name", "test.name", "feature_flag.key", "error.type"]
KEYS += ["exception.message", "a", "b", "Z"]
RARE_KEYS = ["http.request.body", "request.body.name", "stack", "feature_flags", "password"]
VALUES = [
    *({"string_value": text} for text in ("", "x", "shop/cart.py", 'a "b"\n\\', "é☃\x7f", SECRET)),
    *({"int_value": number} for number in (0, 7, -1, 2**63 - 1)),
    *({"double_value": number} for number in (0.0, 2.0, 1e300, float("nan"))),
    {"bool_value": False},
    {"bytes_value": b"\xff\x00"},
    {"array_value": {"values": [{"string_value": "x"}, {"int_value": 1}]}},
    {},
]


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """What the file comes to, which must be the same either way."""

    def load(file, name):
        (home := Home(tmp_path / name)).make_private()
        home.redaction_key.write_bytes(b"k" * 32)
        store = Store(home, Redaction())
        receipt = ingest(store, Delivery([file]))
        tables = {n: t for batch in store.batches.new() for n, t in batch.tables().items()}
        rows = {name: sorted(table.to_pylist(), key=repr) for name, table in tables.items()}
        return rows, sorted(receipt.problems), receipt.warnings

    def compare(content):
        (file := tmp_path / "evidence").write_bytes(content)
        whole = load(file, "whole")
        for module in (otlp_excerpts, otlp_protobuf):
            monkeypatch.setattr(module, "LARGE_BYTES", 0)
        for module in (signals, span_stream, store_module):
            monkeypatch.setattr(module, "PART_ROWS", 24)
        monkeypatch.setattr(xml_documents, "_BLOCK", 7)
        assert load(file, "parts") == whole
        return whole

    return compare


def pairs(chance):
    keys = chance.sample(KEYS, chance.randrange(6))
    keys += [chance.choice(RARE_KEYS + KEYS)] * (chance.random() < 0.1)
    nested = {"kvlist_value": {"values": [{"key": "id", "value": {"int_value": 1}}]}}
    values = [*VALUES, *[nested] * (chance.random() < 0.2)]
    return [KeyValue(key=key, value=AnyValue(**chance.choice(values))) for key in keys]


def traces(chance):
    def rarely(usual, *others):
        return chance.choice(others) if chance.random() < 0.01 else usual

    request = TracesData()
    for _ in range(2):
        named = KeyValue(key="service.name", value={"string_value": "shop"})
        resource = request.resource_spans.add(resource={"attributes": [named, *pairs(chance)]})
        for size in (chance.randrange(1, 60), 0, 3):
            scope = resource.scope_spans.add(scope={"name": "web"}, schema_url="x")
            for _ in range(size):
                span = scope.spans.add(
                    trace_id=rarely(chance.randbytes(16), b"", bytes(16), chance.randbytes(8)),
                    span_id=rarely(chance.randbytes(8), b"abc"),
                    parent_span_id=rarely(chance.choice([b"", bytes(8), b"12345678"]), b"1"),
                    name=chance.choice(["", "GET /", 'say "é"\t']),
                    kind=chance.choice([0, 1, 2, 5, 9, -1]),
                    start_time_unix_nano=rarely(chance.randrange(1, 2**62), 0, 2**63 + 1),
                    end_time_unix_nano=chance.choice([0, chance.randrange(2**62)]),
                    attributes=pairs(chance),
                    flags=chance.randrange(2),
                )
                if chance.random() < 0.3:
                    span.status.code, span.status.message = chance.randrange(3), rarely("", "no")
                if chance.random() < 0.05:
                    span.events.add(name="exception", attributes=pairs(chance))
    return request.SerializeToString()


def prefixed(*messages):
    return b"".join(len(message).to_bytes(4) + message for message in messages)


@pytest.mark.parametrize("seed", range(8))
def test_spans_from_protobuf(stored, seed):
    chance = random.Random(seed)
    content = prefixed(traces(chance), traces(chance)) if seed % 2 else traces(chance)
    rows, _, _ = stored(content)
    assert len(rows["spans"]) > 5


def test_a_damaged_message_and_one_of_logs_among_those_of_spans(stored):
    chance, logs = random.Random(0), LogsData()
    scope = logs.resource_logs.add().scope_logs.add()
    scope.log_records.add(time_unix_nano=5, body={"string_value": "up"}, trace_id=b"1" * 16)
    damaged = traces(chance).replace(b"GET /", b"GET \xff")
    content = prefixed(traces(chance), damaged, logs.SerializeToString(), traces(chance))[:-9]
    rows, problems, _ = stored(content)
    assert len(rows["logs"]) == 1 and rows["spans"]
    assert [any(f"message {n}: " in text for text in problems) for n in (2, 4)] == [True, True]


def export(count, first=0, key="startTimeUnixNano", said=lambda _: {"note": '"spans": [{]\\'}):
    spans = [
        {
            "traceId": f"{number + 1:032x}",
            "spanId": "bad" if number == 700 else f"{number + 1:016x}",
            key: str(number + 1),
            "attributes": [
                {"key": k, "value": {"stringValue": v}} for k, v in said(number).items()
            ],
        }
        for number in range(first, first + count)
    ]
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}], "resource": resource}]}


@pytest.mark.parametrize("option", [None, orjson.OPT_INDENT_2])
def test_one_json_document_whose_resource_comes_last(stored, option):
    content = orjson.dumps(export(800, key="start_time_unix_nano"), option=option)
    rows, [problem], _ = stored(b"\xef\xbb\xbf" + content)
    assert len(rows["spans"]) == 799 and "span 701" in problem
    assert all(row["service"] == "shop" and row["time_ns"] for row in rows["spans"])


def test_json_lines_of_which_one_is_cut_and_one_is_not_strict(stored):
    lines = [orjson.dumps(export(5, first)) for first in range(0, 20, 5)]
    lines[1], lines[2] = lines[1][:300], lines[2].replace(b'"traceId"', b'"x":NaN,"traceId"')
    rows, [problem], _ = stored(b"\r\n".join(lines))
    assert len(rows["spans"]) == 15 and "line 2" in problem


@pytest.mark.parametrize("named_in", [0, 99])
def test_a_secret_that_one_part_gives_away_is_removed_from_the_others(stored, named_in):
    request = export(100, said=lambda n: {"password" if n == named_in else "note": SECRET})
    rows, _, _ = stored(orjson.dumps(request))
    assert len(rows["spans"]) == 100 and SECRET not in repr(rows)


@pytest.mark.parametrize("namespace", ["", ' xmlns="urn:reports"'])
@pytest.mark.parametrize("printed", ["plain", "\x1b[31mred\x1b[0m &#27;[1m"])
def test_junit(stored, namespace, printed):
    cases = "".join(f'<testcase classname="c" name="t{n}"></testcase>\n' for n in range(30))
    failing = '<testcase name="bad"><failure message="m">why</failure></testcase>'
    trace = 'Traceback (most recent call last):\n  File "a.py", line 1, in f\nKeyError: 1'
    inner = f'<testsuite name="in">{failing}<system-out>{printed}\n{trace}</system-out></testsuite>'
    report = f'<testsuites{namespace}><testsuite name="a">{inner}{cases}</testsuite>'
    report += '<testsuite name="empty" failures="1"/><testsuite><testcase name="z"/></testsuite>'
    rows, _, [warning] = stored(f"{report}</testsuites>".encode())
    assert len(rows["test_records"]) == 32 and "header counts 1 failure" in warning
    assert [frame["path"] for frame in rows["frames"]] == ["a.py"]


def test_an_undeclared_entity_is_named_with_its_line(stored):
    rows, [problem], _ = stored(b'<testsuite>\n<testcase name="a">&nbsp;</testcase></testsuite>')
    assert not rows and "Entity 'nbsp' not defined, line 2" in problem
