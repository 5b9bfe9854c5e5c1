"""Keeps cases in the store. Each save is a batch that replaces the one before."""

import uuid
from collections.abc import Callable
from pathlib import Path

from faultlens.cases.models import Case, Subject
from faultlens.core.errors import FaultlensError
from faultlens.store.batches import Manifest
from faultlens.store.locks import locked
from faultlens.store.rows.cases import CaseRow
from faultlens.store.store import Store


class CaseStore:
    def __init__(self, store: Store) -> None:
        self._store = store

    def save(self, *cases: Case) -> None:
        for case in map(_stamped, cases):
            subject, culprit = case.subject, case.culprit
            top = case.ranking.suspects[0] if case.ranking and case.ranking.suspects else None
            row = CaseRow(
                case_id=case.id,
                evidence_run=case.run_id,
                verdict=case.verdict,
                stage=case.stage,
                unattended=subject.unattended,
                merged_into=case.merged_into,
                tests=len(case.tests),
                first_test=next(iter(case.tests), None),
                top_suspect=f"{top.path}:{top.line}" if top else None,
                culprit=culprit.commit if culprit else None,
                document=case.model_dump_json(),
                **case.milestones.model_dump(),
            )
            manifest = Manifest(
                uuid.uuid4().hex,
                f"case-{case.id}",
                "case",
                repo=subject.repo,
                commit_sha=subject.commit,
            )
            self._store.write(manifest, [row])

    def find(self, prefix: str) -> list[Case]:
        return self._cases("cases_by_prefix", prefix=prefix.lower())

    def load(self, prefix: str) -> Case:
        """The case whose id starts so. It has been redacted, which what was saved had not."""
        found = self.find(prefix) if prefix else []
        if not found:
            raise FaultlensError(f"no case id starts with {prefix!r}; `faultlens cases` lists them")
        if len(found) > 1:
            raise FaultlensError(f"{prefix!r} could be any of {', '.join(c.id for c in found)}")
        return found[0]

    def update(self, case: Case, **changes: object) -> Case:
        """A patch that was submitted since the case was loaded stays."""
        case = case.model_copy(update=changes)
        return self.amend(case.id, lambda stored: _with_submissions(case, stored))

    def amend(self, case_id: str, change: Callable[[Case], Case]) -> Case:
        """Changes the case as it is stored now, with no other process in between."""
        with locked(self._store.home.locks, "cases"):
            self.save(change(self.load(case_id)))
            return self.load(case_id)

    def listed(self, run_id: str | None = None) -> list[Case]:
        """Newest run first, and within a run the case of most failing tests first."""
        return self._cases("cases_listed", run_id=run_id)

    def at(self, subject: Subject) -> list[Case]:
        return self._cases("cases_at", repo=subject.repo, commit=subject.commit)

    def report_path(self, case: Case) -> Path:
        return self._store.home.reports / f"{case.id}.html"

    def _cases(self, query: str, **parameters: object) -> list[Case]:
        rows = self._store.warehouse.rows(query, **parameters)
        return [Case.model_validate_json(row["document"]) for row in rows]


def _with_submissions(case: Case, stored: Case) -> Case:
    seen = max((attempt.patch.submitted_ns or 0 for attempt in case.attempts), default=0)
    news = [attempt for attempt in stored.attempts if (attempt.patch.submitted_ns or 0) > seen]
    replaced = {attempt.patch.diff for attempt in news}
    kept = [attempt for attempt in case.attempts if attempt.patch.diff not in replaced]
    return case.model_copy(update={"attempts": kept + news})


def _stamped(case: Case) -> Case:
    milestones = case.milestones.now(
        is_new=not case.ranking,
        is_reproduced=case.verdict in ("reproduced", "environment", "patch_verified"),
        is_verified=case.verdict == "patch_verified",
    )
    return case.model_copy(update={"milestones": milestones})
