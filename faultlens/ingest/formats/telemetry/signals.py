"""Collects the spans, logs and metric points of one file, whatever format they came in."""

import gc
import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import orjson

from faultlens.core.errors import InputError
from faultlens.core.stacks.models import Stack
from faultlens.core.stacks.parse import find_stacks, read_failure
from faultlens.ingest.evidence import Evidence, ReportedError
from faultlens.ingest.formats.telemetry.columns import event_columns, signal_columns
from faultlens.ingest.formats.telemetry.conventions import Attributes, interpret, request_headers
from faultlens.ingest.formats.telemetry.values import optional_id, text, to_json
from faultlens.ingest.json_documents import stream_documents
from faultlens.ingest.sources import Source
from faultlens.store.rows.telemetry import Event, Log, MetricPoint, Signal, Span
from faultlens.store.store import PART_ROWS

if TYPE_CHECKING:
    from faultlens.store.columns import Tables

_MAX_PROBLEMS = 20
_SENDER = frozenset({"service", "version", "commit", "repository", "env"})


class Resource:
    """The process that sent some signals. What it says of itself holds for each of them."""

    def __init__(self, attributes: Attributes) -> None:
        attributes, self.known = interpret(attributes)
        self.columns = signal_columns(self.known)
        self.json = to_json(attributes) if attributes else None
        self.id = _hash(self.json)
        self.inherited = {k: v for k, v in self.known.items() if k in ("test", "suite", "flags")}

    def columns_with(self, known: Attributes) -> dict[str, Any]:
        """A record's own attributes fill in what the resource leaves open."""
        return self.columns if _SENDER.isdisjoint(known) else signal_columns(known | self.known)


@dataclass(frozen=True, slots=True)
class SpanEvent:
    name: str | None
    time_ns: int | None
    attributes: Attributes


class Signals:
    """A record's id hashes all that is stored of it, so it does not depend on the encoding."""

    def __init__(self, source: Source) -> None:
        self.evidence = Evidence()
        self._source = source
        self._place: list[tuple[str, int]] = []
        self._occurrences: Counter[str] = Counter()
        self._previous = ""
        self._has_passed_on = False

    def documents(self, read: Callable[[Any, "Signals"], object], text: str | None = None) -> None:
        """Read each JSON document of the file, or of the text that stands for it."""
        broken: list[str] = []
        for document in stream_documents(self._source, broken, text):
            line = 0 if document.is_alone else document.line
            self.attempt("line", line, read, document.value, self)
        self.evidence.problems += broken

    def each(self, noun: str, items: Any, read: Callable[..., object], *context: Any) -> None:
        if items is not None and not isinstance(items, list):
            raise ValueError(f"expected a list with one entry per {noun}")
        for number, item in enumerate(items or (), 1):
            self.attempt(noun, number, read, item, *context)

    def attempt(self, noun: str, number: int, read: Callable[..., object], *values: Any) -> None:
        """A part that cannot be read is named as a problem, and the others still load.

        The number 0 is for a part that is the only one of its kind, and needs no naming.
        """
        self._place.append((noun, number))
        try:
            read(*values)
        except KeyError as error:
            self._problem(f"the field {error} is missing")
        except (ValueError, OverflowError) as error:
            self._problem(str(error))
        except (TypeError, AttributeError) as error:
            self._problem(f"a field has the wrong type ({error})")
        self._place.pop()

    def pass_on(self, tables: "Tables") -> None:
        """Only for a source with an outlet."""
        assert self._source.outlet
        self._source.outlet(tables)
        self._has_passed_on = True

    def warn(self, warning: str) -> None:
        if warning not in self.evidence.warnings:
            self.evidence.warnings.append(warning)

    def finish(self) -> Evidence:
        evidence, problems = self.evidence, self.evidence.problems
        if len(problems) > _MAX_PROBLEMS:
            problems[_MAX_PROBLEMS:] = [f"{len(problems) - _MAX_PROBLEMS} more parts are broken"]
        if not (evidence.rows or evidence.errors or self._has_passed_on):
            if problems:
                raise InputError(self._source.name, "; ".join(problems))
            self.warn("it holds no spans, logs, metric points or errors")
        return evidence

    def span(
        self,
        resource: Resource,
        attributes: Attributes,
        events: Sequence[SpanEvent],
        *,
        start_ns: int | None,
        end_ns: int | None,
        **fields: Any,
    ) -> None:
        if not (fields["trace_id"] and fields["span_id"]):
            raise ValueError("it has no trace id or no span id")
        attributes, known = interpret(attributes)
        stored_events, told, raised = [], [], []
        for event in events:
            stored, said = interpret(event.attributes)
            time_ns = self._time(event.time_ns)
            stored_events.append({"name": event.name, "time_ns": time_ns, "attributes": stored})
            told.append(said)
            if _is_exception(said):
                raised.append((said, time_ns))
        fields["time_ns"], fields["end_ns"] = self._time(start_ns), self._time(end_ns)
        fields["attributes"] = to_json(attributes) if attributes else None
        fields["events"] = to_json(stored_events) if events else None
        fields["record_id"], fields["resource"] = _hash(resource.id, fields), resource.json
        fields |= resource.columns_with(known)
        fields |= event_columns(resource.inherited | known, told)
        span = Span(**fields)
        self._add(span)
        if not raised and ("stacktrace" in known or span.is_error) and _is_exception(known):
            raised = [(known, end_ns)]
        for index, (said, time_ns) in enumerate(raised):
            stack = _stack(said)
            span.error_code = stack.exceptions[0].type
            error = self.error(stack, "span", span, index, _request(attributes, known))
            error.time_ns = self._time(time_ns) or span.time_ns
        if span.is_error:
            span.error_code = text(
                known.get("error_code") or span.error_code or known.get("status")
            )

    def log(
        self,
        resource: Resource,
        attributes: Attributes,
        *,
        time_ns: int | None,
        stacks: Sequence[Stack] | None = None,
        **fields: Any,
    ) -> Log:
        """Adds a log record.

        `stacks` are the record's errors. By default they are sought in attributes and body.
        """
        attributes, known = interpret(attributes)
        for name, digits in (("trace_id", 32), ("span_id", 16)):
            fields[name] = fields.get(name) or optional_id(known.get(name), digits)
        fields["time_ns"] = self._time(time_ns)
        fields["attributes"] = to_json(attributes) if attributes else None
        log = Log(
            record_id=self._distinct(resource, fields),
            resource=resource.json,
            error_code=text(known.get("error_code")),
            **fields,
            **resource.columns_with(known),
            **event_columns(resource.inherited | known),
        )
        self._add(log)
        for index, stack in enumerate(_log_stacks(log, known) if stacks is None else stacks):
            log.error_code = log.error_code or stack.exceptions[0].type
            error = self.error(stack, "log", log, index, _request(attributes, known))
            # A stack in the text may be some other output that followed the line.
            is_its_own = "exception_type" in known or "stacktrace" in known
            error.is_handled = is_its_own and log.severity in ("trace", "debug", "info", "warn")
        return log

    def point(
        self, resource: Resource, attributes: Attributes, *, time_ns: int | None, **fields: Any
    ) -> None:
        fields["time_ns"] = self._time(time_ns)
        fields["attributes"] = to_json(interpret(attributes)[0]) if attributes else None
        record_id = self._distinct(resource, fields)
        self._add(
            MetricPoint(record_id=record_id, resource=resource.json, **fields, **resource.columns)
        )

    def error(
        self,
        stack: Stack,
        source: Literal["span", "log", "sentry"],
        event: Event,
        index: int,
        request: Attributes,
    ) -> ReportedError:
        """The event's error number `index`, which shares its ids."""
        error = ReportedError(
            stack,
            source,
            record_id=_hash(event.record_id, index),
            test_name=event.test_name,
            trace_id=event.trace_id,
            span_id=event.span_id,
            request_id=event.request_id,
            service=event.service,
            version=event.version,
            commit_sha=event.commit_sha,
            env=event.env,
            feature_flags=event.feature_flags,
            request=to_json(request) if any(request.values()) else None,
            payload_fingerprint=event.payload_fingerprint,
            time_ns=event.time_ns,
        )
        self.evidence.errors.append(error)
        return error

    def _add(self, signal: Signal) -> None:
        """Its reader may change it until the next is added."""
        rows = self.evidence.rows
        if self._source.outlet and rows and len(rows) % PART_ROWS == 0:
            from faultlens.store.columns import to_tables

            self.pass_on(to_tables(row for row in rows if isinstance(row, Signal)))
            rows[:] = (row for row in rows if not isinstance(row, Signal))
        rows.append(signal)

    def _distinct(self, resource: Resource, fields: dict[str, Any]) -> str:
        """An id that a repeated record does not share, and that stays when the file grows."""
        # With no time to tell it from the same words in another file, what came before must do.
        content = _hash(resource.id, fields, None if fields["time_ns"] else self._previous)
        self._occurrences[content] += 1
        self._previous = _hash(content, self._occurrences[content])
        return self._previous

    def _time(self, time_ns: int | None) -> int | None:
        if time_ns and not 0 < time_ns < 1 << 63:
            self.warn("a time before 1970 or after 2262 was taken as unknown")
            return None
        return time_ns or None

    def _problem(self, cause: str) -> None:
        place = ", ".join(f"{noun} {number}" for noun, number in self._place if number)
        self.evidence.problems.append(f"{place}: {cause}" if place else cause)


