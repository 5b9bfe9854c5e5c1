"""Moves batches, and their ledger rows, into the warehouse."""

import dataclasses
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import duckdb
import pyarrow as pa

import faultlens_sql
from faultlens.store.batches import Batch, Manifest

# Small batches share one INSERT, which costs milliseconds however few rows it has.
_BYTES_PER_INSERT = 64 << 20


def load(connection: duckdb.DuckDBPyConnection, batches: Sequence[Batch]) -> set[str]:
    """Load inside the caller's transaction. Returns the ids of batches that newer ones replace."""
    merged = {batch_id for batch in batches for batch_id in batch.manifest.replaces}
    # Only a batch that is named as its slot is ever merged.
    slots = [*(batch.manifest.slot for batch in batches), *merged]
    held = connection.execute(faultlens_sql.query("batches_in_slots"), {"slots": slots}).fetchall()
    contenders = [row[:4] for row in held] + [
        (m.version, m.written_ns, m.batch_id, m.slot) for m in (b.manifest for b in batches)
    ]
    newest = {slot: batch_id for _, _, batch_id, slot in sorted(contenders)}
    replaced = merged | {
        batch_id for _, _, batch_id, slot in contenders if newest[slot] != batch_id
    }

    doomed: defaultdict[str, list[int]] = defaultdict(list)
    for _, _, batch_id, _, number, tables in held:
        for table in (*tables, "batches") if batch_id in replaced else ():
            doomed[table].append(number)
    for table, numbers in doomed.items():
        # The range lets DuckDB skip old data.
        where = "batch BETWEEN ? AND ? AND batch IN (SELECT unnest(?))"
        values = [min(numbers), max(numbers), numbers]
        connection.execute(f"DELETE FROM {_stored(table)} WHERE {where}", values)

    skipped = replaced | {row[2] for row in held}
    wanted = {b.manifest.batch_id: b for b in batches if b.manifest.batch_id not in skipped}
    if reported := _append(connection, list(wanted.values())):
        query = faultlens_sql.query("runs_in_shards")
        for (run_id,) in connection.execute(query, {"run_ids": reported}).fetchall():
            _part_by_file(connection, run_id)
    return replaced


def _append(connection: duckdb.DuckDBPyConnection, batches: Sequence[Batch]) -> list[str]:
    """Returns the runs that gain test records."""
    [(last,)] = connection.execute("SELECT coalesce(max(batch), 0) FROM stored.batches").fetchall()
    # Sensors use this number as their cursor. Starting from the clock keeps it rising even
    # across a rebuild of the warehouse.
    first = max(last + 1, time.time_ns() // 1000)
    waiting: defaultdict[str, list[pa.Table]] = defaultdict(list)
    ledger: list[dict[str, Any]] = []
    size = 0

    def insert_waiting() -> None:
        while waiting:
            name, parts = waiting.popitem()
            _insert(connection, name, pa.concat_tables(parts, promote_options="default"))

    for number, batch in enumerate(batches, first):
        rows = Counter[str]()
        for name, part in batch.parts():
            waiting[name].append(_stamped(part, number, batch.manifest))
            rows[name] += len(part)
            if (size := size + part.nbytes) > _BYTES_PER_INSERT:
                insert_waiting()
                size = 0
        entry = dataclasses.asdict(batch.manifest)
        entry["replaced"] = len(entry.pop("replaces")) or None
        ledger.append(entry | {"batch": number, "tables": list(rows), "row_count": rows.total()})
    insert_waiting()
    if ledger:
        _insert(connection, "batches", pa.Table.from_pylist(ledger))
    return [entry["run_id"] for entry in ledger if "test_records" in entry["tables"]]


def _part_by_file(connection: duckdb.DuckDBPyConnection, run_id: str) -> None:
    """Equal titles in different files are different tests. A reader sees only its own shard's."""
    found = connection.sql(faultlens_sql.query("shared_titles"), params={"run_id": run_id})
    if names := found.to_arrow_table():
        connection.register("names", names)
        for table in ("test_records", "errors"):
            connection.execute(
                f"UPDATE {_stored(table)} t SET test_name = n.apart FROM names n "
                "WHERE t.batch = n.batch AND t.test_name = n.test_name"
            )
        connection.unregister("names")


def _stamped(table: pa.Table, number: int, manifest: Manifest) -> pa.Table:
    run_id = pa.scalar(manifest.run_id, pa.string())
    table = table.append_column("batch", pa.repeat(number, len(table)))
    return table.append_column("run_id", pa.repeat(run_id, len(table)))


def _insert(connection: duckdb.DuckDBPyConnection, name: str, incoming: pa.Table) -> None:
    """DuckDB finds `incoming` by its name. A registered table would be held until the commit."""
    target, source = _stored(name), "SELECT * FROM incoming"
    if "record_id" in incoming.column_names:
        source = faultlens_sql.query("unseen_records").format(table=target)
    connection.execute(f"INSERT INTO {target} BY NAME {source}")


def _stored(table: str) -> str:
    return 'stored."{}"'.format(table.replace('"', '""'))
