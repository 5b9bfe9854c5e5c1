"""Ties what a reader returned to the commit: paths, test ids, symbols and signatures."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING

from faultlens.core.git.repository import Tree
from faultlens.core.hashing import digest
from faultlens.core.source.paths import PathMatcher
from faultlens.ingest.error_rows import StackResolver
from faultlens.ingest.evidence import Evidence
from faultlens.ingest.pytest_ids import PytestScopes
from faultlens.store.redaction.redactor import Redactor
from faultlens.store.rows import Row
from faultlens.store.rows.analysis import StaticAlert
from faultlens.store.rows.telemetry import Event
from faultlens.store.rows.tests import Coverage, TestRecord

if TYPE_CHECKING:
    import pyarrow as pa

    from faultlens.store.columns import Tables


@dataclass
class RootedEvidence(Evidence):
    """Evidence whose coverage paths each lie under one of `roots`.

    The report does not say which.
    """

    roots: Sequence[str] = ()


class Resolver:
    """Ties evidence to the files of a commit. Without a tree, paths stay as they were reported."""

    def __init__(self, tree: Tree | None, redactor: Redactor) -> None:
        self._matcher = PathMatcher(tree.entries if tree else ())
        self._scopes = PytestScopes(tree) if tree else None
        self.stacks = StackResolver(tree, self._matcher, redactor, tree.checkout if tree else None)

    def rows(self, evidence: Evidence, slot: str) -> list[Row]:
        """The rows to store. What could not be matched is added to `evidence.warnings`."""
        if self._scopes:
            self._place_coverage(evidence)
            self._place_tests(evidence, self._scopes)
            self._place_events(evidence)
            self._place_alerts(evidence)
        # Errors first: they take longest to redact, which goes on while the rest is converted.
        rows: list[Row] = []
        self.stacks.prefetch(error.stack for error in evidence.errors)
        for position, error in enumerate(evidence.errors):
            rows += self.stacks.rows(error, error.record_id or digest(slot, position))
        return rows + evidence.rows

    def placed(self, tables: "Tables") -> "Tables":
        """As `rows` does it, for telemetry and plain test cases that are in Arrow already."""
        if not self._scopes:
            return tables
        return {
            name: self._place_cases(table, self._scopes)
            if name == TestRecord.table
            else self._place_paths(table)
            for name, table in tables.items()
        }

    def _place_paths(self, table: "pa.Table") -> "pa.Table":
        import pyarrow as pa
        import pyarrow.compute as pc

        if "path" not in table.column_names:
            return table
        old = pc.unique(table["path"].drop_null())
        new = pa.array([self._matcher.match(p) or p for p in old.to_pylist()], old.type)
        return _with_column(table, "path", new.take(pc.index_in(table["path"], old)))

    def _place_cases(self, table: "pa.Table", scopes: PytestScopes) -> "pa.Table":
        """One case is placed for all that have its class and runner, and a name of its kind."""
        import numpy as np
        import pyarrow as pa
        import pyarrow.compute as pc

        text, names = pa.large_string(), table["name"]
        traits = table["classname"], table["runner"], pc.starts_with(names, "test").cast(text)
        keys = pc.binary_join_element_wise(*traits, pa.scalar(" ", text), null_handling="replace")
        kinds = keys.combine_chunks().dictionary_encode().indices
        firsts = table.take(np.unique(kinds, return_index=True)[1])
        records = [TestRecord(**row) for row in firsts.to_pylist()]
        self._place_tests(Evidence(rows=[*records]), scopes)
        starts = pa.array([r.test_name.removesuffix(r.name or "") for r in records], text)
        ids = pc.binary_join_element_wise(starts.take(kinds), names, pa.scalar("", text))
        paths = pa.array([record.path for record in records], text).take(kinds)
        return _with_column(_with_column(table, "test_name", ids), "path", paths)

    def _place_coverage(self, evidence: Evidence) -> None:
        roots = evidence.roots if isinstance(evidence, RootedEvidence) else ()
        rows = [row for row in evidence.rows if isinstance(row, Coverage) and row.in_repo is None]
        fits = {path: self._files(path, roots) for path in sorted({row.path for row in rows})}
        for row in rows:
            files = fits[row.path]
            row.path, row.in_repo = (files[0], True) if len(files) == 1 else (row.path, False)
        unmatched = [path for path, files in fits.items() if not files]
        ambiguous = [path for path, files in fits.items() if len(files) > 1]
        for paths, verdict in (
            (unmatched, "unmatched, fitting no file"),
            (ambiguous, "ambiguous, fitting several files"),
        ):
            if paths:
                evidence.warnings.append(
                    f"{len(paths)} of {len(fits)} coverage paths are {verdict} of the commit, "
                    f"such as {paths[0]}"
                )

    def _files(self, path: str, roots: Sequence[str]) -> list[str]:
        under_roots = {
            file for root in roots for file in self._matcher.candidates(f"{root}/{path}")
        }
        return sorted(under_roots) or self._matcher.candidates(path)

    def _place_events(self, evidence: Evidence) -> None:
        """Matches the code paths of spans and logs. One that fits no file stays as reported."""
        match = cache(self._matcher.match)
        for row in evidence.rows:
            if isinstance(row, Event) and row.path:
                row.path = match(row.path) or row.path

    def _place_alerts(self, evidence: Evidence) -> None:
        alerts = [row for row in evidence.rows if isinstance(row, StaticAlert)]
        for alert in alerts:
            matched = alert.path and self._matcher.match(alert.path)
            alert.path, alert.in_repo = matched or alert.path, bool(matched)
        if lost := [alert.path for alert in alerts if alert.path and not alert.in_repo]:
            evidence.warnings.append(
                f"{len(lost)} of {len(alerts)} alerts fit no single file of the commit, "
                f"such as one in {lost[0]}"
            )

    def _place_tests(self, evidence: Evidence, scopes: PytestScopes) -> None:
        renamed = {}
        for record in evidence.rows:
            if isinstance(record, TestRecord):
                if node_id := scopes.node_id(record) or self._relative_name(record):
                    renamed[record.test_name] = node_id
                    record.test_name = node_id
                self._place_test(record)
        for error in evidence.errors:
            error.test_name = renamed.get(error.test_name or "", error.test_name)

    def _relative_name(self, record: TestRecord) -> str | None:
        """A name that starts with the file's place on one machine would not last to the next."""
        file, colons, titles = record.test_name.partition("::")
        is_absolute = file == record.path and PureWindowsPath(file).root
        matched = self._matcher.match(file) if is_absolute else None
        return matched and matched + colons + titles

    def _place_test(self, record: TestRecord) -> None:
        """Where the report names no file, a node id or a Java class implies one."""
        file = record.test_name.partition("::")[0]
        if not file.endswith(".py"):
            file = file.partition("$")[0].replace(".", "/") + ".java"
        record.path = self._matcher.match(record.path or file) or record.path


def _with_column(table: "pa.Table", name: str, values: "pa.Array") -> "pa.Table":
    return table.set_column(table.schema.get_field_index(name), table.field(name), values)
