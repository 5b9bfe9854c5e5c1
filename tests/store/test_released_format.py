"""A store that a release wrote must open in every later one."""

import json
import tarfile
from pathlib import Path

import pytest

import faultlens_sql
from faultlens.cases.context import Context
from faultlens.cases.report.as_json import case_json
from faultlens.cases.report.pages import write_report
from faultlens.core.hashing import digest
from faultlens.service.tokens import Tokens
from faultlens.store import audit_check
from faultlens.store.registry import Registry

# Each was left by `faultlens investigate` of a release with that format. With it stand its number
# of covered lines, and whether its case stated a confidence, as none does once edits were tried.
STORES = {
    "format-1.tar.xz": (1, False),
    "format-2.tar.xz": (4, True),
    "format-3.tar.xz": (4, False),
}


def unpack(archive, home):
    with tarfile.open(Path(__file__).with_name("released") / archive) as files:
        files.extractall(home.root, filter="data")


def test_released_migrations_are_never_edited():
    """A store that has had a migration never gets it again. Add a new one instead."""
    assert [digest(script) for script in faultlens_sql.migrations()[:3]] == [
        "b7e5973b30733a8d",
        "291022bca06e94cf",
        "6e083ad987edf8c8",
    ]


@pytest.mark.parametrize("is_rebuilt", [False, True], ids=["migrated", "rebuilt"])
@pytest.mark.parametrize("archive", STORES)
def test_a_released_store_opens_whole(home, archive, is_rebuilt):
    lines, has_confidence = STORES[archive]
    unpack(archive, home)
    with Context(home) as ctx:
        warehouse = ctx.store.warehouse
        if is_rebuilt:
            warehouse.rebuild()
        tables = ("test_results", "covered_lines", "commits", "evaluation_bugs")
        counts = [warehouse.ask(f"SELECT count(*) FROM {table}")[1] for table in tables]
        assert counts == [[(2,)], [(lines,)], [(1,)], [(0,)]]
        [case] = ctx.cases.listed()
        shown = case_json(case, write_report(ctx, case))
    assert (shown["tests"], shown["suspects"][0]["symbol"]) == (["test_shop.py::test_net"], "net")
    assert (shown["confidence"] is not None) == has_confidence
    assert json.loads(home.marker.read_text()) == {"format": len(faultlens_sql.migrations())}


def test_a_released_store_keeps_its_patch_tokens_repositories_and_audit_log(home):
    unpack("format-3.tar.xz", home)
    with Context(home) as ctx:
        [case] = ctx.cases.listed()
    assert "+    return price - discount" in case.verified.patch.diff
    assert [(t.name, t.roles, t.repos) for t in Tokens(home).all()] == [
        ("ci", ["ingest"], ["shop"])
    ]
    assert list(Registry(home).all()) == ["shop"]
    checked = audit_check.check(home)
    assert checked.entries > 1 and checked.faults == checked.torn_lines == []
