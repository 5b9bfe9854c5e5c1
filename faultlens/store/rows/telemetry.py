"""Spans, logs and metric points.

A row with a `record_id` is loaded once, however many files or runs deliver it.
"""

from dataclasses import dataclass

from faultlens.store.rows import Json, Row, Verbatim


@dataclass(slots=True, kw_only=True)
class Signal(Row):
    record_id: Verbatim
    time_ns: int | None
    service: str | None = None
    version: str | None = None
    commit_sha: str | None = None
    # As the VCS attributes name it, such as `acme/shop`.
    repository: str | None = None
    env: str | None = None
    attributes: Json | None = None
    resource: Json | None = None


@dataclass(slots=True, kw_only=True)
class Event(Signal):
    """A signal that happened at a place, and that can be joined to a test or a request."""

    trace_id: Verbatim | None = None
    span_id: Verbatim | None = None
    request_id: str | None = None
    test_name: str | None = None
    path: str | None = None
    line: int | None = None
    symbol: str | None = None
    error_code: str | None = None
    feature_flags: Json | None = None
    payload_fingerprint: Verbatim | None = None


@dataclass(slots=True, kw_only=True)
class Span(Event):
    table = "spans"

    name: str
    is_error: bool
    parent_span_id: Verbatim | None = None
    kind: Verbatim | None = None
    end_ns: int | None = None
    status_message: str | None = None
    events: Json | None = None


@dataclass(slots=True, kw_only=True)
class Log(Event):
    table = "logs"

    body: str | None
    severity: Verbatim | None = None
    logger: str | None = None


@dataclass(slots=True, kw_only=True)
class MetricPoint(Signal):
    table = "metric_points"

    name: str
    type: Verbatim
    unit: str | None = None
    value: float | None = None
    int_value: int | None = None
    count: int | None = None
    detail: Json | None = None


@dataclass(slots=True)
class ServiceRepository(Row):
    """An entry of the `[services]` setting."""

    table = "services"

    service: str
    repo: Verbatim
