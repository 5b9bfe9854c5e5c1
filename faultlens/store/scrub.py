"""Applies the current redaction rules to the batches that are already stored."""

import shutil
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from faultlens.core.stacks import signature
from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.store.batches import Batch, Manifest
from faultlens.store.locks import locked
from faultlens.store.redact_tables import redact_tables
from faultlens.store.rows.errors import ErrorRow, FrameRow
from faultlens.store.rows.redactions import Removal
from faultlens.store.store import Store

Tables = dict[str, pa.Table]


@dataclass
class Scrubbed:
    examined: int = 0
    rewritten: list[Manifest] = field(default_factory=list)
    # Values removed from rows, by rule.
    removed: Counter[str] = field(default_factory=Counter)


def scrub(store: Store) -> Scrubbed:
    """A kill leaves each batch whole, old or new, and running this again finishes the work."""
    result = Scrubbed()
    with locked(store.home.locks, "scrub"):
        discarded = store.home.batches / "drafts" / "scrubbed"
        for draft in (discarded, *store.batches.abandoned_drafts()):
            shutil.rmtree(draft, ignore_errors=True)
        store.warehouse.refresh()
        with locked(store.home.locks, "warehouse", exclusive=False):
            batches = store.batches.loaded()
        for batch in batches:
            # Keeps out the loader, which would take the rewritten batch for a second delivery.
            with locked(store.home.locks, "warehouse"):
                if batch.folder.exists():
                    _scrub_batch(store, batch, discarded, result)
        # Also when nothing changed: an earlier scrub may have been killed before this step.
        store.warehouse.rebuild()
    return result


def _scrub_batch(store: Store, batch: Batch, discarded: Path, result: Scrubbed) -> None:
    result.examined += 1
    old = batch.tables()
    new = redact_tables(old, store.redactor)
    manifest = store.redacted(batch.manifest)
    if new is old and manifest == batch.manifest:
        return
    # It keeps its id, by which ingest knows that it has the file already.
    store.batches.write(manifest, _signed_again(old, new))
    shutil.rmtree(batch.folder.rename(discarded))
    store.batches.mark_loaded(manifest.batch_id)
    result.rewritten.append(manifest)
    result.removed += _removals(new) - _removals(old)


def _removals(tables: Tables) -> Counter[str]:
    counts: Counter[str] = Counter()
    for row in _rows(tables, Removal.table):
        counts[row["rule"]] += row["count"]
    return counts


def _signed_again(old: Tables, new: Tables) -> Tables:
    """An error that changed gets the signature that it would get if it arrived now."""
    before = _stacks(old)
    changed = {key: stack for key, stack in _stacks(new).items() if stack != before[key]}
    if not changed:
        return new
    rows = _rows(new, ErrorRow.table)
    for row in rows:
        if stack := changed.get(row["error_id"]):
            row["signature"] = signature.Signature.of(stack).id
            row["signature_version"] = signature.VERSION
    return new | {ErrorRow.table: pa.Table.from_pylist(rows, new[ErrorRow.table].schema)}


def _stacks(tables: Tables) -> dict[str, Stack]:
    """By error id. Rows stand in the order of their exceptions and frames."""
    frames: defaultdict[tuple[str, int], list[Frame]] = defaultdict(list)
    for row in _rows(tables, FrameRow.table):
        frame = Frame(
            row["path"], row["line"], row["function"], row["code"], in_repo=row["in_repo"]
        )
        frames[row["error_id"], row["exception"]].append(frame)
    stacks: dict[str, Stack] = {}
    for row in _rows(tables, ErrorRow.table):
        raised = Raised(
            row["type"],
            row["message"],
            frames[row["error_id"], row["exception"]],
            row["relation"],
            row["parent"],
            row["incomplete"],
        )
        stacks.setdefault(row["error_id"], Stack([], row["language"])).exceptions.append(raised)
    return stacks


def _rows(tables: Tables, name: str) -> list[dict[str, Any]]:
    return tables[name].to_pylist() if name in tables else []
