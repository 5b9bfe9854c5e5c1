"""Merges the small batches of a stream of telemetry into a few large ones.

The merged batch names those that it replaces, and the loader swaps them in one transaction. So a
kill at any moment loses and doubles nothing.
"""

import dataclasses
import time
import uuid
from collections import defaultdict
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc
from more_itertools import constrained_batches

from faultlens.store.batches import Batch
from faultlens.store.locks import locked
from faultlens.store.store import Store

# Held by whoever works with a run of telemetry that no case names yet.
LOCK = "telemetry"
# They bound the memory of a merge, and the time for which its load keeps readers waiting.
_MOST_ROWS, _MOST_BATCHES = 100_000, 2_000


def compact(store: Store, now_ns: int | None = None) -> int:
    """Returns the number of batches that were replaced."""
    replaced = 0
    with locked(store.home.locks, LOCK):
        for group in store.warehouse.rows("batches_to_compact", now_ns=now_ns or time.time_ns()):
            for some in constrained_batches(
                group["batches"], _MOST_ROWS, _MOST_BATCHES, lambda it: it["rows"], strict=False
            ):
                if len(some) > 1:
                    replaced += _merge(store, [it["id"] for it in some])
    return replaced


def _merge(store: Store, ids: Sequence[str]) -> int:
    # A prune holds this lock until what it has chosen is gone.
    with locked(store.home.locks, "warehouse", exclusive=False):
        batches = list(filter(None, map(store.batches.find, ids)))
        if len(batches) < len(ids) or store.batches.doomed():
            return 0
        name = uuid.uuid4().hex
        manifest = dataclasses.replace(
            batches[-1].manifest,
            batch_id=name,
            slot=name,
            run_id=name,
            problems=list(dict.fromkeys(it for b in batches for it in b.manifest.problems)),
            written_ns=max(batch.delivered_ns() for batch in batches),
            replaces=list(ids),
        )
        store.batches.write(manifest, _tables(batches))
    store.warehouse.refresh()
    return len(ids)


def _tables(batches: Sequence[Batch]) -> dict[str, pa.Table]:
    """An export that was sent again counts once. The loader sees to that for spans and logs."""
    parts: defaultdict[str, list[pa.Table]] = defaultdict(list)
    errors: set[str] = set()
    for batch in batches:
        tables = batch.tables()
        own = set(tables["errors"]["error_id"].to_pylist()) if "errors" in tables else set()
        for name, table in tables.items():
            if "error_id" in table.column_names and (again := own & errors):
                table = table.filter(~pc.field("error_id").isin(list(again)))
            parts[name].append(table)
        errors |= own
    return {name: pa.concat_tables(own, promote_options="default") for name, own in parts.items()}
