"""One trace as a tree: the request that a service served in it, and the calls that it made."""

import json
from collections.abc import Iterator
from itertools import groupby
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from faultlens.cases.incident import Bar, Origin, OutgoingCall, Waterfall
from faultlens.ingest.formats.telemetry.conventions import statement_of
from faultlens.localize.triage.request_capture import served
from faultlens.store.warehouse import Warehouse

# A row of the `request_spans` query.
SpanRow = dict[str, Any]
_MOST_BARS = 30


class SpanTree:
    def __init__(self, warehouse: Warehouse, trace_id: str, repo: str | None) -> None:
        """A waterfall shows nothing of other repositories than `repo`, if that is given."""
        self.trace_id = trace_id
        self.spans = warehouse.rows("request_spans", trace_id=trace_id, repo=repo)
        self._below: dict[str | None, list[SpanRow]] = {}
        for span in self.spans:
            self._below.setdefault(span["parent_span_id"], []).append(span)

    def request_of(self, service: str | None, record_id: str | None = None) -> SpanRow | None:
        """The span of that record, or else the service's request that failed, or its first."""
        own = [
            span
            for span in self.spans
            if span["kind"] in ("server", "consumer") or not span["parent_span_id"]
            if span["record_id"] == record_id or (span["service"] == service and service)
        ]
        return min(
            own, key=lambda it: (it["record_id"] != record_id, not it["is_error"]), default=None
        )

    def statements(self, request: SpanRow) -> list[str]:
        found = (statement_of(span["attributes"]) for span in self._work(request))
        return list(dict.fromkeys(filter(None, found)))

    def calls(self, request: SpanRow) -> list[OutgoingCall]:
        return [call for call, _ in self._calls(request)]

    def serving(self, call: OutgoingCall | None) -> SpanRow | None:
        """The other service's span for the last call that is like this one."""
        made = (it for span in self.spans if span["kind"] == "server" for it in self._calls(span))
        callees = [callee for own, callee in made if call and own.request == call.request]
        return callees[-1] if callees else None

    def origin(self, request: SpanRow) -> Origin | None:
        """Follows the last call down for as long as that failed. An earlier one was got over."""
        found, seen = None, set[str]()
        while request["span_id"] not in seen and (calls := list(self._calls(request))):
            seen.add(request["span_id"])
            call, callee = calls[-1]
            if not (call.status >= 500 if call.status else callee and callee["is_error"]):
                break
            found, request = call.served_by, callee or request
        return found

    def waterfall(self, request: SpanRow) -> Waterfall:
        bars = list(self._bars([request], request["time_ns"] or 0, 0))
        left_out = sum(bar.times for bar in bars[_MOST_BARS:])
        return Waterfall(trace_id=self.trace_id, bars=bars[:_MOST_BARS], left_out=left_out)

    def _work(self, request: SpanRow) -> list[SpanRow]:
        """The service's own spans below it, oldest first."""
        found, seen = [request], {request["span_id"]}
        for above in found:
            for span in self._below.get(above["span_id"], ()):
                is_own = span["service"] == request["service"] and span["kind"] != "server"
                if is_own and span["span_id"] not in seen:
                    seen.add(span["span_id"])
                    found.append(span)
        return sorted(found[1:], key=lambda span: span["time_ns"] or 0)

    def _calls(self, request: SpanRow) -> Iterator[tuple[OutgoingCall, SpanRow | None]]:
        for span in (span for span in self._work(request) if span["kind"] == "client"):
            below = self._below.get(span["span_id"], ())
            callee = next((it for it in below if it["service"] != span["service"]), None)
            said = served(span)
            host, path = _address(said["url"])
            if service := (callee and callee["service"]) or host:
                served_by = Origin(service=service, span=(callee or span)["name"])
                line = f"{said['method']} {path}" if said["method"] and said["url"] else ""
                yield OutgoingCall(request=line, status=said["status"], served_by=served_by), callee

    def _bars(self, spans: list[SpanRow], start_ns: int, depth: int) -> Iterator[Bar]:
        def kind(span: SpanRow) -> tuple[str | None, str, bool]:
            name = statement_of(span["attributes"]) or span["name"]
            return span["service"], name, span["is_error"]

        shown = (span for span in spans if span["is_within"] and depth < _MOST_BARS)
        for (service, name, is_error), run in groupby(shown, kind):
            alike = list(run)
            begins = alike[0]["time_ns"] or start_ns
            ends = max(span["end_ns"] or begins for span in alike)
            yield Bar(
                depth=depth,
                service=service,
                name=name,
                start_ms=round((begins - start_ns) / 1e6, 2),
                duration_ms=round((ends - begins) / 1e6, 2),
                is_error=is_error,
                times=len(alike),
            )
            yield from self._bars(self._below.get(alike[0]["span_id"], []), start_ns, depth + 1)


def arguments_of(request: SpanRow) -> list[str]:
    """The parts of its path that its route does not spell out."""
    route = json.loads(request["attributes"] or "{}").get("http.route") or request["name"]
    fixed = str(route).replace(" ", "/").split("/")
    parts = _address(served(request)["url"])[1].split("/")
    return [unquote(part) for part in parts if part and part not in fixed]


def _address(url: object) -> tuple[str | None, str]:
    try:
        parts = urlsplit(str(url or ""))
        return parts.hostname, "/" + quote(parts.path.lstrip("/"), safe="!$%&'()*+,/:;=@[]~")
    except ValueError:
        return None, "/"
