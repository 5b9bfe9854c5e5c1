"""A store that a release wrote must open in every later one."""

import json
import tarfile
from pathlib import Path

import pytest

import faultlens_sql
from faultlens.hashing import digest
from faultlens.report.as_json import case_json
from faultlens.report.pages import write_report
from faultlens.workbench import Workbench

# Each was left by `faultlens investigate --until localize` of the last release with that format.
# With it stand its number of covered lines, and whether its case stated a confidence.
STORES = {"format-1.tar.xz": (1, False), "format-2.tar.xz": (4, True)}


def test_released_migrations_are_never_edited():
    """A store that has had a migration never gets it again. Add a new one instead."""
    assert [digest(script) for script in faultlens_sql.migrations()[:2]] == [
        "b7e5973b30733a8d",
        "291022bca06e94cf",
    ]


@pytest.mark.parametrize("is_rebuilt", [False, True], ids=["migrated", "rebuilt"])
@pytest.mark.parametrize("archive", STORES)
def test_a_released_store_opens_whole(home, archive, is_rebuilt):
    lines, has_confidence = STORES[archive]
    with tarfile.open(Path(__file__).with_name("released") / archive) as files:
        files.extractall(home.root, filter="data")
    with Workbench(home) as workbench:
        warehouse = workbench.store.warehouse
        if is_rebuilt:
            warehouse.rebuild()
        tables = ("test_results", "covered_lines", "commits", "evaluation_bugs")
        counts = [warehouse.ask(f"SELECT count(*) FROM {table}")[1] for table in tables]
        assert counts == [[(2,)], [(lines,)], [(1,)], [(0,)]]
        [case] = workbench.cases.listed()
        shown = case_json(case, write_report(workbench, case))
    assert (shown["tests"], shown["suspects"][0]["symbol"]) == (["test_shop.py::test_net"], "net")
    assert (shown["confidence"] is not None) == has_confidence
    assert json.loads(home.marker.read_text()) == {"format": len(faultlens_sql.migrations())}
