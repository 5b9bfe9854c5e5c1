"""What the real OpenTelemetry SDK writes."""

import base64
import json

import pytest
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.log_encoder import encode_logs
from opentelemetry.exporter.otlp.proto.common.metrics_encoder import encode_metrics
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.logs import SeverityNumber
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.metrics.view import ExponentialBucketHistogramAggregation, View
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from faultlens.core.errors import InputError
from support.reading import read
from support.telemetry import logs_of, points_of, spans_of

VALUES = {"text": "é", "empty": "", "zero": 0, "ratio": 2.0, "no": False, "list": [1, 2]}


@pytest.fixture(scope="module")
def exported():
    resource = Resource({"service.name": "shop"})
    spans, logs, metrics = (
        InMemorySpanExporter(),
        InMemoryLogRecordExporter(),
        InMemoryMetricReader(),
    )
    tracing, logging = TracerProvider(resource=resource), LoggerProvider(resource=resource)
    tracing.add_span_processor(SimpleSpanProcessor(spans))
    logging.add_log_record_processor(SimpleLogRecordProcessor(logs))
    view = View(instrument_name="size", aggregation=ExponentialBucketHistogramAggregation())
    meter = MeterProvider([metrics], resource, views=[view]).get_meter("shop")
    tracer, logger = tracing.get_tracer("shop"), logging.get_logger("shop.cart")
    with tracer.start_as_current_span("checkout", attributes=VALUES):
        for body in ("empty cart", {"msg": "empty cart", "request_id": "r1"}):
            logger.emit(
                body=body,
                severity_number=SeverityNumber.WARN,
                severity_text="WARNING",
                attributes=VALUES,
            )
        with pytest.raises(ZeroDivisionError), tracer.start_as_current_span("total"):
            divmod(1, 0)
    # The name and description have the lengths of a trace id and a span id.
    meter.create_counter("orders.completed", description="8 bytes.").add(3, {"shop": "a"})
    meter.create_gauge("queue").set(0.0)
    meter.create_histogram("latency", "ms").record(0)
    meter.create_histogram("size").record(12.5)
    return spans.get_finished_spans(), logs.get_finished_logs(), metrics.get_metrics_data()


@pytest.fixture(scope="module")
def requests(exported):
    spans, logs, metrics = exported
    return encode_spans(spans), encode_logs(logs), encode_metrics(metrics)


def prefixed(requests):
    return b"".join(r.ByteSize().to_bytes(4) + r.SerializeToString() for r in requests)


def with_hex_ids(pairs):
    return {k: base64.b64decode(v).hex() if k.endswith("Id") else v for k, v in pairs}


def test_each_signal_is_told_by_content(requests):
    traces, logs, metrics = (read(request.SerializeToString()) for request in requests)
    total, checkout = spans_of(traces)
    assert (total.parent_span_id, total.error_code) == (checkout.span_id, "ZeroDivisionError")
    assert json.loads(checkout.attributes) == VALUES
    assert traces.errors[0].stack.exceptions[0].frames[0].code == "divmod(1, 0)"
    assert [(r.body, r.severity, r.span_id, r.request_id) for r in logs_of(logs)] == [
        ("empty cart", "warn", checkout.span_id, None),
        ("empty cart", "warn", checkout.span_id, "r1"),
    ]
    assert [(p.name, p.type, p.value, p.count) for p in points_of(metrics)] == [
        ("orders.completed", "sum", 3, None),
        ("queue", "gauge", 0, None),
        ("latency", "histogram", 0, 1),
        ("size", "exponential_histogram", 12.5, 1),
    ]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"use_integers_for_enums": True, "always_print_fields_with_no_presence": True},
        {"preserving_proto_field_name": True},
    ],
)
def test_json_gives_the_rows_and_record_ids_of_protobuf(requests, options):
    for request in requests:
        text = json.dumps(MessageToDict(request, **options), sort_keys=True)
        in_hex = json.dumps(json.loads(text, object_pairs_hook=with_hex_ids))
        assert read(text) == read(in_hex) == read(request.SerializeToString())


def test_the_collectors_length_prefixed_file(requests):
    singly = [row for request in requests for row in read(request.SerializeToString()).rows]
    assert read(prefixed(requests)).rows == singly
    cut = read(prefixed(requests)[:-5])
    assert (len(cut.rows), cut.problems) == (4, ["message 3: the file ends in the middle of it"])


def test_a_cut_message_is_refused(requests):
    with pytest.raises(InputError, match="cut off"):
        read(requests[0].SerializeToString()[:-5])


def test_console_output(exported, requests):
    spans, logs, _ = exported
    evidence = read("".join(f"{record.to_json()}\n" for record in (*spans, *logs)))

    def facts(rows):
        return [(r.trace_id, r.span_id, r.service, r.attributes, r.error_code) for r in rows]

    assert facts(evidence.rows) == facts(read(prefixed(requests[:2])).rows)
    assert not evidence.problems
