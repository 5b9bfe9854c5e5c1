"""A case's spectrum: how many of its failing tests, and of the passing ones, ran each line."""

import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from faultlens.cases.models import Case
from faultlens.core.hashing import digest
from faultlens.localize.ranking.spectra import Counts, Line
from faultlens.store.batches import Manifest
from faultlens.store.rows import Row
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
    counts: dict[Line, Counts]


def stored_spectra(store: Store, cases: Sequence[Case]) -> dict[str, Spectrum]:
    """By case, those that were stored for the tests and the evidence that it has now."""
    inputs = _inputs(store, cases)
    tests = store.warehouse.rows("stored_spectrum_tests", inputs=inputs)
    counts = defaultdict[str, dict[Line, Counts]](dict)
    if tests:
        lines = store.warehouse.frame("stored_spectrum", inputs=inputs)
        for case_id, path, line, *numbers in lines.iter_rows():
            counts[case_id][path, line] = Counts(*numbers)
    found: dict[str, Spectrum] = {}
    for row in (row for row in tests if row["case_id"] in counts):
        blank = Spectrum({}, row["passing"], counts[row["case_id"]])
        found.setdefault(row["case_id"], blank).trust[row["test_name"]] = row["weight"]
    return found


def save_spectra(store: Store, cases: Sequence[Case], spectra: Sequence[Spectrum]) -> None:
    """Each replaces its case's earlier one."""
    slots = [f"spectrum-{case.id}" for case in cases]
    held = {row["slot"] for row in store.warehouse.rows("batches_in_slots", slots=slots)}
    batches: list[tuple[Manifest, list[Row]]] = []
    for case, it, slot, inputs in zip(cases, spectra, slots, _inputs(store, cases), strict=True):
        if it.trust or slot in held:
            manifest = Manifest(
                inputs + uuid.uuid4().hex[:16], slot, "spectrum", repo=case.subject.repo
            )
            tests = (SpectrumTest(case.id, *test, it.passing) for test in it.trust.items())
            lines = (SpectrumLine(case.id, *line, **n._asdict()) for line, n in it.counts.items())
            batches.append((manifest, [*tests, *lines]))
    store.write_each(batches)


def _inputs(store: Store, cases: Sequence[Case]) -> list[str]:
    evidence = {
        run_id: sorted(
            row["batch_id"] for row in store.warehouse.rows("run_batches", run_id=run_id)
        )
        for run_id in set(map(covered_run, cases))
    }
    return [
        digest(case.id, [failure.test for failure in case.failures], evidence[covered_run(case)])
        for case in cases
    ]
