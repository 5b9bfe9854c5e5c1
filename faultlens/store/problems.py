"""Work that the service could not do, kept for its front page.

A problem is a batch with no rows, so it is redacted, scrubbed and pruned as any other is.
"""

import time
import uuid

from faultlens.core.hashing import digest
from faultlens.store.batches import Manifest
from faultlens.store.store import Store

_REPEAT_AFTER_NS = 3600 * 10**9


def report_problem(
    store: Store, work: str, repo: str | None, text: str, case_id: str | None = None
) -> None:
    """It replaces the last problem of the same work in that repository."""
    slot, text = _slot(work, repo), store.redactor.text(text)
    recent = store.warehouse.rows("problem", slot=slot, since_ns=time.time_ns() - _REPEAT_AFTER_NS)
    if case_id or [row["text"] for row in recent] != [text]:
        name = uuid.uuid4().hex
        store.write(Manifest(name, slot, "problem", source=case_id, repo=repo, problems=[text]), [])


def clear_problem(store: Store, work: str, repo: str | None) -> None:
    if store.warehouse.rows("problem", slot=(slot := _slot(work, repo)), since_ns=0):
        store.write(Manifest(uuid.uuid4().hex, slot, "problem", repo=repo), [])


def _slot(work: str, repo: str | None) -> str:
    return f"problem-{digest(work, repo)}"
