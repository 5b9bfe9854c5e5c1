"""The batches of evidence that are new to an asset since it was last materialized."""

from collections.abc import Iterable
from typing import Any, get_args

import dagster as dg

from faultlens.store.batches import Via
from faultlens.store.store import Store
from faultlens_assets import metadata
from faultlens_assets.earlier import RECORDED
from faultlens_assets.metadata import Metadata
from faultlens_assets.sources import ci_files

# The ways of coming that each asset answers for.
_VIA: dict[str, tuple[Via, ...]] = {
    "evidence_batches": ("command", "inbox", "http"),
    "forge_batches": ("forge",),
    "test_run": ("sandbox",),
    "debug_facts": get_args(Via),
}
_AFTER, _LAST = "after batch", "last batch"
_SEARCHED = 200


class Arrivals:
    def __init__(self, instance: dg.DagsterInstance, store: Store, asset: str) -> None:
        latest = instance.get_latest_materialization_event(dg.AssetKey(asset))
        self._store, self._after = store, _number(latest, _LAST)
        # The newest first.
        self.batches = store.warehouse.rows("evidence_since", after=self._after, via=_VIA[asset])
        if (job := RECORDED.get()) and job.steps:
            until_ns = max(step.end_s for step in job.steps) * 1e9
            self.batches = [batch for batch in self.batches if batch["written_ns"] <= until_ns]

    @property
    def metadata(self) -> Metadata:
        return {
            "new batches": len(self.batches),
            "new rows": sum(batch["row_count"] for batch in self.batches),
            **files(self.batches),
            _AFTER: self._after,
            _LAST: self.batches[0]["batch"] if self.batches else self._after,
        }

    def as_files(self) -> dg.AssetMaterialization:
        shown = {"new files": len(self.batches), **files(self.batches)}
        return dg.AssetMaterialization(ci_files.key, metadata=shown)


def files(batches: Iterable[dict[str, Any]]) -> Metadata:
    rows = (
        {
            "file": batch["source"] or "(a request)",
            "format": batch["kind"],
            "rows": batch["row_count"],
            "via": batch["via"],
            "run_id": batch["run_id"],
            "batch_id": batch["batch_id"],
        }
        for batch in batches
    )
    return metadata.table("files", rows)


def provenance(instance: dg.DagsterInstance, store: Store, run_id: str) -> Metadata:
    """The files of a run of evidence, with links to the asset and the run that took them."""
    batches = store.warehouse.rows("run_batches", run_id=run_id)
    found: Metadata = {"run_id": run_id, **files(batches)}
    via, number = (batches[0]["via"], batches[0]["batch"]) if batches else (None, 0)
    if asset := next((dg.AssetKey(name) for name, ways in _VIA.items() if via in ways), None):
        found["evidence"] = dg.MetadataValue.asset(asset)
        for record in instance.fetch_materializations(asset, limit=_SEARCHED).records:
            if _number(event := record.event_log_entry, _AFTER) < number <= _number(event, _LAST):
                found["loaded by"] = dg.MetadataValue.dagster_run(record.run_id)
    return found


def _number(event: dg.EventLogEntry | None, key: str) -> int:
    materialization = event.asset_materialization if event else None
    value = materialization.metadata.get(key) if materialization else None
    return value.value or 0 if isinstance(value, dg.IntMetadataValue) else 0
