"""What telemetry says of one failure. It comes from the store, so it is redacted already."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class PathSpan(_Frozen):
    span_id: str
    service: str | None
    name: str
    kind: str | None
    is_error: bool
    error_code: str | None
    status_message: str | None
    duration_ms: float | None
    # Where the span was started, if it has code attributes.
    path: str | None
    line: int | None
    symbol: str | None


class TraceError(_Frozen):
    type: str | None
    message: str | None
    service: str | None
    span_id: str | None


class LogLine(_Frozen):
    # UTC.
    ts: datetime | None
    service: str | None
    severity: str | None
    body: str | None
    span_id: str | None
    # False if it has no trace or request id, and only comes from the same service and moment.
    linked: bool


class SpanCount(_Frozen):
    """An operation that the two traces did a different number of times."""

    service: str | None
    name: str
    failing: int
    passing: int


class ValueDifference(_Frozen):
    """A value that differs between the two traces.

    Values are JSON text. None means that the trace does not have the key.
    """

    kind: Literal["flag", "release", "attribute"]
    service: str | None
    # None for what holds for the whole service.
    span: str | None
    key: str
    failing: str | None
    passing: str | None
    # Another passing trace has the failing value, so that value alone is not the cause.
    also_passes: bool


class Comparison(_Frozen):
    """The failing trace against the closest one that passed."""

    trace_id: str
    test_name: str | None
    # The share of operations, of the two traces together, that both have: 0 to 1.
    likeness: float
    # How many passing traces were looked at.
    candidates: int
    # Done less often, and more often, by the failing trace.
    missing: tuple[SpanCount, ...]
    extra: tuple[SpanCount, ...]
    # The most telling first.
    differences: tuple[ValueDifference, ...]


class TraceContext(_Frozen):
    # None for a request that is known only from logs and errors.
    trace_id: str | None
    request_id: str | None
    test_name: str | None
    span_count: int
    # From the root to the span where the error began. Empty if no span failed.
    path: tuple[PathSpan, ...]
    # False if the first span of `path` has a parent that the store lacks.
    path_is_complete: bool
    # Those of the last span of `path` first.
    errors: tuple[TraceError, ...]
    logs: tuple[LogLine, ...]
    # None if nothing failed, or if no passing trace is alike.
    comparison: Comparison | None
