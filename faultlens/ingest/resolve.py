"""Ties what a reader returned to the commit: paths, symbols and signatures."""

from faultlens.code.paths import PathMatcher
from faultlens.git.repository import Tree
from faultlens.hashing import digest
from faultlens.ingest.error_rows import StackResolver
from faultlens.ingest.evidence import Evidence
from faultlens.redaction.redactor import Redactor
from faultlens.store.rows import Row
from faultlens.store.rows.tests import Coverage


class Resolver:
    """Without a tree, paths stay as they were reported."""

    def __init__(self, tree: Tree | None, redactor: Redactor) -> None:
        self._tree = tree
        self._matcher = PathMatcher(tree.entries if tree else ())
        self.stacks = StackResolver(tree, self._matcher, redactor)

    def rows(self, evidence: Evidence, slot: str) -> list[Row]:
        """The rows to store. What could not be matched is added to `evidence.warnings`."""
        rows = list(evidence.rows)
        for row in rows:
            if self._tree and isinstance(row, Coverage) and row.in_repo is None:
                path = self._matcher.match(row.path)
                row.path, row.in_repo = path or row.path, path is not None
        for position, error in enumerate(evidence.errors):
            rows += self.stacks.rows(error, error.record_id or digest(slot, position))
        return rows
