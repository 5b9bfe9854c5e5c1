"""Puts a made-up run straight into a store, which is far quicker than by way of files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from generated import Suite

from faultlens.core.home import Home
from faultlens.core.settings import Redaction
from faultlens.store.batches import Manifest
from faultlens.store.rows import Row
from faultlens.store.rows.tests import Coverage, TestRecord
from faultlens.store.store import Store


def store_at(home: Path) -> Store:
    return Store(Home(home), Redaction())


def rows_of(suite: Suite, seed: int = 0) -> Iterator[Row]:
    for test in range(suite.tests):
        yield TestRecord(suite.node_id(test), "failed" if suite.fails(test) else "passed")
    for test, file, ran in suite.ran(seed):
        yield Coverage(
            suite.node_id(test), f"shop/part_{file}.py", np.packbits(ran).tobytes(), True
        )


def fill(home: Path, suite: Suite, runs: int) -> None:
    """Their ids are `0`, `1` and so on."""
    store = store_at(home)
    for run in range(runs):
        manifest = Manifest(f"b{run}", f"s{run}", "collector", run_id=str(run))
        store.write(manifest, rows_of(suite, run))
        # As a service would, so that the file is as scattered as a real one.
        if run % 10 == 0:
            store.warehouse.refresh()
    store.warehouse.refresh()
