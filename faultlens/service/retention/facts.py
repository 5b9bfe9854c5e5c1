"""Prunes the batches: whole runs, and cases with all that is kept about them."""

import uuid
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from duckdb import DuckDBPyConnection as Connection

import faultlens_sql
from faultlens.service.retention.limits import GRACE_S, Pruning, size_of
from faultlens.store.batches import Manifest
from faultlens.store.rows.cases import PrunedEvidence
from faultlens.store.store import Store
from faultlens.store.warehouse import rows_of


@dataclass(frozen=True)
class AgedCase:
    case_id: str
    written_s: float
    repo: str
    commit_sha: str
    is_closed: bool
    is_merged: bool
    uncommitted: bool
    runs: list[str | None]


def prune_batches(store: Store, pruning: Pruning) -> list[AgedCase]:
    """Returns the cases that stay."""
    choice = _Choice(store, pruning)
    if pruning.is_dry:
        with store.warehouse.reading() as connection:
            choice(connection)
    else:
        before = size_of(store.home.warehouse)
        store.warehouse.drop(choice)
        if choice.batch_ids:
            pruning.note("warehouse", size=max(before - size_of(store.home.warehouse), 0))
    return choice.staying


def staying_cases(store: Store, pruning: Pruning) -> set[str]:
    """As of now. In a dry run the store still holds those that would be gone."""
    held = {row["case_id"] for row in store.warehouse.rows("case_ids")}
    return held - pruning.cases if pruning.is_dry else held


class _Choice:
    def __init__(self, store: Store, pruning: Pruning) -> None:
        self._store, self._pruning = store, pruning
        self.staying: list[AgedCase] = []
        self.batch_ids: list[str] = []

    def __call__(self, connection: Connection) -> list[str]:
        going: list[AgedCase] = []
        for case in (AgedCase(**row) for row in rows_of(connection, "case_ages")):
            (going if self._has_expired(case) else self.staying).append(case)
        if going:
            self._pruning.cases = {case.case_id for case in going}
            batch_ids = set(_batches_of_cases(connection, sorted(self._pruning.cases)))
            self._take("cases", batch_ids, len(going))
        self._take_runs(connection)
        for row in rows_of(connection, "old_blames", cutoff_s=self._pruning.cutoffs.facts):
            self._take("blames", [row["batch_id"]])
        for row in rows_of(connection, "old_problems", cutoff_s=self._pruning.cutoffs.facts):
            self._take("problems", [row["batch_id"]])
        return self.batch_ids

    def _has_expired(self, case: AgedCase) -> bool:
        cutoffs = self._pruning.cutoffs
        overdue_s = (cutoffs.merged if case.is_merged else cutoffs.cases) - case.written_s
        if 0 < overdue_s < GRACE_S and not case.is_closed:
            self._pruning.spared["cases that are not finished"] += 1
            return False
        return overdue_s > 0

    def _take_runs(self, connection: Connection) -> None:
        store, pruning, cutoff_s = self._store, self._pruning, self._pruning.cutoffs.facts
        old = rows_of(connection, "old_runs", cutoff_s=cutoff_s)
        needed = {run_id for case in self.staying for run_id in case.runs}
        # Where no service has ever run, nothing is going to follow up a failed run.
        is_served = old and store.home.address.exists()
        waiting = rows_of(connection, "failed_runs_waiting", cursor=0) if is_served else []
        awaited = {row["key"] for row in waiting}
        triaged: list[str] = []
        for run in old:
            batches = filter(None, map(store.batches.find, run["batch_ids"]))
            overdue_s = cutoff_s - max((b.delivered_ns() / 1e9 for b in batches), default=0)
            if overdue_s <= 0:
                continue
            if run["run_id"] in needed:
                pruning.spared["runs of cases that stay"] += 1
            elif run["run_id"] in awaited and overdue_s < GRACE_S:
                pruning.spared["runs that wait for the service"] += 1
            else:
                self._take("runs", run["batch_ids"] + run["marks"])
                triaged += run["slots"] if run["marks"] else []
        if triaged and not pruning.is_dry:
            name = uuid.uuid4().hex
            store.write(Manifest(name, name, "pruned"), map(PrunedEvidence, triaged))

    def _take(self, kind: str, batch_ids: Collection[str], count: int = 1) -> None:
        self.batch_ids += batch_ids
        batches = filter(None, map(self._store.batches.find, batch_ids))
        self._pruning.note(kind, *(batch.folder for batch in batches), count=count)


def _batches_of_cases(connection: Connection, case_ids: list[str]) -> Iterator[str]:
    """From every table with a `case_id`, so that a new one cannot be forgotten here."""
    # A spectrum may have no rows.
    slots = [f"spectrum-{case_id}" for case_id in case_ids]
    yield from (row["batch_id"] for row in rows_of(connection, "batches_in_slots", slots=slots))
    for row in rows_of(connection, "tables_of_cases"):
        query = faultlens_sql.query("batches_of_cases").format(table=row["table_name"])
        yield from (found for (found,) in connection.execute(query, {"going": case_ids}).fetchall())
