"""A run's rows as its own files delivered them."""

from typing import Any

from faultlens.store.store import Store


def run_rows(store: Store, run_id: str, *tables: str) -> dict[str, list[dict[str, Any]]]:
    """From the batches, since the warehouse keeps a record with the first run that brought it."""
    rows: dict[str, list[dict[str, Any]]] = {name: [] for name in tables}
    for listed in store.warehouse.rows("run_batches", run_id=run_id):
        wanted = rows.keys() & set(listed["tables"])
        if wanted and (batch := store.batches.find(listed["batch_id"])):
            held = batch.tables()
            for name in wanted:
                rows[name] += held[name].to_pylist()
    return rows
