"""Traces, logs and metrics from tracing systems."""

from faultlens.ingest.evidence import Format

FORMATS: tuple[Format, ...] = ()
