"""What does it cost to collect the lines of each test, beside plain pytest and pytest-cov?

Run as `python benchmarks/collection.py [PYTHON...]`. Our time takes in the scratch clone, the
sandbox and reading the results back.
"""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from packages import chosen
from timing import heading, medians, of_call, of_command, of_slow_peer, row

from faultlens.cases.context import Context
from faultlens.cases.subject import subject_of_checkout
from faultlens.core.home import Home

# Python 3.14's default core keeps only the first test that reaches a line.
_WHOLE_CONTEXTS = {"COVERAGE_CORE": "ctrace"}


def ours(folder: Path, command: str) -> Callable[[], object]:
    ctx = Context(Home(folder.parent / "home"), command=command)
    subject = subject_of_checkout(
        ctx, folder, commit="HEAD", good=None, until="localize", evidence=[]
    )

    def collect() -> None:
        with ctx:
            executor = ctx.executor(subject)
            suite = executor.run(executor.head, None, trace=True)
        assert any(result.lines for result in suite.results.values()), suite.error

    return collect


def main(pythons: list[str]) -> None:
    heading("Package", "Python", "pytest", "Faultlens", "pytest-cov with contexts")
    for python in pythons:
        version = subprocess.check_output([python, "--version"], text=True).split()[1]
        for package in chosen():
            with tempfile.TemporaryDirectory() as scratch:
                folder = Path(scratch, "project")
                command = [str(package.checkout(python, folder, "pytest-cov")), "-m", "pytest"]
                pytest = partial(of_command, *command, folder=folder, statuses=(0, 1))
                contexts = (f"--cov={package.source}", "--cov-context=test", "--cov-report=")
                pytest("--collect-only")
                plain, own = medians(pytest, partial(of_call, ours, folder, " ".join(command)))
                peer = of_slow_peer(
                    partial(pytest, *contexts, variables=_WHOLE_CONTEXTS), own, plain
                )
            row(package.name, version, f"{plain.seconds:.2f} s", own.beside(plain), peer)


if __name__ == "__main__":
    main(sys.argv[1:] or [sys.executable])
