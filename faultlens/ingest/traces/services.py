"""Keeps the `[services]` setting in the store, where SQL can join on it."""

from collections.abc import Mapping

from faultlens.core.hashing import digest
from faultlens.store.batches import Manifest
from faultlens.store.rows.telemetry import ServiceRepository
from faultlens.store.store import Store

_SLOT = "services"


def record_services(store: Store, services: Mapping[str, str]) -> None:
    """Replace the stored map of service to repository. Writes nothing if it is the same."""
    entries = sorted(services.items())
    # Loading first drops a replaced batch, which would otherwise pass for the current one.
    held = store.warehouse.rows("batches_in_slots", slots=[_SLOT])
    batch_id = digest(_SLOT, entries, length=32)
    if (entries or held) and batch_id not in (batch["batch_id"] for batch in held):
        store.write(Manifest(batch_id, _SLOT, "services"), [ServiceRepository(*e) for e in entries])
