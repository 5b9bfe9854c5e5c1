"""Errors from any source, with their stack frames."""

from dataclasses import dataclass

from faultlens.store.rows import Json, Row, Verbatim


@dataclass(slots=True)
class ErrorRow(Row):
    """One exception of an error. An error has several when they are chained or grouped."""

    table = "errors"

    error_id: Verbatim
    # 0 is the exception that surfaced.
    exception: int
    parent: int | None
    relation: Verbatim
    type: str | None
    message: str | None
    incomplete: bool
    language: Verbatim | None
    signature: Verbatim
    signature_version: int
    source: Verbatim
    test_name: str | None
    trace_id: Verbatim | None
    span_id: Verbatim | None
    request_id: str | None
    service: str | None
    version: str | None
    commit_sha: str | None
    env: str | None
    feature_flags: Json | None
    request: Json | None
    payload_fingerprint: Verbatim | None
    time_ns: int | None
    is_handled: bool | None = None


@dataclass(slots=True)
class FrameRow(Row):
    table = "frames"

    error_id: Verbatim
    exception: int
    # 0 is the innermost.
    depth: int
    # Relative to the repository where `in_repo` is true, otherwise as reported.
    path: str
    reported_path: str
    line: int | None
    function: str | None
    symbol: str | None
    code: str | None
    in_repo: bool | None
