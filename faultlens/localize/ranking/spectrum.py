"""A case's spectrum: how many of its failing tests, and of the passing ones, ran each line."""

import uuid
from dataclasses import dataclass
from typing import Self

import polars as pl

from faultlens.cases.models import Case
from faultlens.core.hashing import digest
from faultlens.store.batches import Manifest
from faultlens.store.rows.scoring import SpectrumLine, SpectrumTest
from faultlens.store.store import Store


def covered_run(case: Case) -> str:
    """The run whose coverage a case is ranked by: the traced rerun, or else the reported run."""
    return (case.reproduction and case.reproduction.traced_run) or case.run_id


@dataclass(frozen=True)
class Spectrum:
    # The weight of each failing test that has lines: less for one with a flaky history.
    trust: dict[str, float]
    passing: int
    # With the columns path, line, failed, weight and passed.
    counts: pl.DataFrame

    @classmethod
    def load(cls, store: Store, case: Case) -> Self | None:
        """None unless one was stored for the tests and the evidence that the case has now."""
        inputs = _inputs(store, case)
        tests = store.warehouse.rows("stored_spectrum_tests", inputs=inputs)
        if (
            not tests
            or (counts := store.warehouse.frame("stored_spectrum", inputs=inputs)).is_empty()
        ):
            return None
        return cls({row["test_name"]: row["weight"] for row in tests}, tests[0]["passing"], counts)

    def save(self, store: Store, case: Case) -> None:
        """It replaces the case's earlier one."""
        name = _inputs(store, case) + uuid.uuid4().hex[:16]
        manifest = Manifest(name, f"spectrum-{case.id}", "spectrum", repo=case.subject.repo)
        tests = (SpectrumTest(case.id, *test, self.passing) for test in self.trust.items())
        lines = (SpectrumLine(case.id, **row) for row in self.counts.iter_rows(named=True))
        store.write(manifest, [*tests, *lines])


def _inputs(store: Store, case: Case) -> str:
    batches = store.warehouse.rows("run_batches", run_id=covered_run(case))
    tests = [failure.test for failure in case.failures]
    return digest(case.id, tests, sorted(batch["batch_id"] for batch in batches))
