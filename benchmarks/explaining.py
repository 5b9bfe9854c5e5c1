"""What do values and the divergence cost, beside five plain runs of the failing test?

Run as `python benchmarks/explaining.py [PYTHON]`. Each package is given, as a commit, the first
fault that `faultlens eval mutants` would give it.
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from generated import commit_all
from packages import Package, chosen
from red_suite import fault
from timing import apart, heading, medians, of_command, row

from faultlens.cases.context import Context
from faultlens.cases.subject import subject_of_checkout
from faultlens.core.home import Home
from faultlens.reproduce.divergence.explaining import explain
from faultlens_pipelines.local import LocalJobs

_SETTINGS = "[explain]\nenabled = false\n[repeats]\nfailures = 2\nconfirm = 2\n"


def explained(folder: Path) -> tuple[str, float, bool]:
    """The test, the seconds for it in a process that has just bisected, and whether it got far."""
    home = Home(folder.parent / "home")
    home.root.mkdir()
    home.settings.write_text(_SETTINGS)
    # A package may pin another version of a dependency than the one that was installed.
    ctx = Context(home, checkout=folder, command="python -m pytest", allow=["install"])
    with ctx:
        subject = subject_of_checkout(
            ctx, folder, commit="HEAD", good="HEAD~", until="reproduce", evidence=[]
        )
        case = LocalJobs(ctx).investigate(subject, []).cases[0]
        started = time.perf_counter()
        found = explain(ctx, case)
        assert found
        seconds, divergence = time.perf_counter() - started, found.divergence
        assert divergence and divergence.against == "commit", found.reason
        return found.test, seconds, divergence.is_complete


def compare(package: Package, python: str, folder: Path) -> None:
    own = package.checkout(python, folder)
    for path, content in apart(fault, folder).items():
        (folder / path).write_bytes(content)
    commit_all(folder)
    test, seconds, is_complete = apart(explained, folder)
    [plain] = medians(partial(of_command, own, "-m", "pytest", test, folder=folder, statuses=(1,)))
    allowed, outcome = 5 * plain.seconds + 2, "complete" if is_complete else "incomplete"
    row(package.name, f"{plain.seconds:.2f} s", f"{seconds:.2f} s", f"{allowed:.2f} s", outcome)


def main(python: str) -> None:
    heading("Package", "The test alone", "Explaining it", "Five runs, plus 2 s", "Divergence")
    for package in chosen():
        with tempfile.TemporaryDirectory() as scratch:
            compare(package, python, Path(scratch) / package.name)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else sys.executable)
