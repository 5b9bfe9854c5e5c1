"""How long is it from a red suite to ranked suspects, beside plain pytest and FauxPy?

Run as `python benchmarks/red_suite.py [PYTHON]`. Each package is given the first fault that
`faultlens eval mutants` would give it. FauxPy has an environment of its own, with all it installs.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from generated import commit_all
from packages import Package, chosen
from timing import FAULTLENS, Cost, apart, heading, medians, of_command, of_slow_peer, row

from faultlens.cases.context import Context
from faultlens.cases.subject import subject_of_checkout
from faultlens.core.home import Home
from faultlens.evaluation.bugs import Files, NoBugError
from faultlens.evaluation.suites.mutants import Mutants

# It crashes on the reports of subtests that pytest 9 makes.
FAUXPY = ("fauxpy==0.7.0", "pytest<9")
# It makes coverage.py warn, which ends it in a project that takes warnings for errors.
_QUIET = ("-W", "ignore::coverage.exceptions.CoverageWarning")


def fault(folder: Path) -> Files:
    with Context(Home(folder.parent / "seeding")) as ctx:
        subject = subject_of_checkout(
            ctx, folder, commit="HEAD", good=None, until="localize", evidence=[]
        )
        mutants = Mutants(ctx, subject, 0)
        for listing in mutants.listings():
            try:
                return mutants.bug(listing).changes
            except NoBugError:
                continue
    raise SystemExit(f"{folder}: its tests catch no fault")


def investigate(folder: Path) -> Cost:
    home = {"FAULTLENS_HOME": tempfile.mkdtemp(dir=folder.parent)}
    return of_command(FAULTLENS, "investigate", "--until=localize", folder=folder, variables=home)


def compare(package: Package, python: str, scratch: Path) -> None:
    ours, theirs = scratch / "ours", scratch / "theirs"
    plain, crowded = package.checkout(python, ours), package.checkout(python, theirs, *FAUXPY)
    changes = apart(fault, ours)
    for folder in (ours, theirs):
        for path, content in changes.items():
            (folder / path).write_bytes(content)
        commit_all(folder)
    pytest = partial(of_command, plain, "-m", "pytest", folder=ours, statuses=(1,))
    pytest("--collect-only", statuses=(0,))
    base, own = medians(pytest, partial(investigate, ours))
    spectrum = ("-m", "pytest", "--src", package.source, "--family", "sbfl", *_QUIET)
    fauxpy = of_slow_peer(
        partial(of_command, crowded, *spectrum, folder=theirs, statuses=(1,)), own, base
    )
    allowed = f"{1.3 * base.seconds + 3:.2f} s"
    row(package.name, f"{base.seconds:.2f} s", own.beside(base), allowed, fauxpy)


def main(python: str) -> None:
    heading("Package", "pytest", "Faultlens", "1.3 times pytest, plus 3 s", "FauxPy")
    for package in chosen():
        with tempfile.TemporaryDirectory() as scratch:
            compare(package, python, Path(scratch))


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else sys.executable)
