"""Gathers what telemetry says of one failure."""

import re
from typing import Any

from faultlens.ingest.traces.comparison import Passing, compare
from faultlens.ingest.traces.models import Comparison, LogLine, PathSpan, TraceContext, TraceError
from faultlens.ingest.traces.span_path import SpanRow, path_to_error
from faultlens.store.warehouse import Warehouse

_LOG_LINES = 30
_LOG_WINDOW_S = 2
_CANDIDATES = 20


def trace_context(
    warehouse: Warehouse,
    *,
    trace_id: str | None = None,
    request_id: str | None = None,
    run_id: str | None = None,
    test_name: str | None = None,
    repo: str | None = None,
) -> TraceContext | None:
    """The telemetry of a failure: by trace id, by request id, or by run and test.

    None if the store has nothing on it. With `repo`, what other repositories' services sent is left
    out.
    """
    # Most runs have no telemetry, and the correlating views take a while even to plan.
    if not warehouse.rows("any_telemetry"):
        return None
    if trace_id:
        trace_id = _stored_form(trace_id)
    elif found := warehouse.rows(
        "trace_of_failure", request_id=request_id, run_id=run_id, test_name=test_name
    ):
        trace_id, request_id, test_name = found[0].values()
    else:
        return None

    ids = {"trace_id": trace_id, "request_id": request_id, "repo": repo}
    spans = _of_test(warehouse.rows("trace_spans", trace_ids=[trace_id], repo=repo), test_name)
    errors = _of_test(warehouse.rows("trace_errors", **ids), test_name)
    path = path_to_error(spans, {error["span_id"] for error in errors})
    errors.sort(key=lambda error: not path or error["span_id"] != path[-1]["span_id"])
    focus = next(iter([*path[-1:], *errors, *spans]), {})
    test_name = test_name or focus.get("test_name")
    logs = warehouse.rows(
        "trace_logs",
        **ids,
        test_name=test_name,
        service=focus.get("service"),
        moment=(errors[0] if errors else focus).get("ts"),
        seconds=_LOG_WINDOW_S,
        limit=_LOG_LINES,
    )
    if not (spans or errors or logs):
        return None
    own = [span for span in spans if span["test_name"] == test_name]
    return TraceContext(
        trace_id=trace_id,
        request_id=request_id or focus.get("request_id"),
        test_name=test_name,
        span_count=len(spans),
        path=tuple(map(PathSpan.model_validate, path)),
        path_is_complete=not (path and path[0]["parent_span_id"]),
        errors=_distinct(errors),
        logs=tuple(map(LogLine.model_validate, logs)),
        comparison=_comparison(warehouse, own, path, run_id, repo) if own else None,
    )


def _stored_form(trace_id: str) -> str:
    found = re.fullmatch(r"(?:0x)?([0-9a-f]{16}|[0-9a-f]{32})", trace_id.lower())
    return found[1].zfill(32) if found else trace_id


def _of_test(rows: list[dict[str, Any]], test_name: str | None) -> list[dict[str, Any]]:
    """One trace may hold a whole test session. What belongs to other tests is left out."""
    return [row for row in rows if not test_name or row["test_name"] in (test_name, None)]


def _distinct(errors: list[dict[str, Any]]) -> tuple[TraceError, ...]:
    """An exception is recorded again by each span that it passes through, and by its test."""
    first: dict[tuple[str | None, ...], TraceError] = {}
    for error in map(TraceError.model_validate, errors):
        first.setdefault((error.type, error.message), error)
    return tuple(first.values())


def _comparison(
    warehouse: Warehouse,
    spans: list[SpanRow],
    path: list[SpanRow],
    run_id: str | None,
    repo: str | None,
) -> Comparison | None:
    found = warehouse.rows(
        "passing_traces",
        trace_id=spans[0]["trace_id"],
        test_name=spans[0]["test_name"],
        run_id=run_id,
        wanted=[{"service": span["service"], "name": span["name"]} for span in path or spans],
        limit=_CANDIDATES,
    )
    if not found:
        return None
    theirs = warehouse.rows("trace_spans", trace_ids=[row["trace_id"] for row in found], repo=repo)
    candidates = [
        Passing(
            **row,
            spans=[
                span
                for span in theirs
                if (span["trace_id"], span["test_name"]) == (row["trace_id"], row["test_name"])
            ],
        )
        for row in found
        if any(span["trace_id"] == row["trace_id"] for span in theirs)
    ]
    return compare(spans, path, candidates) if candidates else None
