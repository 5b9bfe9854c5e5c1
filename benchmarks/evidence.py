"""How long is it from a JUnit report and a `.coverage` file to ranked suspects, as a whole process?

Run as `python benchmarks/evidence.py [SCALE]`. Each run starts from an empty store.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from generated import Suite
from timing import FAULTLENS, Cost, apart, heading, medians, of_command, row


def write(suite: Suite, folder: Path) -> None:
    suite.write_repository(folder / "project")
    (folder / "evidence").mkdir()
    suite.write_junit(folder / "evidence/junit.xml")
    suite.write_coverage(folder / "evidence/.coverage")


def investigate(folder: Path) -> Cost:
    return of_command(
        *(FAULTLENS, "investigate", "--until", "localize", "--evidence", folder / "evidence"),
        folder=folder / "project",
        variables={"FAULTLENS_HOME": tempfile.mkdtemp(dir=folder)},
    )


def main(scale: float) -> None:
    suite = Suite(tests=int(2000 * scale), files=200, failing=5, files_per_test=10)
    with tempfile.TemporaryDirectory() as scratch:
        apart(write, suite, Path(scratch))
        heading("Evidence", "To ranked suspects")
        label = f"{suite.tests:,} tests, {suite.lines:,} lines, {suite.pairs:,} pairs"
        row(label, *medians(partial(investigate, Path(scratch))))


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1)
