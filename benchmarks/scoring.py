"""How long does Ochiai take over 10,000 tests and 100,000 lines, beside a plain Python loop?

Run as `python benchmarks/scoring.py [SCALE]`. Faultlens starts from the warehouse, and the loop
from lists that are in memory already.
"""

import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from generated import Suite
from stored import fill, store_at
from timing import apart, heading, medians, of_call, row


def ours(suite: Suite, home: Path) -> Callable[[], float]:
    import polars as pl

    from faultlens.localize.ranking.signals.execution import formula
    from faultlens.localize.ranking.spectra import COUNTS, Spectra

    warehouse = store_at(home).warehouse
    failing = {suite.node_id(test): 1.0 for test in range(suite.tests) if suite.fails(test)}

    def score() -> float:
        spectra = Spectra.of_run(warehouse, "0")
        ochiai = formula(
            "ochiai", pl.col("weight"), pl.col("passed"), len(failing), spectra.passing
        )
        counts = pl.DataFrame(list(spectra.counts(failing, {}).values()), COUNTS, orient="row")
        return counts.select(ochiai).to_series().sum()

    return score


def loop(suite: Suite) -> Callable[[], float]:
    # One object for each line, as in any program that reads them, and not one for each pair.
    places = [
        [(file, line) for line in range(suite.lines // suite.files + 1)]
        for file in range(suite.files)
    ]
    ran: list[list[tuple[int, int]]] = [[] for _ in range(suite.tests)]
    for test, file, lines in suite.ran():
        ran[test] += map(places[file].__getitem__, np.flatnonzero(lines).tolist())

    def score() -> float:
        failed, passed = defaultdict(int), defaultdict(int)
        for test, lines in enumerate(ran):
            counts = failed if suite.fails(test) else passed
            for line in lines:
                counts[line] += 1
        return sum(n / (suite.failing * (n + passed[line])) ** 0.5 for line, n in failed.items())

    return score


def answer(prepare: Callable[..., Callable[[], float]], *arguments: object) -> float:
    return round(prepare(*arguments)(), 4)


def main(scale: float) -> None:
    suite = Suite(tests=int(10_000 * scale), files=200, failing=20, files_per_test=50)
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        apart(fill, home, suite, 1)
        rivals = [(ours, suite, home)]
        # At ten times the size, the loop's lists alone take 4 GB.
        if scale <= 1:
            rivals.append((loop, suite))
            assert len({apart(answer, *rival) for rival in rivals}) == 1, "their scores differ"
        heading("Coverage", "Faultlens", "Python loop")
        costs = medians(*(partial(of_call, *rival) for rival in rivals))
        row(f"{suite.tests:,} tests, {suite.lines:,} lines, {suite.pairs:,} pairs", *costs)


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 1)
