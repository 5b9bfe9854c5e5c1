import gzip
import json
import os
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import cramjam
import grpc
import pytest
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from faultlens.cases.context import Context
from faultlens.service.tokens import Role, Tokens
from faultlens.service.triage_rounds import triage_production
from faultlens.store.registry import Registry
from support.serving import client
from support.shop import FILES, idle
from support.telemetry import TRACEBACK, log, logs, served, span, traces

JSON = {"content-type": "application/json"}
PROGRAM = """
import logging
from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk._logs import LoggerProvider
from opentelemetry.sdk._logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

tracers, loggers = TracerProvider(), LoggerProvider()
tracers.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
loggers.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
meters = MeterProvider([PeriodicExportingMetricReader(OTLPMetricExporter())])
with tracers.get_tracer("t").start_as_current_span("GET /cart"):
    loggers.get_logger("l").emit(body="paying")
    meters.get_meter("m").create_counter("orders").add(3)
"""


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_the_real_sdk_exports_unchanged(home, address, commit, sql, protocol):
    variables = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": address,
        "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer%20{Tokens(home).create()}",
        "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
        "OTEL_EXPORTER_OTLP_TIMEOUT": "120",
        "OTEL_SERVICE_NAME": "shop",
        "no_proxy": "*",
    }
    program = PROGRAM.replace(".http.", f".{protocol}.")
    subprocess.run([sys.executable, "-c", program], env=os.environ | variables, check=True)
    joined = "SELECT s.service, s.name, l.body FROM spans s JOIN logs l USING (trace_id, span_id)"
    assert sql(joined) == [("shop", "GET /cart", "paying")]
    assert sql("SELECT name, value FROM metric_points") == [("orders", 3)]


def test_json_with_gzip_counts_once_and_a_bad_span_is_a_partial_success(http, sql):
    body = gzip.compress(json.dumps(traces(span(1), span(2, trace="zz"))).encode())
    for _ in range(2):
        answer = http.post("/v1/traces", content=body, headers=JSON | {"content-encoding": "gzip"})
        assert (answer.status_code, answer.json()["partialSuccess"]["rejectedSpans"]) == (200, "1")
    assert sql("SELECT count(*) FROM spans") == [(1,)]
    assert http.post("/v1/logs", json={}).json() == {}


def test_refusals_follow_the_specification(home, http):
    def send(content, headers):
        return http.post("/v1/traces", content=content, headers=headers)

    assert "message" in send(b"{", JSON).json()
    assert send(b"{", JSON).status_code == 400
    garbled = send(b"\xff\xff", protobuf := {"content-type": "application/x-protobuf"})
    assert (garbled.status_code, garbled.headers["content-type"]) == (400, *protobuf.values())
    assert send(b"{}", {"content-type": "text/plain"}).status_code == 415
    home.settings.write_text("[service]\nmax_export_mb = 1\n")
    bomb = gzip.compress(b" " * (8 << 20))
    assert send(bomb, JSON | {"content-encoding": "gzip"}).status_code == 413
    home.settings.write_text("[service]\nmin_free_mb = 1000000000\n")
    later = send(b"{}", JSON)
    assert (later.status_code, later.headers["retry-after"]) == (503, "5")


COMPRESSORS = [
    ("zlib", zlib.compress),
    ("zstd", cramjam.zstd.compress),
    ("lz4", cramjam.lz4.compress),
    ("snappy", cramjam.snappy.compress_raw),
    ("snappy", cramjam.snappy.compress),
    ("x-snappy-framed", cramjam.snappy.compress),
]


def test_each_compression_of_the_collector_is_read_within_the_limit(home, http, sql):
    home.settings.write_text("[service]\nmax_export_mb = 1\n")
    for number, (name, compress) in enumerate(COMPRESSORS, 1):
        whole, bomb = (
            bytes(compress(data))
            for data in (json.dumps(traces(span(number))).encode(), b" " * (8 << 20))
        )
        statuses = [
            http.post("/v1/traces", content=body, headers=JSON | {"content-encoding": name})
            for body in (whole, whole[:-9], bomb)
        ]
        assert [answer.status_code for answer in statuses] == [200, 400, 413], name
    assert sql("SELECT count(*) FROM spans") == [(len(COMPRESSORS),)]
    assert http.post("/v1/traces", json={}, headers={"content-encoding": "br"}).status_code == 415


