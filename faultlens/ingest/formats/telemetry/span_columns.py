"""Spans from protobuf straight into Arrow, as the rows that `Signals.span` would make of them.

Python sees each distinct value once. A span with more to it than plain attributes, such as an error
or a request's body, is left to `Signals.span`.
"""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import orjson
import polars as pl
import pyarrow as pa
from opentelemetry.proto.common.v1.common_pb2 import KeyValue

from faultlens.ingest.formats.telemetry.columns import event_columns
from faultlens.ingest.formats.telemetry.conventions import interpret, meanings_of
from faultlens.ingest.formats.telemetry.otlp import SPAN_KINDS
from faultlens.ingest.formats.telemetry.otlp_messages import value_of
from faultlens.ingest.formats.telemetry.signals import Resource
from faultlens.ingest.formats.telemetry.values import to_json
from faultlens.ingest.formats.telemetry.wire_format import FIXED64, SIZED, VARINT, Fields, Integers

_IDS = {"trace_id": (1, 32), "span_id": (2, 16), "parent_span_id": (4, 16)}
_NAME, _KIND, _START, _END, _ATTRIBUTES, _EVENTS, _STATUS = 5, 6, 7, 8, 9, 11, 15
_OF_ERRORS = {"method", "url", "status", "error_code", "exception_type", "exception_message"}
_NOT_PLAIN = {"body", "stacktrace", "flags"}
_ESCAPED = r'["\\\x00-\x1f]'


def plain_spans(
    data: bytes, start: Integers, end: Integers, senders: Sequence[Resource], sender: Integers
) -> tuple[pa.Table, list[int]]:
    """The columns of the plain ones, and the positions of the others. All must be valid."""
    fields = Fields.of(np.frombuffer(data, np.uint8), start, end)
    spans = pl.DataFrame({"span": np.arange(len(start)), "sender": sender})
    attributes, unusual = _attributes(fields.only(_ATTRIBUTES, SIZED))
    spans = spans.join(attributes, "span", how="left").with_columns(_own_fields(fields, len(start)))
    status = (holders := fields.only(_STATUS, SIZED)).inner()
    # Unset and "ok" are the same to us.
    is_told = (status.tag != 3 << 3) | (status.number > 1)
    is_group = np.isin(fields.tag & 7, (3, 4))
    unusual += [holders.message[status.message[is_told]], fields.message[is_group]]
    unusual.append(fields.only(_EVENTS, SIZED).message)
    is_plain = pl.all_horizontal(
        ~pl.col("span").is_in(pl.Series(np.concatenate(unusual)).implode()),
        *(pl.col(name).str.len_bytes() == digits for name, (_, digits) in [*_IDS.items()][:2]),
        (pl.col("parent_span_id").str.len_bytes() == 16).fill_null(True),
        *((pl.col(name) > 0).fill_null(True) for name in ("time_ns", "end_ns")),
    ).fill_null(False)
    others = spans.filter(~is_plain)["span"].sort().to_list()
    if (spans := spans.filter(is_plain)).is_empty():
        return pa.table({}), others
    spans = spans.with_columns(pl.col("meant").fill_null("{}"), is_error=False)
    keys = spans.select("sender", "meant").unique()
    meant = [_meant(senders[n], text) for n, text in keys.iter_rows()]
    spans = spans.join(keys.hstack(pl.DataFrame(meant, infer_schema_length=None)), keys.columns)
    return spans.with_columns(record_id=_record_ids(spans)).to_arrow(), others


def _own_fields(fields: Fields, count: int) -> list[pl.Series]:
    def last(number: int, kind: int, read: Callable[[Fields], Any]) -> pl.Series:
        found, position = fields.only(number, kind), np.full(count, -1)
        np.maximum.at(position, found.message, np.arange(len(found.message)))
        return pl.Series(read(found)).gather(pl.Series(position).replace(-1, None))

    ids = {name: last(n, SIZED, Fields.contents).bin.encode("hex") for name, (n, _) in _IDS.items()}
    kinds = last(_KIND, VARINT, lambda found: found.number.astype(np.int32))
    columns = {
        # Nothing, or zeros of the right length, say that there is no id.
        **{name: it.replace(["", "0" * _IDS[name][1]], None) for name, it in ids.items()},
        "name": last(_NAME, SIZED, Fields.contents).cast(pl.String).fill_null(""),
        "kind": kinds.replace_strict(dict(enumerate(SPAN_KINDS)), default=None),
        "time_ns": last(_START, FIXED64, Fields.fixed64).replace(0, None),
        "end_ns": last(_END, FIXED64, Fields.fixed64).replace(0, None),
    }
    return [column.alias(name) for name, column in columns.items()]


