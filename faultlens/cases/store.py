"""The cases in the store. Each result is a batch, and a case is put together on reading."""

import json
import uuid
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from faultlens.cases.models import Case, Subject
from faultlens.cases.results import StageResult
from faultlens.core.errors import FaultlensError
from faultlens.store.batches import Manifest
from faultlens.store.locks import locked
from faultlens.store.rows.cases import CaseRow
from faultlens.store.store import Store
from faultlens.store.warehouse import rows_of


class CaseStore:
    def __init__(self, store: Store) -> None:
        self._store = store

    def open(self, *cases: Case) -> None:
        """Stores each case whole. Nothing that was found under its id before counts any longer."""
        with locked(self._store.home.locks, "cases"):
            revision = self._next_revision([case.id for case in cases]) if cases else 0
            self._store.write_each(
                [_batch(it, "cases", Case.model_fields, revision) for it in cases]
            )

    def record(self, case: Case, result: StageResult) -> Case:
        """Adds a result. Returns the case as it then reads, which is redacted."""
        return self.record_each([case], [result])[0]

    def record_each(self, cases: Sequence[Case], results: Sequence[StageResult]) -> list[Case]:
        ids = [case.id for case in cases]
        with locked(self._store.home.locks, "cases"):
            stored = self.load_each(ids)
            changes = [
                (case.model_copy(update=fields), result.stage, fields)
                for case, result in zip(stored, results, strict=True)
                if (fields := result.changes(case))
            ]
            if not changes:
                return stored
            revision = self._next_revision(ids)
            self._store.write_each([_batch(*change, revision) for change in changes])
            return self.load_each(ids)

    def load_each(self, ids: Sequence[str]) -> list[Case]:
        """The cases with exactly these ids."""
        found = _assembled(self._store.warehouse.rows("case_documents", ids=ids) if ids else [])
        return [found.get(case_id) or self.load(case_id) for case_id in ids]

    def find(self, prefix: str) -> list[Case]:
        return self.query("cases_by_prefix", prefix=prefix.lower())

    def load(self, prefix: str) -> Case:
        """The case whose id starts so."""
        found = self.find(prefix) if prefix else []
        if not found:
            raise FaultlensError(f"no case id starts with {prefix!r}; `faultlens cases` lists them")
        if len(found) > 1:
            raise FaultlensError(f"{prefix!r} could be any of {', '.join(c.id for c in found)}")
        return found[0]

    def listed(self, run_id: str | None = None) -> list[Case]:
        """Newest run first, and within a run the case of most failing tests first."""
        return self.query("cases_page", repos=None, commit=None, run_id=run_id, most=None, skip=0)

    def at(self, subject: Subject) -> list[Case]:
        return self.query("cases_at", repo=subject.repo, commit=subject.commit)

    def query(self, name: str, /, **parameters: object) -> list[Case]:
        """The cases whose ids one of `faultlens_sql`'s queries gives, in its order."""
        with self._store.warehouse.reading() as connection:
            ids = [row["case_id"] for row in rows_of(connection, name, **parameters)]
            results = rows_of(connection, "case_documents", ids=ids) if ids else []
        return list(map(_assembled(results).__getitem__, dict.fromkeys(ids)))

    def report_path(self, case: Case) -> Path:
        return self._store.home.reports / f"{case.id}.html"

    def _next_revision(self, ids: list[str]) -> int:
        """Results are ordered by a number, since the clocks of a cluster's machines may differ."""
        [last] = self._store.warehouse.rows("last_revision", ids=ids)
        return int(last["revision"]) + 1


def _assembled(results: list[dict[str, Any]]) -> dict[str, Case]:
    fields: defaultdict[str, dict[str, Any]] = defaultdict(dict)
    for result in results:
        fields[result["case_id"]] |= json.loads(result["document"])
    return {id_: Case.model_validate_json(json.dumps(case)) for id_, case in fields.items()}


def _batch(
    case: Case, stage: str, fields: Collection[str], revision: int
) -> tuple[Manifest, list[CaseRow]]:
    milestones = case.milestones.now(
        is_new=not case.ranking,
        is_reproduced=case.verdict in ("reproduced", "environment", "patch_verified"),
        is_verified=case.verdict == "patch_verified",
    )
    case, subject = case.model_copy(update={"milestones": milestones}), case.subject
    top = case.ranking.suspects[0] if case.ranking and case.ranking.suspects else None
    lead = next(iter(case.failures), None)
    row = CaseRow(
        case_id=case.id,
        revision=revision,
        result_of=stage,
        fields=" ".join(fields),
        document=case.model_dump_json(include={*fields, "milestones"}),
        evidence_run=case.run_id,
        verdict=case.verdict,
        stage=case.stage,
        unattended=subject.unattended,
        merged_into=case.merged_into,
        tests=len(case.tests),
        first_test=next(iter(case.tests), None),
        top_suspect=f"{top.path}:{top.line}" if top else None,
        culprit=case.culprit.commit if case.culprit else None,
        test_names="" if case.replay else "\n".join(case.tests),
        headline=case.issue_title or (lead.headline if lead else ""),
        signature=lead.signature.id if lead else None,
        **milestones.model_dump(),
    )
    name = uuid.uuid4().hex
    manifest = Manifest(name, name, "case", repo=subject.repo, commit_sha=subject.commit)
    return manifest, [row]
