"""An evaluation's results in the store, and its folder."""

import re
import uuid

from faultlens.core.errors import FaultlensError
from faultlens.core.hashing import digest
from faultlens.evaluation.bug_folder import BugFolder
from faultlens.evaluation.results import BugResult
from faultlens.store.batches import Manifest
from faultlens.store.rows.evaluations import EvaluatedBug
from faultlens.store.store import Store

_PLAIN = re.compile(r"\w[\w.+-]{0,119}", re.ASCII)


class Records:
    """The stored results of one named evaluation."""

    def __init__(self, store: Store, name: str) -> None:
        if not _PLAIN.fullmatch(name):
            raise FaultlensError(
                f"{name!r}: an evaluation's name has only letters, digits and ._+-"
            )
        self.name, self.home = name, store.home
        self.folder = store.home.evaluations / name
        self._store = store

    def bug_folder(self, bug: str) -> BugFolder:
        """The folder of a bug. Its id comes from a dataset, and must not lead out of ours."""
        return BugFolder(self.folder / (bug if _PLAIN.fullmatch(bug) else digest(bug)))

    def results(self) -> dict[str, BugResult]:
        rows = self._store.warehouse.rows("evaluation_results", evaluation=self.name)
        results = (BugResult.model_validate_json(row["document"]) for row in rows)
        return {result.bug: result for result in sorted(results, key=_natural_order)}

    def save(self, result: BugResult) -> None:
        """Stores a bug's result in place of any earlier one."""
        slot = f"evaluation-{digest(self.name, result.bug)}"
        row = EvaluatedBug(self.name, result.bug, result.model_dump_json())
        self._store.write(Manifest(uuid.uuid4().hex, slot, "evaluation"), [row])


def _natural_order(result: BugResult) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(12), result.bug)