def test_grpc_has_the_same_tokens_and_limits(home, address, commit, sql):
    export = ExportTraceServiceRequest()
    spans = export.resource_spans.add().scope_spans.add().spans
    spans.add(trace_id=b"t" * 16, span_id=b"s" * 8, name="x" * (2 << 20))
    writer, reader = Tokens(home).create(), Tokens(home).create(roles=[Role.READ])

    def call(token, body, service="trace.v1.TraceService"):
        with grpc.insecure_channel(address[7:], [("grpc.enable_http_proxy", 0)]) as channel:
            method = channel.unary_unary(f"/opentelemetry.proto.collector.{service}/Export")
            outcome = method.future(body, 60, [("authorization", f"Bearer {token}")])
            return outcome.code().name, outcome

    body = export.SerializeToString()
    assert call("wrong", body)[0] == "UNAUTHENTICATED"
    assert call(reader, body)[0] == "PERMISSION_DENIED"
    assert call(writer, b"", "profiles.v1.ProfilesService")[0] == "UNIMPLEMENTED"
    code, garbled = call(writer, b"\xff\xff")
    assert (code, garbled.details()) == (
        "INVALID_ARGUMENT",
        "the body: not OTLP traces as protobuf",
    )
    home.settings.write_text("[service]\nmax_export_mb = 1\n")
    assert call(writer, body)[0] == "RESOURCE_EXHAUSTED"
    home.settings.write_text("[service]\nmin_free_mb = 1000000000\n")
    code, later = call(writer, body)
    status = Status.FromString(dict(later.trailing_metadata())["grpc-status-details-bin"])
    retry = RetryInfo.FromString(status.details[0].value)
    assert (code, retry.retry_delay.seconds) == ("UNAVAILABLE", 5)
    assert sql("SELECT count(*) FROM spans") == [(0,)]
    home.settings.write_text("")
    assert call(writer, body)[0] == "OK"
    assert sql("SELECT count(*) FROM spans") == [(1,)]


def newly_opened(home, http, *spans):
    http.post("/v1/traces", json=traces(*spans)).raise_for_status()
    with Context(home) as ctx:
        return len(triage_production(ctx))


def test_a_new_signature_opens_one_case_and_a_storm_is_held_back(home, http, repo):
    home.settings.write_text("[service]\nmax_production_cases = 2\n")
    assert newly_opened(home, http, served(1, raised="TypeError")) == 1
    idle(repo)
    assert newly_opened(home, http, served(2, raised="TypeError")) == 0
    storm = [served(n, raised=name) for n, name in enumerate(["KeyError", "OSError"], 3)]
    assert newly_opened(home, http, *storm) == 1


def test_a_jump_in_error_rate_is_told_once_within_its_cool_down(home, http, sql):
    usual = [served(n, age_s=1000, failed=n < 3) for n in range(1, 200)]
    assert newly_opened(home, http, *usual) == 1
    newly_opened(home, http, *(served(n, failed=True) for n in range(200, 220)))
    newly_opened(home, http, *(served(n, failed=True) for n in range(300, 340)))
    assert sql("SELECT kind FROM alerts ORDER BY ts") == [("failed_request",), ("error_rate",)]
    assert sql("SELECT count(*) FROM cases") == [(1,)]


def logged(kind, severity, **fields):
    stack = TRACEBACK.replace("ZeroDivisionError", kind)
    said = {"exception.type": kind, "exception.stacktrace": stack}
    return logs(log("no", said, severityNumber=severity, **fields))


def test_an_exception_that_was_handled_opens_no_case_unless_its_request_failed(home, http, sql):
    for kind, severity in (("CancelledError", 5), ("TimeoutError", 13)):
        http.post("/v1/logs", json=logged(kind, severity, traceId=f"{1:032x}"))
    assert newly_opened(home, http, served(1, 60)) == 0
    assert sql("SELECT count(*) FROM errors") == [(2,)]
    http.post("/v1/logs", json=logged("KeyError", 13, traceId=f"{2:032x}"))
    http.post("/v1/logs", json=logged("OSError", 17))
    assert newly_opened(home, http, served(2, 60, failed=True)) == 2
    assert sql("SELECT DISTINCT kind FROM alerts") == [("new_signature",)]


def test_a_failed_request_waits_for_its_exception(home, http):
    assert newly_opened(home, http, served(1, failed=True)) == 0
    assert newly_opened(home, http, served(2, 60, failed=True, name="GET /cart")) == 1
    assert newly_opened(home, http, served(3, 60, failed=True, name="GET /cart")) == 0


def test_a_slowdown_opens_one_case(home, http, sql):
    requests = (served(n, 900 - 10 * n, ms=5 if n < 40 else 80) for n in range(1, 80))
    assert newly_opened(home, http, *requests) == 1
    assert newly_opened(home, http, served(80, ms=80)) == 0
    assert sql("SELECT kind FROM alerts") == [("slowdown",)]


def test_a_commit_is_fetched_for_a_case_and_not_for_its_sender(home, address, repo, sql):
    repo.commit("Start", {"README.md": "A shop"})
    Registry(home).add("shop", repo.path.as_uri(), None)
    deployed = repo.commit("Add prices", FILES)
    export = traces(served(1, raised="TypeError"), resource={"service.version": deployed})
    with client(address, Tokens(home).create()) as http, Context(home) as ctx:
        http.post("/v1/traces", json=export).raise_for_status()
        assert not ctx.registry.named("shop").find(deployed)
        [case] = triage_production(ctx)
        assert not triage_production(ctx)
    assert (case.subject.commit, case.failures[0].signature.path) == (deployed, "prices.py")
    assert sql("SELECT count(*) FROM spans UNION ALL SELECT count(*) FROM errors") == [(1,), (1,)]


def test_exports_that_come_at_once_share_batches_and_a_bad_one_harms_none(http, sql):
    def send(number):
        body = json.dumps(traces(span(number))) if number % 10 else "{"
        return http.post("/v1/traces", content=body, headers=JSON).status_code

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(send, range(1, 61))) == ([200] * 9 + [400]) * 6
    [(spans, batches)] = sql("SELECT count(*), count(DISTINCT run_id) FROM spans")
    assert spans == 54 > batches