def _attributes(pairs: Fields) -> tuple[pl.DataFrame, list[Integers]]:
    """By span, all as JSON and those that columns are made of. And the spans not plain."""
    encoded = pairs.contents().dictionary_encode()
    distinct = _pairs(encoded.dictionary)
    keys = distinct["key"].unique().sort()
    meanings = [meanings_of(key) for key in keys]
    distinct = distinct.join(
        pl.DataFrame(
            {
                "key": keys,
                "rank": np.arange(len(keys)),
                "is_meant": pl.Series(
                    [bool(own - _OF_ERRORS) for own in meanings], dtype=pl.Boolean
                ),
                "is_plain": pl.Series([not own & _NOT_PLAIN for own in meanings], dtype=pl.Boolean),
            }
        ),
        "key",
        maintain_order="left",
    )
    which = encoded.indices.to_numpy()
    place = pairs.message * len(keys) + distinct["rank"].to_numpy()[which]
    order = place.argsort(kind="stable")
    rows = distinct.drop("key")[which[order]].with_columns(span=pairs.message)
    is_repeated = np.diff(place[order], prepend=-1) == 0
    is_plain = (rows["is_plain"] & rows["json"].is_not_null()).to_numpy()

    def objects(members: pl.DataFrame, name: str) -> pl.DataFrame:
        lists = members.set_sorted("span").group_by("span").agg("json")
        return lists.select("span", ("{" + pl.col("json").list.join(",") + "}").alias(name))

    found = objects(rows, "attributes").join(
        objects(rows.filter("is_meant"), "meant"), "span", "left"
    )
    return found, [pairs.message[is_repeated | ~is_plain]]


def _pairs(messages: pa.Array) -> pl.DataFrame:
    """The key of each, and the pair as JSON unless its value is an object."""
    bounds, data = (
        np.frombuffer(b or b"", t) for b, t in zip(messages.buffers()[1:], "qB", strict=True)
    )
    count = len(messages)
    parts = Fields.of(data, bounds[:count], bounds[1 : count + 1])
    # Most are a key and then a string, neither of which JSON would escape.
    keys, values = parts.only(1, SIZED), parts.only(2, SIZED)
    is_pair = np.bincount(parts.message, minlength=count) == 2
    strings = (inner := values.inner()).only(1, SIZED)
    strings = strings.where(np.bincount(inner.message)[strings.message] == 1)
    quick = (
        pl.DataFrame({"at": keys.message, "key": keys.contents()})
        .join(
            pl.DataFrame({"at": values.message[strings.message], "text": strings.contents()}), "at"
        )
        .cast({"key": pl.String, "text": pl.String})
        .filter(pl.lit(pl.Series(is_pair)).gather("at"))
        .filter(~pl.concat_str("key", "text").str.contains(_ESCAPED))
        .select("at", "key", json=pl.format('"{}":"{}"', "key", "text"))
    )
    rest = []
    for at in np.setdiff1d(np.arange(count), quick["at"].to_numpy(), assume_unique=True).tolist():
        pair = KeyValue.FromString(messages[at].as_py())
        value = value_of(pair.value)
        rest.append(
            (at, pair.key, None if type(value) is dict else to_json({pair.key: value})[1:-1])
        )
    return quick.vstack(pl.DataFrame(rest, quick.schema, orient="row")).sort("at").drop("at")


def _meant(sender: Resource, attributes: str) -> dict[str, Any]:
    _, known = interpret(orjson.loads(attributes))
    columns = sender.columns_with(known) | event_columns(sender.inherited | known)
    return columns | {"resource": sender.json, "resource_id": sender.id}


def _record_ids(spans: pl.DataFrame) -> pl.Series:
    """They hash the same JSON as `Signals.span` does, so that a span has one id in any encoding."""

    def value(name: str, quote: str = '"') -> pl.Expr:
        return (quote + pl.col(name).cast(pl.String) + quote).fill_null("null")

    attributes = pl.col("attributes").str.replace_many(["\\", '"'], ["\\\\", '\\"'])
    names = {name: to_json(name) for name in spans["name"].unique()}
    members = {
        "attributes": ('"' + attributes + '"').fill_null("null"),
        "end_ns": value("end_ns", ""),
        "events": pl.lit("null"),
        "is_error": pl.lit("false"),
        "kind": value("kind"),
        "name": pl.col("name").replace_strict(names),
        "parent_span_id": value("parent_span_id"),
        "span_id": value("span_id"),
        "status_message": pl.lit("null"),
        "time_ns": value("time_ns", ""),
        "trace_id": value("trace_id"),
    }
    pieces = [pl.lit("["), value("resource_id")]
    for position, (name, member) in enumerate(members.items()):
        pieces += [pl.lit(f',{"" if position else "{"}"{name}":'), member]
    texts = spans.select(pl.concat_str(*pieces, pl.lit("}]")).cast(pl.Binary)).to_series()
    return pl.Series([hashlib.sha256(text).hexdigest()[:32] for text in texts.to_list()])
