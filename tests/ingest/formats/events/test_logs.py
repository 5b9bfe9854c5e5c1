import io
import json
import logging
from pathlib import Path

import pytest

import faultlens
from faultlens.ingest.formats import FORMATS
from faultlens.ingest.sources import Source
from support.reading import read
from support.telemetry import TRACE, TRACEBACK, jsonl

NOON = 1_704_110_400_500_000_000
NODE_TRACE = "TypeError: no cart\n    at total (/srv/cart.js:2:9)\n    at main (/srv/app.js:7:1)"
JAVA_TRACE = """\
java.lang.IllegalStateException: no cart
\tat org.shop.Cart.total(Cart.java:2)
Caused by: java.io.IOException: closed
\tat org.shop.Store.load(Store.java:9)
\t... 1 more"""
GO_TRACE = """\
panic: no cart

goroutine 1 [running]:
main.total(...)
\tC:/srv/cart.go:2
main.main()
\tC:/srv/main.go:7 +0x1d"""
CHAINED = f"{TRACEBACK}\n\nDuring handling of the above exception, another exception occurred:\n\n"

SHAPES = {
    "structlog": {"event": "slow", "level": "warning", "timestamp": "2024-01-01T12:00:00.5Z"}
    | {"request_id": "r1", "trace_id": TRACE},
    "pino": {"level": 40, "time": 1704110400500, "pid": 1, "msg": "slow"}
    | {"req": {"id": "r1"}, "traceId": TRACE},
    "bunyan": {"name": "shop", "level": 40, "msg": "slow", "time": "2024-01-01T12:00:00.500Z"}
    | {"req_id": "r1", "trace_id": TRACE, "v": 0},
    "logstash": {"@timestamp": "2024-01-01T13:00:00.500+01:00", "message": "slow", "level": "WARN"}
    | {"requestId": "r1", "traceId": TRACE, "id": 7, "duration": 3},
    "ecs": {"@timestamp": "2024-01-01T12:00:00.500Z", "log": {"level": "warn"}, "message": "slow"}
    | {"http": {"request": {"id": "r1"}}, "trace": {"id": TRACE}},
    "zap": {"level": "warn", "ts": 1704110400.5, "caller": "shop/cart.go:2", "msg": "slow"}
    | {"request_id": "r1", "trace_id": TRACE.upper()},
    "python-json-logger": {"asctime": "2024-01-01 12:00:00,500", "levelname": "WARNING"}
    | {"message": "slow", "request_id": "r1", "otelTraceID": TRACE, "event_id": 3},
}
SHAPES["docker"] = {
    "log": jsonl(SHAPES["pino"]),
    "stream": "stdout",
    "time": "2024-01-01T12:00:09Z",
}


def facts(log):
    return log.severity, log.time_ns, log.request_id, log.trace_id


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("write", [jsonl, lambda record: json.dumps([record], indent=2)])
def test_json_shapes(shape, write):
    [log] = read(write(SHAPES[shape])).rows
    assert (log.body, *facts(log)) == ("slow", "warn", NOON, "r1", TRACE)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"exception": TRACEBACK}, "ZeroDivisionError"),
        ({"exc_info": TRACEBACK}, "ZeroDivisionError"),
        ({"err": {"type": "TypeError", "message": "no cart", "stack": NODE_TRACE}}, "TypeError"),
        ({"stack_trace": JAVA_TRACE}, "java.lang.IllegalStateException"),
        ({"error": {"stack_trace": JAVA_TRACE}}, "java.lang.IllegalStateException"),
    ],
)
def test_stack_traces_in_json_records(fields, expected):
    [error] = read(jsonl({"level": "error", "msg": "failed"} | fields)).errors
    assert (error.stack.exceptions[0].type, error.stack.exceptions[0].frames[0].line) == (
        expected,
        2,
    )


def test_fields_that_only_look_like_errors():
    record = {"level": "error", "msg": "deploy failed", "stack": "eu-west", "exception": False}
    assert read(jsonl(record)).errors == []


def test_json_lines_with_a_crash_between_them_and_half_a_line():
    line = jsonl(SHAPES["pino"])
    evidence = read(f"{line}{TRACEBACK}\n{line}{line[:20]}")
    assert [log.body for log in evidence.rows] == ["slow", TRACEBACK, "slow"]
    assert len({log.record_id for log in evidence.rows}) == 3
    assert [error.stack.exceptions[0].type for error in evidence.errors] == ["ZeroDivisionError"]
    assert evidence.problems == ["line 9: not valid JSON: it ends in the middle of a value"]


