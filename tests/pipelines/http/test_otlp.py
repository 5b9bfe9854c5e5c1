import gzip
import json
import os
import subprocess
import sys
import time

from faultlens.cases.context import Context
from faultlens.service.tokens import Tokens
from faultlens.service.triage_rounds import triage_production
from support.shop import idle
from support.telemetry import event, span, traces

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


def test_the_real_sdk_exports_unchanged(home, address, commit, sql):
    variables = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": address,
        "OTEL_EXPORTER_OTLP_HEADERS": f"Authorization=Bearer%20{Tokens(home).create()}",
        "OTEL_EXPORTER_OTLP_COMPRESSION": "gzip",
        "OTEL_EXPORTER_OTLP_TIMEOUT": "120",
        "OTEL_SERVICE_NAME": "shop",
        "no_proxy": "*",
    }
    subprocess.run([sys.executable, "-c", PROGRAM], env=os.environ | variables, check=True)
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


def request(number, age_s=0, raised=None, *, failed=False):
    now = time.time_ns() - age_s * 10**9
    stack = (
        'Traceback (most recent call last):\n  File "/srv/prices.py", line 5, in net\n'
        f"    return gross * 100 // (100 + TAX)\n{raised}: no"
    )
    said = {"exception.type": raised, "exception.message": "no", "exception.stacktrace": stack}
    is_error = bool(raised or failed)
    return span(
        number,
        values={"http.request.method": "GET", "http.response.status_code": 200 + 300 * is_error},
        error=is_error,
        trace=f"{number:032x}",
        kind=2,
        startTimeUnixNano=str(now - 1000),
        endTimeUnixNano=str(now),
        events=[event("exception", said) | {"timeUnixNano": str(now)}] if raised else [],
    )


def newly_opened(home, http, *spans):
    http.post("/v1/traces", json=traces(*spans)).raise_for_status()
    with Context(home) as ctx:
        return len(triage_production(ctx))


def test_a_new_signature_opens_one_case_and_a_storm_is_held_back(home, http, repo):
    home.settings.write_text("[service]\nmax_production_cases = 2\n")
    assert newly_opened(home, http, request(1, raised="TypeError")) == 1
    idle(repo)
    assert newly_opened(home, http, request(2, raised="TypeError")) == 0
    storm = [request(n, raised=name) for n, name in enumerate(["KeyError", "OSError"], 3)]
    assert newly_opened(home, http, *storm) == 1


def test_a_jump_in_error_rate_opens_one_case_within_its_cool_down(home, http, sql):
    usual = [request(n, age_s=1000, failed=n < 3) for n in range(1, 200)]
    assert newly_opened(home, http, *usual) == 0
    assert newly_opened(home, http, *(request(n, failed=True) for n in range(200, 220))) == 1
    assert newly_opened(home, http, *(request(n, failed=True) for n in range(300, 340))) == 0
    assert sql("SELECT kind FROM alerts") == [("error_rate",)]
