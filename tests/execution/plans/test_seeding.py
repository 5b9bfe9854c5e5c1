import sqlite3
import uuid
from contextlib import closing

from faultlens.execution.plans.driver.seeding import seed


def test_a_uuid_that_sqlite_keeps_as_text_gets_one_of_its_own_in_each_row(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect("shop.db")) as database:
        database.execute("CREATE TABLE copies (id char(32) PRIMARY KEY, imprint varchar(3))")
        seed({"seed": "copies", "row": {}, "rows": 2}, {}, has_postgres=False)
        rows = database.execute("SELECT * FROM copies").fetchall()
    assert [(uuid.UUID(key).int, imprint) for key, imprint in rows] == [(1, "aa1"), (2, "aa2")]


def test_plain_text_is_long_enough_for_a_validator(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(sqlite3.connect("shop.db")) as database:
        database.execute("CREATE TABLE notes (title text)")
    row = seed({"seed": "notes", "row": {}, "rows": 1}, {}, has_postgres=False)
    assert row == {"title": "aaaaaaa1"}
