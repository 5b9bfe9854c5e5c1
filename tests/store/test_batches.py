import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

import faultlens_sql
from faultlens.core.errors import FaultlensError, StoreError
from faultlens.core.home import Home
from faultlens.core.settings import Redaction
from faultlens.store import bitmaps
from faultlens.store.batches import Manifest
from faultlens.store.rows import tests as rows
from faultlens.store.rows.telemetry import Log
from faultlens.store.store import Store


def write(store, name, *records, slot=None, version=1):
    store.write(Manifest(name, slot or name, "test", version, run_id="r"), records)


def record(name):
    return rows.TestRecord(name, "passed")


def test_every_view_answers_in_an_empty_store(sql):
    views = sql("SELECT view_name FROM duckdb_views() WHERE NOT internal AND schema_name = 'main'")
    assert {"debug_facts", "test_results", "covered_lines", "frames"} <= {v for (v,) in views}
    for (view,) in views:
        assert sql(f"SELECT * FROM {view}") == []


def test_the_same_batch_twice_changes_nothing(store, sql):
    for _ in range(2):
        write(store, "a", record("t"))
        assert sql("SELECT test_name FROM test_records") == [("t",)]


@pytest.mark.parametrize("order", [(1, 2), (2, 1)])
@pytest.mark.parametrize("load_between", [True, False])
def test_the_newer_parser_wins_its_slot(store, sql, order, load_between):
    for version in order:
        write(store, f"v{version}", record(f"by v{version}"), slot="file", version=version)
        if load_between:
            store.warehouse.refresh()
    assert sql("SELECT test_name FROM test_records") == [("by v2",)]
    assert store.batches.find("v1") is None


def test_a_record_delivered_in_two_batches_is_loaded_once(store, sql):
    first, second, timeless = (
        Log(record_id=body, time_ns=time, body=body)
        for body, time in (("a", 1), ("b", 2), ("c", None))
    )
    write(store, "short", first, timeless)
    store.warehouse.refresh()
    write(store, "grown", first, second, timeless)
    write(store, "again", second)
    assert sql("SELECT body FROM logs ORDER BY body") == [("a",), ("b",), ("c",)]


def test_bitmaps_read_the_same_in_sql_and_numpy(store, sql):
    lines = [1, 7, 8, 9, 64, 5000]
    write(store, "a", rows.Coverage("t", "m.py", bitmaps.pack(lines)))
    assert [line for (line,) in sql("SELECT line FROM covered_lines ORDER BY line")] == lines
    assert bitmaps.unpack(bitmaps.pack(lines)).tolist() == lines


def test_a_deleted_warehouse_comes_back_from_the_batches(store, sql):
    write(store, "a", record("t"))
    [(before,)] = sql("SELECT batch FROM batches")
    store.home.warehouse.unlink()
    assert sql("SELECT test_name FROM test_records") == [("t",)]
    assert sql("SELECT batch FROM batches")[0][0] > before


def test_a_crash_between_commit_and_move_doubles_nothing(store, sql):
    write(store, "a", record("t"))
    store.warehouse.refresh()
    shutil.move(store.home.batches / "loaded" / "a", store.home.batches / "new")
    assert sql("SELECT count(*) FROM test_records") == [(1,)]
    assert not store.batches.any_new()


def test_a_damaged_warehouse_names_the_remedy(store, sql):
    write(store, "a", record("t"))
    store.warehouse.refresh()
    store.home.warehouse.write_bytes(b"not a database" * 1000)
    with pytest.raises(StoreError, match="faultlens rebuild"):
        sql("SELECT 1")
    store.warehouse.rebuild()
    assert sql("SELECT test_name FROM test_records") == [("t",)]


def test_a_store_from_a_later_release_is_refused(store):
    store.home.marker.write_text(json.dumps({"format": 999}))
    with pytest.raises(StoreError, match="format 999"):
        Store(store.home, Redaction())


def test_a_later_migration_keeps_what_was_stored(store, sql, monkeypatch):
    write(store, "a", record("t"))
    store.warehouse.refresh()
    later = [*faultlens_sql.migrations(), "ALTER TABLE stored.test_records ADD shard INTEGER;"]
    monkeypatch.setattr(faultlens_sql, "migrations", lambda: later)
    Store(store.home, Redaction())
    assert sql("SELECT test_name, shard FROM test_records") == [("t", None)]
    store.warehouse.rebuild()
    assert sql("SELECT test_name, shard FROM test_records") == [("t", None)]
    assert json.loads(store.home.marker.read_text()) == {"format": len(later)}


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM stored.batches",
        "COPY (SELECT 1) TO '{folder}/out.csv'",
        "SELECT * FROM read_text('{folder}/home/store.json')",
        "ATTACH '{folder}/out.db'",
        "SET enable_external_access = true",
        "SELECT 1; SELECT 2",
        "",
    ],
)
def test_user_sql_can_only_read_the_warehouse(sql, tmp_path, query):
    with pytest.raises(FaultlensError):
        sql(query.format(folder=tmp_path))
    assert not list(tmp_path.glob("out.*"))


def test_an_export_is_in_the_storage_format_of_duckdb_1(store, tmp_path):
    write(store, "a", record("t"))
    store.warehouse.export(tmp_path / "copy.duckdb")
    with duckdb.connect(tmp_path / "copy.duckdb", read_only=True) as copy:
        assert copy.sql("SELECT test_name FROM test_results").fetchall() == [("t",)]
        [(tags,)] = copy.sql("SELECT tags FROM duckdb_databases() WHERE NOT internal").fetchall()
    assert tags["storage_version"].startswith("v1.4")


WRITER = """
import sys
from faultlens.core.home import Home
from faultlens.core.settings import Redaction
from faultlens.store.batches import Manifest
from faultlens.store.rows.tests import TestRecord
from faultlens.store.store import Store

store = Store(Home.locate(), Redaction())
for index in range(4):
    name = f"{sys.argv[1]}-{index}"
    store.write(Manifest(name, name, "test", run_id=name), [TestRecord(name, "passed")])
    assert store.warehouse.ask(f"SELECT 1 FROM test_records WHERE run_id = '{name}'")[1] == [(1,)]
"""


def test_processes_that_write_and_read_at_once_lose_nothing(home, sql):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, str(n)]) for n in range(8)]
    assert [writer.wait() for writer in writers] == [0] * 8
    assert sql("SELECT count(*), count(DISTINCT test_name) FROM test_records") == [(32, 32)]


def test_threads_that_share_a_store_read_and_write_at_once(store, sql):
    def work(name):
        write(store, name, record(name))
        for _ in range(2):
            outcomes = store.warehouse.rows("run_outcomes", run_id="r")
            assert name in [row["test_name"] for row in outcomes]
            assert (name,) in sql("SELECT test_name FROM test_records")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, "abcd"))


def test_between_queries_the_file_is_whole_and_free_for_other_programs(tmp_path):
    store = Store(Home(tmp_path / "it's a home"), Redaction())
    write(store, "a", record("t"))
    assert store.warehouse.rows("run_outcomes", run_id="r")
    assert list(store.home.root.glob("warehouse*")) == [store.home.warehouse]
    script = "import duckdb, sys; duckdb.connect(sys.argv[1]).execute('CHECKPOINT')"
    subprocess.run([sys.executable, "-c", script, store.home.warehouse], check=True)
