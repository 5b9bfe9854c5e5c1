"""Does one more run cost more in a store of 1,000 runs and 50 million facts than in an empty one?

Run as `python benchmarks/growth.py [SCALE]`. The run is a report and its coverage, read and loaded.
"""

import sys
import tempfile
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path

from generated import Suite
from stored import fill, store_at
from timing import FAULTLENS, Cost, apart, heading, medians, of_call, of_command, row

from faultlens.ingest.intake import Delivery, ingest

SUITE = Suite(tests=250, files=200, failing=1, files_per_test=2)


def in_the_library(home: Path, evidence: Path) -> Callable[[], object]:
    def add_to(folder: Path) -> None:
        store = store_at(folder)
        ingest(store, Delivery([evidence], run_id=uuid.uuid4().hex))
        store.warehouse.refresh()

    # Late imports would hide a difference.
    add_to(Path(tempfile.mkdtemp(dir=home.parent)))
    return partial(add_to, home)


def by_the_command(home: Path, evidence: Path) -> Cost:
    command = (FAULTLENS, "ingest", evidence, "--run-id", uuid.uuid4().hex)
    return of_command(*command, variables={"FAULTLENS_HOME": str(home)})


def main(scale: float) -> None:
    runs = int(1000 * scale)
    with tempfile.TemporaryDirectory() as scratch:
        empty, full, evidence = (Path(scratch, name) for name in ("empty", "full", "evidence"))
        evidence.mkdir()
        SUITE.write_junit(evidence / "junit.xml")
        SUITE.write_coverage(evidence / ".coverage")
        apart(fill, empty, SUITE, 0)
        apart(fill, full, SUITE, runs)
        heading("One more run", "Empty store", f"{runs:,} runs, {runs * SUITE.pairs:,} facts")
        for label, add in (
            ("In the library", partial(of_call, in_the_library)),
            ("`faultlens ingest`", by_the_command),
        ):
            few, many = medians(
                partial(add, empty, evidence), partial(add, full, evidence), times=5
            )
            row(label, few, f"{many.beside(few)}, {many.megabytes:.0f} MB")


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1)