@pytest.mark.parametrize(
    "start",
    [
        "2024-01-01 12:00:00,500 WARNING shop.cart:",
        "2024-01-01T12:00:00.500Z  WARN 1 --- [main] org.shop.Cart :",
        "[2024-01-01 13:00:00.500 +0100] [warning]",
        "WARNING 2024-01-01 12:00:00,500",
        "2024/01/01 12:00:00.500 \x1b[33mWARN\x1b[0m",
        "time=2024-01-01T12:00:00.5Z level=warn",
    ],
)
def test_plain_headers(start):
    [log] = read(f'{start} slow request_id="r1" trace_id={TRACE}\n').rows
    assert facts(log) == ("warn", NOON, "r1", TRACE)


def test_a_log_that_grows_by_a_stack_trace_keeps_its_rows():
    start = "".join(f"2024-01-01T12:00:0{n}.500Z  INFO 1 --- step {n}\n" for n in range(3))
    grown = read(f"{start}2024-01-01T12:00:09.500Z ERROR 1 --- failed\n{JAVA_TRACE}\n")
    assert grown.rows[:-1] == read(start).rows
    assert (len(grown.rows), len(grown.errors)) == (4, 1)


def test_the_standard_librarys_traceback_is_joined_to_its_record():
    output, logger = io.StringIO(), logging.Logger("shop")
    logger.addHandler(handler := logging.StreamHandler(output))
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    try:
        divmod(1, 0)
    except ZeroDivisionError:
        logger.exception("failed request_id=r1")
    logger.info("next")
    evidence = read(output.getvalue())
    [error] = evidence.errors
    assert [log.severity for log in evidence.rows] == ["error", "info"]
    assert (error.request_id, error.stack.exceptions[0].frames[0].code) == ("r1", "divmod(1, 0)")


@pytest.mark.parametrize(
    "trace", [TRACEBACK, CHAINED + TRACEBACK, NODE_TRACE, JAVA_TRACE, GO_TRACE]
)
@pytest.mark.parametrize(
    "prefix",
    [
        "2024-01-01T12:00:00.5000000Z ",
        "test\tRun tests\t2024-01-01T12:00:00.5000000Z ",
        "2024-01-01T12:00:00.500000Z 01O ",
        "2024-01-01T12:00:00.500000000Z stderr F ",
        "[2024-01-01T12:00:00.500Z] ",
    ],
)
def test_job_output(prefix, trace):
    lines = ["\x1b[32;1m$ make test\x1b[0;m", *trace.split("\n"), "make: *** Error 1"]
    evidence = read("".join(f"{prefix}{line}\r\n" for line in lines))
    assert [log.body for log in evidence.rows] == ["$ make test", trace, "make: *** Error 1"]
    assert {log.time_ns for log in evidence.rows} == {NOON}
    [error] = evidence.errors
    assert error.stack.exceptions[0].frames[0].line == 2


def test_gitlab_sections():
    text = (
        "\x1b[0KRunning with gitlab-runner 17.0.0\x1b[0;m\n"
        "section_start:1704110400:step_script\r\x1b[0K\x1b[36;1mExecuting\x1b[0;m\n"
        "section_end:1704110401:step_script\r\x1b[0K\x1b[31;1mERROR: Job failed\x1b[0;m\n"
    )
    assert [log.body for log in read(text).rows][1:] == ["Executing", "ERROR: Job failed"]


def test_lines_without_a_time_are_told_apart_by_what_came_before():
    def ids(text):
        return [log.record_id for log in read(text).rows]

    assert ids("INFO one\nINFO done\nINFO more\n")[:2] == ids("INFO one\nINFO done\n")
    assert set(ids("INFO one\nINFO done\n")).isdisjoint(ids("INFO two\nINFO done\n"))


@pytest.mark.parametrize(
    "content",
    [
        f'<testsuit><x at="2024-01-01 12:00:00">\n{TRACEBACK}',
        '{"rows": [\n"2024-01-01 12:00:00 ERROR x",\n',
        '{"name": "shop", "version": "1.0.0"}',
        "DA:1,1\nDA:2,0\nend_of_rec",
        "shop/cart.go:3.1,4.2 1 1\n",
        "time,count\n2024-01-01 12:00:00,3\n2024-01-01 12:00:01,4\n",
        f'"""Help.\n\n{TRACEBACK}\n"""\nimport os\n',
        f"# Notes\n\n```\n=== FAILURES ===\n{TRACEBACK}\n```\n",
        "DEBUG = True\nERROR = 2\n",
        "We met on a Monday.\nERROR is what it said.\nThen it worked.\nNobody knew why.\n",
        b"\x89PNG\r\n\x1a\n" + bytes(range(256)) + b"\n2024-01-01 12:00:00 ERROR x",
    ],
)
def test_other_files_are_not_logs(content, tmp_path):
    (file := tmp_path / "file").write_bytes(content.encode() if type(content) is str else content)
    assert [f.name for f in FORMATS if "log" in f.name and f.recognizes(Source("f", file))] == []


def test_none_of_our_own_source_is_evidence():
    for file in Path(faultlens.__file__).parent.rglob("*.py"):
        assert not any(format_.recognizes(Source("f", file)) for format_ in FORMATS), file
