"""The empty databases of a new store, made once and then copied, which saves a second a test.

Making them is left to tests/store and to the tests that run the real command.
"""

import tempfile
from functools import cache
from pathlib import Path

from faultlens.core.atomic_write import write_file
from faultlens.core.home import Home
from faultlens.core.settings import Redaction
from faultlens.store.store import Store


def add_warehouse(home):
    # An up-to-date file is trusted to hold every batch that was ever loaded.
    if not home.warehouse.exists() and not any(home.batches.glob("loaded/*")):
        _copy(_made_by(_make_warehouse), home)


def add_dagster(home):
    if not home.dagster.exists():
        _copy(_made_by(_make_dagster), home)


def _make_warehouse(home):
    Store(home, Redaction()).warehouse.refresh()
    return [home.warehouse]


def _make_dagster(home):
    from faultlens_pipelines.instance import open_instance

    open_instance(home).dispose()
    return [path for path in home.dagster.rglob("*") if path.is_file()]


@cache
def _made_by(make):
    with tempfile.TemporaryDirectory() as folder:
        return {path.relative_to(folder): path.read_bytes() for path in make(Home(Path(folder)))}


def _copy(files, home):
    for name, content in files.items():
        write_file(home.root / name, content)