def collect(source: Source, read: Callable[[Signals], object]) -> Evidence:
    """The evidence that `read` finds in the file."""
    signals = Signals(source)
    # Reading makes millions of objects and no cycles. Looking for some took a third of the time.
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        read(signals)
    finally:
        if was_enabled:
            gc.enable()
    return signals.finish()


def json_reader(read: Callable[[Any, Signals], object]) -> Callable[[Source], Evidence]:
    """A format's reader, from the function that reads one of its JSON documents."""
    return lambda source: collect(source, lambda signals: signals.documents(read))


def _hash(*parts: Any) -> str:
    # Several times faster than `hashing.digest`, and this runs for every record.
    return hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]


def _is_exception(known: Attributes) -> bool:
    """`error.type` alone is only a class of outcome, such as a status code."""
    return (
        isinstance(known.get("stacktrace"), str)
        or "exception_message" in known
        or known.get("exception_type") not in (None, known.get("error_code"))
    )


def _stack(known: Attributes) -> Stack:
    trace = known.get("stacktrace")
    return read_failure(
        trace if isinstance(trace, str) else None,
        text(known.get("exception_type")),
        text(known.get("exception_message")),
    )


def _log_stacks(log: Log, known: Attributes) -> list[Stack]:
    if "exception_type" in known and _is_exception(known):
        return [_stack(known)]
    # Loggers also use `stack` and `exception` for other things, so these must prove to be traces.
    for candidate in (known.get("stacktrace"), log.body):
        if isinstance(candidate, str) and "\n" in candidate and (found := find_stacks(candidate)):
            return found
    return [_stack(known)] if _is_exception(known) and log.severity in ("error", "fatal") else []


def _request(attributes: Attributes, known: Attributes) -> Attributes:
    return {
        "method": known.get("method"),
        "url": known.get("url"),
        "headers": request_headers(attributes),
        "body": known.get("body"),
    }
