"""How often is a test that fails one time in three called flaky, and left without a culprit?

Run as `python benchmarks/flaky_rate.py [INVESTIGATIONS]`. Each has the default repeat counts and
shares no test run with another.
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from faultlens.cases.context import Context
from faultlens.cases.subject import subject_of_checkout
from faultlens.core.home import Home
from faultlens_pipelines.cli.demo import build
from faultlens_pipelines.local import LocalJobs


def main(investigations: int) -> None:
    results: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder, home = Path(scratch, "project"), Home(Path(scratch, "home"))
        example = build("flaky", folder)
        evidence = [example.folder / file for file in example.evidence]
        for _ in range(investigations):
            with (
                Context(home, command=example.command) as ctx,
                LocalJobs(ctx) as jobs,
            ):
                subject = subject_of_checkout(
                    ctx, folder, commit=None, good=None, until="verify", evidence=evidence
                )
                [case] = jobs.investigate(subject, evidence).cases
            results[f"{case.verdict}, {'a' if case.culprit else 'no'} culprit"] += 1
            print(dict(results), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50)
