"""Does a hunt call a steady test flaky?

Run as `python benchmarks/steady_tests.py TESTS FOLDER...`. Each folder is a checkout, with a
faultlens.toml if it needs one. Of its tests that pass in the suite, TESTS are drawn with a fixed
seed and hunted as `faultlens flaky` does. Read each one that is reported: it may truly be flaky.
"""

import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.subject import subject_of_checkout
from faultlens.core.home import Home
from faultlens.reproduce.flakes.on_request import hunt_test


def main(tests: int, folders: list[Path]) -> None:
    outcomes: Counter[str] = Counter()
    for folder in folders:
        with (
            tempfile.TemporaryDirectory() as scratch,
            Context(Home(Path(scratch, "home")), checkout=folder) as ctx,
        ):
            subject = subject_of_checkout(
                ctx, folder, commit="HEAD", good=None, until="reproduce", evidence=()
            )
            executor = ctx.executor(subject)
            passing = sorted(executor.run(executor.head, None).having("passed"))
            for test in random.Random(0).sample(passing, min(tests, len(passing))):
                found = hunt_test(ctx, subject, test)
                outcome = found.verdict if isinstance(found, Case) else found.outcome
                outcomes[outcome] += 1
                if outcome != "not_reproduced":
                    print(f"{folder.name} {test}: {outcome}, {found.flake!r}")
            print(f"After {folder.name}: {dict(outcomes)}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]), [Path(folder).resolve() for folder in sys.argv[2:]])
