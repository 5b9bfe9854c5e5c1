"""A damaged file, a full disk and a database that is held open each end in a clear error."""

import random
import subprocess
import sys

import pytest

from faultlens.cases.context import Context
from faultlens.core.errors import StoreError
from faultlens.core.settings import Redaction, Settings
from faultlens.localize.index.building import clear_index, open_index
from faultlens.localize.search.hybrid import HybridSearch
from faultlens.store.store import Store
from support.serving import junit
from support.shop import FILES
from support.tools import need

NAMES = "SELECT name FROM test_records ORDER BY 1"
TESTS = [f"test_{number:03}" for number in range(200)]


def cut(content, chance):
    return content[: chance.randrange(len(content))]


def flip(content, chance):
    at = chance.randrange(len(content))
    return content[:at] + bytes([content[at] ^ 1 << chance.randrange(8)]) + content[at + 1 :]


def blot(content, chance):
    start = chance.randrange(len(content))
    return content[:start] + chance.randbytes(len(content) - start)


@pytest.fixture
def loaded(store, ingest, sql, tmp_path):
    (tmp_path / "junit.xml").write_text(junit([], TESTS))
    ingest(tmp_path / "junit.xml")
    return sql(NAMES)


def test_a_damaged_batch_is_named_and_does_not_cost_the_warehouse(home, store, sql, loaded):
    chance, [batch] = random.Random(0), store.batches.loaded()
    for file in (batch.folder / "test_records.parquet", batch.folder / "manifest.json"):
        whole = file.read_bytes()
        for damage in (cut, blot, None):
            file.write_bytes(damage(whole, chance)) if damage else file.unlink()
            with pytest.raises(StoreError, match=f"{batch.folder.name}: this batch is damaged"):
                store.warehouse.rebuild()
            assert sql(NAMES) == loaded
            file.write_bytes(whole)


def test_a_flipped_bit_in_a_batch_changes_no_value_unseen(store, loaded):
    chance, [batch] = random.Random(0), store.batches.loaded()
    file, refused = batch.folder / "test_records.parquet", 0
    whole, rows = file.read_bytes(), batch.tables()["test_records"].to_pylist()
    for _ in range(300):
        file.write_bytes(flip(whole, chance))
        try:
            assert batch.tables()["test_records"].to_pylist() == rows
        except StoreError:
            refused += 1
    assert refused == 300


@pytest.mark.parametrize("damage", [cut, blot])
def test_a_damaged_warehouse_is_rebuilt(home, loaded, damage):
    chance = random.Random(0)
    for _ in range(3):
        home.warehouse.write_bytes(damage(home.warehouse.read_bytes(), chance))
        warehouse = Store(home, Redaction()).warehouse
        try:
            assert warehouse.ask(NAMES)[1] == loaded
        except StoreError as error:
            assert "faultlens rebuild" in str(error)
        warehouse.rebuild()
        assert warehouse.ask(NAMES)[1] == loaded


@pytest.mark.parametrize("damage", [cut, blot])
def test_a_damaged_index_is_made_again(home, store, repo, damage):
    chance, commit = random.Random(0), repo.commit("Start", FILES)

    def found():
        with Context(home) as ctx:
            repository = ctx.registry.at(repo.path)
            index = open_index(ctx.store, Settings(), repository, commit)
            return [
                hit.entry for hit in HybridSearch(ctx.store, Settings(), index).find("saving", 5)
            ]

    expected = found()
    for _ in range(10):
        files = sorted(p for p in home.index.rglob("*") if p.is_file() and p.stat().st_size)
        (file := chance.choice(files)).write_bytes(damage(file.read_bytes(), chance))
        try:
            assert found() == expected, file
        except StoreError as error:
            assert "faultlens rebuild" in str(error)
        clear_index(home)
        assert found() == expected


def test_a_database_that_a_user_holds_open_loses_nothing(home, loaded, sql, cli, tmp_path):
    holder = f"import duckdb; c = duckdb.connect({str(home.warehouse)!r}); print(); input()"
    (tmp_path / "more.xml").write_text(junit(["test_late"]))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", holder], **pipes) as user:
        user.stdout.readline()
        assert "faultlens export" in cli("ingest", tmp_path / "more.xml", status=2).stderr
        user.communicate(b"\n")
    cli("ingest", tmp_path / "more.xml")
    assert sql(NAMES) == [*loaded, ("test_late",)]


FILLING = """
import shutil, sys
from pathlib import Path
from faultlens.core.errors import FaultlensError
from faultlens.core.home import Home
from faultlens.ingest.intake import Delivery, ingest
from faultlens.core.settings import Redaction
from faultlens.store.store import Store

disk, report = map(Path, sys.argv[1:])
store, acknowledged, refused = Store(Home(disk / "home"), Redaction()), set(), 0
store.warehouse.refresh()
for free_kb in (0, 4, 8, 16, 32, 64, 256, 1024, 8192):
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - 1024 * free_kb))
    try:
        assert not ingest(store, Delivery([report], run_id=str(free_kb))).problems
        acknowledged.add(str(free_kb))
    except FaultlensError as error:
        assert "space" in str(error) and "damaged" not in str(error), error
        refused += 1
    (disk / "filler").unlink()
    counts = dict(store.warehouse.ask("SELECT run_id, count(*) FROM test_records GROUP BY 1")[1])
    assert counts.keys() >= acknowledged and set(counts.values()) <= {200}, (free_kb, counts)
assert refused > 2 and acknowledged
assert not any((disk / "home/batches/drafts").iterdir())
"""


def test_a_full_disk_loses_nothing_that_was_acknowledged(tmp_path):
    (report := tmp_path / "junit.xml").write_text(junit([], TESTS))
    (disk := tmp_path / "disk").mkdir()
    small = [need("bwrap"), "--dev-bind", "/", "/", "--size", str(48 << 20), "--tmpfs", disk]
    subprocess.run([*small, sys.executable, "-c", FILLING, disk, report], check=True)
