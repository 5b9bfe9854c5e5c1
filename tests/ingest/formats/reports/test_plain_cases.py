"""A large report's plain cases are stored as they would be one by one."""

import random

import pytest

from faultlens.ingest.formats.reports import junit, plain_cases

CLASSES = ["tests.test_cart", "tests.test_cart.TestTotal", "shop.CartTest", "shop.CartTest$Inner"]
BODIES = [*[""] * 8, "<skipped/>", '<failure message="no"/>', "<system-out>so</system-out>"]
EVERYTHING = (
    "SELECT * EXCLUDE (run_id, batch) FROM test_records WHERE run_id = '{}' ORDER BY position",
    "SELECT test_name, message, ts FROM errors WHERE run_id = '{}' ORDER BY ALL",
)


def case(chance, number):
    start = chance.choice(["test_", "adds ", f"test_{number}@", "test[password=hunter2hunter2]"])
    stated = [
        f'classname="{chance.choice([*CLASSES, "", "other"])}"',
        f'name="{start}{number}"',
        f'time="{chance.choice(["0.5", "1,5", "", "nan"])}"',
        *['status="skipped"'] * (chance.random() < 0.1),
    ]
    chance.shuffle(stated)
    return f"<testcase {' '.join(stated)}>{chance.choice(BODIES)}</testcase>"


def report(seed, repeats):
    chance, numbers = random.Random(seed), iter(range(10**6))

    def suite(depth):
        name = chance.choice(["pytest", "pytest", "unit", "cart.test.js"])
        parts = [case(chance, next(numbers)) for _ in range(12)]
        parts += [suite(depth - 1) for _ in range(2 * bool(depth))]
        parts += ['<testcase classname="a" name="b" time="1"/>'] * 2 * repeats
        chance.shuffle(parts)
        stated = f'name="{name}" hostname="h{depth}" timestamp="2025-01-0{depth + 1}T00:00:00"'
        return f"<testsuite {stated}>{''.join(parts)}</testsuite>"

    return suite(2)


@pytest.mark.parametrize(("seed", "repeats"), [(0, False), (1, False), (2, False), (3, True)])
def test_columns_and_records_agree(seed, repeats, repo, ingest, sql, tmp_path, monkeypatch):
    files = {"tests/test_cart.py": "class TestTotal: pass", "src/test/java/shop/CartTest.java": ""}
    repo.commit("Start", files)
    (tmp_path / "xml").write_text(report(seed, repeats))
    made, real = [], plain_cases.PlainCases.tables
    monkeypatch.setattr(
        plain_cases.PlainCases, "tables", lambda *it: made.append(real(*it)) or made[-1]
    )
    ingest(tmp_path / "xml", repo=repo, run_id="records")
    monkeypatch.setattr(junit, "LARGE_BYTES", 0)
    ingest(tmp_path / "xml", repo=repo, run_id="columns")
    assert list(map(bool, made)) == [not repeats]
    for query in EVERYTHING:
        assert sql(query.format("columns")) == sql(query.format("records")) != []
