"""Finds requests that failed without a stack trace, as behind a blanket exception handler."""

from collections.abc import Iterator

from faultlens.cases.models import Failure
from faultlens.core.stacks.models import Raised, Stack
from faultlens.localize.triage.request_capture import Record, capture, served
from faultlens.store.runs import run_rows
from faultlens.store.store import Store

# No exception has a type with a space in it.
SYMPTOM = "Failed request"


def failed_requests(store: Store, run_id: str, trace_id: str | None = None) -> list[Failure]:
    """One for each distinct way in which the run's requests failed, or those of one trace."""
    rows = {
        table: [row for row in held if trace_id in (None, row["trace_id"])]
        for table, held in run_rows(store, run_id, "errors", "spans", "logs").items()
    }
    explained = {e[key] for e in rows["errors"] for key in ("trace_id", "request_id")} - {None}
    # Of several services that passed a failure up, the last one to be called is where it began.
    spans = sorted(rows["spans"], key=lambda span: -(span["time_ns"] or 0))
    failures: dict[str, Failure] = {}
    seen: set[object] = set()
    for event, kind in _failed([*spans, *rows["logs"]]):
        ids = {event["trace_id"], event["request_id"]} - {None}
        is_new = explained.isdisjoint(ids) and kind not in seen
        explained |= ids
        if is_new and (event["trace_id"] or event["request_id"] or not event["error_code"]):
            seen.add(kind)
            found = capture(store.warehouse, event)
            if found.request:
                what = f"{found.request.request.partition('?')[0]} gave {found.symptoms}"
                failure = Failure(
                    test=None,
                    trace_id=event["trace_id"],
                    record_id=event["record_id"],
                    stack=Stack([Raised(SYMPTOM, what)]),
                )
                failures.setdefault(failure.signature.id, failure)
    return list(failures.values())


def _failed(events: list[Record]) -> Iterator[tuple[Record, object]]:
    """Each with what tells its kind, so that a thousand of one kind are looked into once."""
    marks: dict[str | None, set[str]] = {}
    for event in events:
        if event.get("is_error") or event.get("severity") in ("error", "fatal"):
            text = " ".join(str(event.get(key)) for key in ("name", "status_message", "body"))
            mark = Failure(test=None, stack=Stack([Raised(None, text)])).signature.id
            marks.setdefault(event["trace_id"] or event["request_id"], set()).add(mark)
    for event in events:
        said = served(event) if event.get("kind") != "client" and event["attributes"] else {}
        status = said.get("status")
        is_server_error = status >= 500 if status else event.get("is_error")
        if said.get("method") and said.get("url") and is_server_error:
            key = event["trace_id"] or event["request_id"]
            route = event.get("name") or f"{event['body']} {said['url']}".partition("?")[0]
            yield event, (event["service"], route, status, frozenset(marks.get(key, ())))
