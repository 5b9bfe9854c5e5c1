"""The whole of a prune, but for Dagster's own records."""

import time

from faultlens.core.settings.retention import Retention
from faultlens.service.retention import folders
from faultlens.service.retention.facts import prune_batches
from faultlens.service.retention.limits import Cutoffs, Pruning
from faultlens.store import audit
from faultlens.store.locks import locked
from faultlens.store.store import Store


def prune(store: Store, limits: Retention, *, is_dry: bool, now_s: float | None = None) -> Pruning:
    """After a kill, running it again finishes the work."""
    home, pruning = store.home, Pruning(Cutoffs.of(limits, now_s or time.time()), is_dry)
    stated = limits.model_dump(exclude_none=True)
    # A scrub rewrites batches under their ids, and must not bring one back.
    with locked(home.locks, "scrub"):
        if stated and not is_dry:
            audit.record(home, "prune", **stated)
        # First, since on a full disk the rest needs room to work in.
        folders.prune_leftovers(store, pruning)
        folders.prune_index(home, pruning)
        if stated:
            staying = prune_batches(store, pruning)
            folders.prune_reports(store, pruning)
            folders.prune_workspaces(home, pruning, staying)
    return pruning
