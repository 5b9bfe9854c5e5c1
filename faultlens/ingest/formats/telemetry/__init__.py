"""Traces, logs and metrics from tracing systems."""

from faultlens.ingest.evidence import Format
from faultlens.ingest.formats.telemetry import console, jaeger, otlp, otlp_protobuf, zipkin

FORMATS: tuple[Format, ...] = (
    otlp_protobuf.FORMAT,
    otlp.FORMAT,
    jaeger.FORMAT,
    zipkin.FORMAT,
    console.FORMAT,
)
