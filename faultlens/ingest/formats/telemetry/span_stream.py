"""The spans of a large protobuf file, read many at a time with no message decoded whole."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import numpy as np
from google.protobuf.message import DecodeError
from more_itertools import constrained_batches, sliced
from opentelemetry.proto.resource.v1 import resource_pb2
from opentelemetry.proto.trace.v1 import trace_pb2

from faultlens.ingest.formats.telemetry.otlp import read_span
from faultlens.ingest.formats.telemetry.otlp_messages import as_json_has_it
from faultlens.ingest.formats.telemetry.otlp_values import attributes_of
from faultlens.ingest.formats.telemetry.signals import Resource, Signals
from faultlens.ingest.formats.telemetry.span_columns import plain_spans
from faultlens.ingest.formats.telemetry.wire_format import Integers, sized_fields
from faultlens.store.columns import table_of
from faultlens.store.rows.telemetry import Span
from faultlens.store.store import PART_ROWS


@dataclass(frozen=True)
class _Spans:
    """Neighbours in one scope."""

    sender: Resource
    # The numbers of their message, resource and scope, and that of the first of them.
    place: tuple[int, int, int, int]
    # The start and the end of each.
    bounds: Integers


class SpanStream:
    def __init__(self, data: bytes, signals: Signals) -> None:
        self._data, self._signals = data, signals
        self._waiting: list[_Spans] = []

    def find(self, number: int, start: int, end: int) -> bool:
        """Whether that message is valid, and of spans. They are then this stream's to read."""
        with suppress(ValueError, DecodeError):
            if found := self._spans_in(number, start, end):
                self._waiting += found
                return True
        return False

    def read(self) -> None:
        for part in constrained_batches(
            self._waiting, PART_ROWS, get_len=lambda spans: len(spans.bounds)
        ):
            self._read(part)

    def _spans_in(self, message: int, start: int, end: int) -> list[_Spans]:
        data, found = self._data, list[_Spans]()
        for resource, (number, *whole) in enumerate(sized_fields(data, start, end), 1):
            parts = list(sized_fields(data, *whole))
            if number != 1 or any(n > 3 for n, _, _ in parts):
                return []
            stated = resource_pb2.Resource.FromString(
                b"".join(data[a:b] for n, a, b in parts if n == 1)
            )
            sender = Resource(attributes_of(as_json_has_it(stated)))
            for scope, bounds in enumerate((part[1:] for part in parts if part[0] == 2), 1):
                fields = np.fromiter(sized_fields(data, *bounds), (np.int64, 3))
                spans, first = fields[fields[:, 0] == 2], 1
                for some in sliced(spans[:, 1:], PART_ROWS // 4):
                    if not found and not _is_span(data[slice(*some[0])]):
                        return []
                    # From the end of the field before, so that protobuf itself checks them all.
                    before = fields[fields[:, 2].searchsorted(some[0, 0]) - 1, 2]
                    trace_pb2.ScopeSpans.FromString(
                        data[before if before < some[0, 0] else bounds[0] : some[-1, 1]]
                    )
                    found.append(_Spans(sender, (message, resource, scope, first), some))
                    first += len(some)
        return found

    def _read(self, part: Sequence[_Spans]) -> None:
        signals, sizes = self._signals, [len(spans.bounds) for spans in part]
        start, end = np.concatenate([spans.bounds for spans in part]).T
        owner, firsts = np.repeat(np.arange(len(part)), sizes), np.cumsum([0, *sizes])
        columns, others = plain_spans(self._data, start, end, [it.sender for it in part], owner)
        if len(columns):
            signals.pass_on(table_of(Span, columns))
        for at in others:
            spans = part[owner[at]]
            span = trace_pb2.Span.FromString(self._data[start[at] : end[at]])
            numbers = (*spans.place[:3], spans.place[3] + int(at - firsts[owner[at]]))
            read = partial(read_span, as_json_has_it(span), signals, spans.sender)
            for noun, number in zip(
                ("span", "scope", "resource", "message"), numbers[::-1], strict=True
            ):
                read = partial(signals.attempt, noun, number, read)
            read()


def _is_span(record: bytes) -> bool:
    """In a log record or a metric, these fields have other types."""
    span = trace_pb2.Span.FromString(record)
    return bool(span.trace_id and span.start_time_unix_nano)
