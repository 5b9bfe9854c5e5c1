import json

import pytest

from faultlens.core.errors import InputError
from support.reading import read
from support.telemetry import TRACE, jsonl, logs_of, spans_of


def raised(type_, *functions, **fields):
    frames = [
        {"filename": "shop/cart.py", "function": name, "lineno": 3, "context_line": "  go()"}
        for name in functions
    ]
    return {"type": type_, "value": "no", "stacktrace": {"frames": frames}} | fields


def event(*exceptions, **fields):
    return {
        "event_id": "ab" * 16,
        "platform": "python",
        "timestamp": "2024-01-01T01:00:00.123456789+01:00",
        "exception": {"values": list(exceptions) or [raised("KeyError", "total")]},
    } | fields


def tree(document):
    [error] = read(json.dumps(document)).errors
    return [(e.type, e.relation, e.parent) for e in error.stack.exceptions]


def test_frames_become_innermost_first():
    [error] = read(json.dumps(event(raised("KeyError", "main", "checkout", "total")))).errors
    frames = error.stack.exceptions[0].frames
    assert [frame.function for frame in frames] == ["total", "checkout", "main"]
    assert frames[0].code == "go()"


def test_a_chain_starts_with_the_exception_that_surfaced():
    assert tree(event(raised("OSError"), raised("KeyError"), raised("Failed", module="shop"))) == [
        ("shop.Failed", "raised", None),
        ("KeyError", "cause", 0),
        ("OSError", "cause", 1),
    ]


def test_a_group_is_kept_whole():
    def member(type_, number, parent, source):
        return raised(
            type_, mechanism={"exception_id": number, "parent_id": parent, "source": source}
        )

    group = event(
        member("C", 3, 0, "exceptions[1]"),
        member("B", 2, 1, "__context__"),
        member("A", 1, 0, "exceptions[0]"),
        member("Group", 0, None, None),
    )
    assert tree(group) == [
        ("Group", "raised", None),
        ("A", "member", 0),
        ("B", "context", 1),
        ("C", "member", 0),
    ]


def test_a_java_frame_gets_the_folders_of_its_package():
    frames = [{"filename": "Cart.java", "module": "org.shop.Cart$1", "function": "run"}]
    document = event(raised("Error", stacktrace={"frames": frames}), platform="java")
    [frame] = read(json.dumps(document)).errors[0].stack.exceptions[0].frames
    assert frame.path == "org/shop/Cart.java"


def test_context():
    document = event(
        release="shop@" + "c" * 40,
        environment="production",
        tags=[["region", "eu"]],
        contexts={
            "trace": {"trace_id": TRACE, "span_id": "1" * 16},
            "flags": {"values": [{"flag": "tax", "result": True}]},
        },
        request={
            "method": "POST",
            "url": "/cart",
            "query_string": "page=2",
            "headers": {"X-Request-Id": "r1"},
            "data": "sku=kettle&count=2",
        },
        breadcrumbs={"values": [{"message": "loading", "timestamp": 1704067199.5}]},
    )
    evidence = read(json.dumps(document))
    [error], (crumb, log) = evidence.errors, logs_of(evidence)
    assert (error.service, error.commit_sha, error.env) == ("shop", "c" * 40, "production")
    assert (error.trace_id, error.request_id, error.record_id) == (TRACE, "r1", "ab" * 16)
    assert (error.feature_flags, error.time_ns) == ('{"tax":true}', 1704067200_123456789)
    assert json.loads(error.request) == {
        "method": "POST",
        "url": "/cart?page=2",
        "headers": {"X-Request-Id": "r1"},
        "body": {"sku": "kettle", "count": "2"},
    }
    assert json.loads(log.attributes)["region"] == "eu"
    assert (crumb.body, crumb.trace_id, crumb.time_ns) == ("loading", TRACE, 1704067199_500000000)


def test_a_message_below_the_error_level_is_only_a_log():
    evidence = read(json.dumps(event(exception=None, level="info", message="started")))
    assert ([log.body for log in evidence.rows], evidence.errors) == (["started"], [])


def test_an_envelope_with_an_attachment_a_transaction_and_logs():
    attachment = b'\xff\n{"type":"event"}\r\n'
    ids = {"trace_id": TRACE, "span_id": "1" * 16}
    transaction = {
        "transaction": "POST /cart",
        "contexts": {"trace": ids | {"status": "internal_error"}},
        "spans": [ids | {"span_id": "2" * 16, "parent_span_id": "1" * 16, "op": "db"}],
    }
    evidence = read(
        jsonl({"event_id": "ab" * 16}, {"type": "attachment", "length": len(attachment)}).encode()
        + attachment
        + jsonl({"type": "event"}, event(), {"type": "transaction"}, transaction).encode()
        + jsonl({"type": "log"}, {"items": [{"body": "paid", "level": "info"}]}).encode()
    )
    assert (evidence.errors, evidence.problems) == (read(json.dumps(event())).errors, [])
    assert [(s.name, s.is_error) for s in spans_of(evidence)] == [
        ("POST /cart", True),
        ("db", False),
    ]
    assert logs_of(evidence)[-1].body == "paid"


@pytest.mark.parametrize(
    "before", ["", "{}\n \n" + jsonl({"type": "event"}), jsonl({}, {"type": "event"})]
)
def test_a_cut_event_is_refused(before):
    with pytest.raises(InputError, match="ends in the middle"):
        read(before + json.dumps(event())[:-9])
