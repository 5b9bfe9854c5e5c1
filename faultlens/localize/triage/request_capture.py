"""Pieces together the request behind an error, from the error and the spans and logs around it."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from faultlens.execution.plans.models import Expect, Request
from faultlens.execution.plans.observation import span_title
from faultlens.ingest.formats.telemetry.conventions import interpret, request_headers
from faultlens.store.warehouse import Warehouse

Record = dict[str, Any]

_WITH_A_BODY = ("POST", "PUT", "PATCH")
_ORIGIN = re.compile(r"^\w+://([^/?#]*)")
_HOST = re.compile(r"[A-Za-z][\w.-]*(:\d+)?|\d+(\.\d+){3}(:\d+)?", re.ASCII)
_HEADER = re.compile(r"[a-z0-9.-]+")
# They describe the connection that the request first came over, and not the request.
_OF_THE_CONNECTION = re.compile(
    r"host|connection|keep-alive|te|upgrade|expect|proxy-.*|content-length|.*-encoding"
)


@dataclass(frozen=True)
class Capture:
    request: Request | None = None
    flags: dict[str, Any] = field(default_factory=dict)
    # What shows the failure, where there is no stack trace.
    symptoms: Expect = field(default_factory=Expect)
    # Why the request cannot be sent again as it was.
    lack: str | None = None
    # The name under which the service was asked.
    host: str | None = None


def capture(warehouse: Warehouse, origin: Record) -> Capture:
    """`origin` is a row of `error_requests` or `request_events`."""
    ids = {name: origin[name] for name in ("record_id", "trace_id", "request_id")}
    events = [
        event
        for event in warehouse.rows("request_events", **ids)
        if event["service"] in (origin["service"], None) or origin["service"] is None
    ]
    spans = {event["span_id"]: event for event in events if event["is_span"]}
    above = list(_up_to_the_server(spans, origin["span_id"]))
    logs = [event for event in events if not event["is_span"]]
    # A client span describes a request that the service sent, and not the one that it served.
    is_outgoing = bool(above) and above[0]["kind"] == "client"
    parts = [
        *(served(span) for span in reversed(above) if span["kind"] != "client"),
        *([] if is_outgoing else [json.loads(origin.get("request") or "{}")]),
        *map(served, logs),
    ]
    said = {key: value for part in reversed(parts) for key, value in part.items() if _given(value)}
    flags = {
        name: value
        for record in (*events, origin)
        for name, value in json.loads(record["feature_flags"] or "{}").items()
    }
    symptoms = _symptoms(said.get("status"), above, list(spans.values()), logs)
    if not (request := request_of(said)):
        lack = (
            "the evidence has no request for this error: it needs the method and the URL, "
            "as in the attributes `http.request.method` and `url.path`"
        )
        return Capture(None, flags, symptoms, lack)
    had_a_body = any(record["payload_fingerprint"] for record in (origin, *above, *logs))
    missing = _lack(request, said, had_a_body=had_a_body)
    return Capture(request, flags, symptoms, missing, said.get("host"))


def served(event: Record) -> Record:
    """What a span or log record says of a request. Loggers also use the bare words."""
    attributes, known = interpret(json.loads(event["attributes"] or "{}"))
    url = known.get("url") or attributes.get("url") or attributes.get("path")
    if isinstance(url, str) and "?" not in url and attributes.get("url.query"):
        url = f"{url}?{attributes['url.query']}"
    status = str(known.get("status") or attributes.get("status") or attributes.get("status_code"))
    hosts = [*map(attributes.get, ("http.host", "server.address")), *_ORIGIN.findall(str(url))]
    return {
        "host": next((host for host in hosts if host and _HOST.fullmatch(str(host))), None),
        "method": known.get("method") or attributes.get("method"),
        "url": url,
        "headers": request_headers(attributes),
        "body": known.get("body"),
        "status": int(status) if re.fullmatch(r"[1-5][0-9][0-9]", status) else None,
    }


def _given(value: object) -> bool:
    return value is not None and value != {}


def _up_to_the_server(spans: dict[str, Record], span_id: str | None) -> Iterator[Record]:
    left = dict(spans)
    while span := left.pop(span_id or "", None):
        yield span
        span_id = None if span["kind"] == "server" else span["parent_span_id"]


def request_of(said: Record) -> Request | None:
    method, url = str(said.get("method")).upper(), said.get("url")
    if not said.get("method") or not re.fullmatch("[A-Z]+", method) or not isinstance(url, str):
        return None
    # The host is dropped: a replay goes only to the service that was started for it.
    target = "/" + _ORIGIN.sub("", url).partition("#")[0].removeprefix("/")
    headers = {
        name: " ".join(text.replace("\0", "").split())
        for key, value in said.get("headers", {}).items()
        for name in [key.lower().replace("_", "-")]
        for text in [", ".join(map(str, value)) if isinstance(value, list) else str(value)]
        if _HEADER.fullmatch(name) and not _OF_THE_CONNECTION.fullmatch(name)
    }
    line = f"{method} {quote(target, safe='''!$%&'()*+,/:;=?@[]~''')}"
    return Request(request=line, headers=headers, body=said.get("body"))


def _lack(request: Request, said: Record, *, had_a_body: bool) -> str | None:
    if request.body is not None:
        return None
    if had_a_body:
        return (
            f"the body of {request.request} was not kept. Set `keep_request_bodies = true` under "
            "[redaction] in faultlens.toml, and give the evidence again"
        )
    sizes = (v for k, v in said.get("headers", {}).items() if k.lower().endswith("length"))
    if request.method in _WITH_A_BODY and not any(size in (0, "0", ["0"]) for size in sizes):
        return (
            f"the body of {request.request} was not captured. Have the service record it, as in "
            "the attribute `http.request.body.content`, or add it to the plan that "
            "`faultlens plan show` prints and give that as --plan"
        )
    return None


def _symptoms(
    status: int | None, above: list[Record], spans: list[Record], logs: list[Record]
) -> Expect:
    """The last span to start among those that failed is the nearest to the cause."""
    failed = [span for span in spans if span["is_error"]] if above else []
    # One that only repeats the status would make the replay need instrumentation, for nothing.
    failed = [
        it for it in failed if it["text"] or it["kind"] == "client" or not served(it)["status"]
    ]
    lines = [log["text"].strip() for log in logs if log["is_error"] and (log["text"] or "").strip()]
    span = failed and span_title(failed[-1]["name"], failed[-1]["text"])
    return Expect(
        status=status,
        log=lines[0].partition("\n")[0].replace("\0", "") or None if lines else None,
        span=span.replace("\0", "") if span else None,
    )
