"""Rows to Arrow tables, with the schema taken from the row's annotations."""

import dataclasses
import typing
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import groupby
from operator import attrgetter
from typing import Any, TypeAlias

import pyarrow as pa

from faultlens.store.rows import Content, Row

Tables: TypeAlias = dict[str, pa.Table]

_ARROW_TYPES = {
    str: pa.large_string(),
    bytes: pa.large_binary(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
}
# Rows are gone through once per column, and so many stay in the processor's cache meanwhile.
_CHUNK = 2048


def to_tables(rows: Iterable[Row]) -> Tables:
    by_type: defaultdict[Any, list[Row]] = defaultdict(list)
    for kind, neighbours in groupby(rows, type):
        by_type[kind] += neighbours
    tables = {}
    for kind, members in by_type.items():
        parts = (members[start : start + _CHUNK] for start in range(0, len(members), _CHUNK))
        tables[kind.table] = pa.Table.from_batches([_batch(_schema(kind), part) for part in parts])
    return tables


def table_of(kind: Any, columns: pa.Table) -> Tables:
    """Rows of that kind, from the columns that are not empty."""
    schema, given = _schema(kind), columns.column_names
    filled = [
        columns[f.name] if f.name in given else pa.nulls(len(columns), f.type) for f in schema
    ]
    return {kind.table: pa.table(filled, schema=schema)}


def content_of(field: pa.Field) -> Content:
    """It travels in the Parquet file, so that a batch of any age can be redacted again."""
    return Content(field.metadata[b"content"].decode())


def _batch(schema: pa.Schema, rows: list[Row]) -> pa.RecordBatch:
    columns = [_column(list(map(attrgetter(f.name), rows)), f.type) for f in schema]
    return pa.record_batch(columns, schema=schema)


def _column(values: list[Any], arrow_type: pa.DataType) -> pa.Array:
    if values[0] is None and values.count(None) == len(values):
        return pa.nulls(len(values), arrow_type)
    try:
        return pa.array(values, arrow_type)
    except UnicodeEncodeError:
        # Lone surrogates, from file names and output that were not UTF-8.
        escaped = [text and text.encode(errors="backslashreplace") for text in values]
        return pa.array(escaped, arrow_type)


@cache
def _schema(kind: Any) -> pa.Schema:
    hints = typing.get_type_hints(kind, include_extras=True)
    return pa.schema(_field(field.name, hints[field.name]) for field in dataclasses.fields(kind))


def _field(name: str, hint: Any) -> pa.Field:
    if type(None) in typing.get_args(hint):
        hint = typing.get_args(hint)[0]
    plain = (hint, Content.TEXT if hint is str else Content.VERBATIM)
    base, content = typing.get_args(hint) or plain
    return pa.field(name, _ARROW_TYPES[base], metadata={"content": content.value})
