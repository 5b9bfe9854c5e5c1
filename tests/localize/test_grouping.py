"""Which failures share a case, without coverage to go by."""

from pathlib import Path

import pytest

from faultlens.localize.ranking.spectra import Spectra
from faultlens.localize.triage.failures import failures_of
from faultlens.localize.triage.grouping import group

FILES = Path(__file__).parents[1] / "ingest/formats/reports/fixtures/single"


@pytest.mark.parametrize("file", ["gotestsum.xml", "gotestsum.json"])
def test_a_go_test_goes_with_the_subtest_that_failed_it(file, ingest, store):
    run_id = ingest(FILES / file).run_id
    failures = failures_of(store.warehouse, run_id)

    [members] = group(failures, Spectra.of_run(store.warehouse, run_id))

    assert {failure.name for failure in members} == {"TestRate", "TestRate/small_one"}
    assert members[0].headline == "got 7, want 8"
