import json
import os
import re
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from faultlens.core.errors import InputError
from faultlens.store.registry import Registry
from faultlens_pipelines.cli.history import app

pytestmark = pytest.mark.slow

LISTINGS = (
    "tests",
    "quarantine",
    "failing",
    "incidents",
    "churn",
    "reverts",
    "coupling",
    "services",
)


def history(*arguments):
    done = CliRunner().invoke(app, ["history", *map(str, arguments)], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done


def listed(*arguments, columns):
    rows = json.loads(history(*arguments, "--json").stdout)
    return [tuple(row[column] for column in columns.split()) for row in rows]


def test_tests(shop):
    assert listed("tests", columns="test_name runs failures flakiness") == [
        ("test_cart.py::test_empty", 5, 1, 0),
        ("test_cart.py::test_clock", 5, 2, 0.4),
        ("test_cart.py::test_mean", 5, 0, 0),
    ]
    [_, _, row] = history("tests", "CLOCK").stdout.splitlines()
    assert row.split()[:3] == ["test_cart.py::test_clock", "F.F..", "2/5"]
    assert "1 of 3 rows" in history("tests", "--limit", 1).stderr
    assert listed("quarantine", columns="test_name reason") == [
        ("test_cart.py::test_clock", "flaky")
    ]
    assert listed("failing", columns="test_name last_green_commit first_failing_commit") == [
        ("test_cart.py::test_empty", shop.green, shop.broken)
    ]


def test_a_failure_on_two_spans_and_in_a_log_counts_once(shop):
    found = listed("incidents", columns="type occurrences sources first_commit first_version")
    assert sorted(found) == [
        ("AssertionError", 2, ["test"], shop.green, None),
        # Two requests and one test.
        ("ZeroDivisionError", 3, ["log", "span", "test"], shop.broken, "1.1"),
    ]


def test_services(shop):
    assert sorted(
        listed("services", columns="version requests error_rate p50_ms p95_ms spans")
    ) == [
        ("1.0", 10, 0, 50, 100, 20),
        ("1.1", 10, 0.2, 50, 100, 20),
    ]


def test_code(shop):
    here = ("--repo", shop.repo.path)
    assert listed("churn", *here, columns="path commits") == [("cart.py", 4), ("test_cart.py", 3)]
    assert listed("reverts", *here, columns="reverted_sha") == [(shop.reverted,)]
    assert listed("coupling", *here, columns="together coupling") == [(3, 0.75)]


def test_listings_fit_80_columns_and_import_nothing_heavy(shop):
    script = """if True:
        import sys
        from faultlens_pipelines.cli.history import app
        for name in sys.argv[1:]:
            app(["history", name], standalone_mode=False)
        assert not {"dagster", "polars"} & set(sys.modules)
    """
    terminal = {**os.environ, "TTY_COMPATIBLE": "1", "COLUMNS": "80"}
    done = subprocess.run(
        [sys.executable, "-c", script, *LISTINGS], env=terminal, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    lines = re.sub(r"\x1b\[[\d;]*m", "", done.stdout).splitlines()
    assert sum(line.startswith("─") for line in lines) == len(LISTINGS)
    assert max(map(len, lines)) <= 80


def test_an_empty_listing_says_what_would_fill_it(home):
    for name in LISTINGS:
        done = history(name, "--json")
        assert json.loads(done.stdout) == []
        assert "`faultlens " in done.stderr or "history.quarantine" in done.stderr


def test_loading_and_choosing_a_repository(store, repo, clone):
    repo.commit("one", {"a": "1\n"})
    repo.commit("two", {"b": "1\n", "faultlens.toml": "[history]\ndepth = 1\n"})
    other = clone()
    other.commit("three", {"c": "1\n"})
    Registry(store.home).add("other", str(other.path), None)
    assert listed("churn", columns="path") == []
    assert json.loads(history("load", "--repo", repo.path, "--json").stdout)["commits"] == 1
    assert "New commits of other: 1" in history("load", "--repo", other.path).stdout

    assert listed("churn", "--repo", "other", columns="path") == [("c",)]
    assert listed("churn", "--repo", repo.path, columns="path") == [("b",), ("faultlens.toml",)]
    assert {str(repo.path), "other"} <= set(history("churn").stdout.splitlines())
    with pytest.raises(InputError, match=r"othre: neither .* other"):
        history("churn", "--repo", "othre")


def test_the_settings_add_to_the_quarantine(store, repo, record):
    for run in range(5):
        record(f"c{run}", {"unsteady": "~", "listed[1]": ".", "sound": "."})
    store.home.settings.write_text('[history]\nquarantine = ["unsteady", "listed[1]"]')
    repo.write({"faultlens.toml": '[history]\nquarantine = ["never run"]'})
    assert listed("quarantine", "--repo", repo.path, columns="test_name reason") == [
        ("unsteady", "flaky"),
        ("listed[1]", "settings"),
        ("never run", "settings"),
    ]
    assert len(history("quarantine").stdout.splitlines()) == 2 + 2


def test_the_quarantine_is_handed_to_a_runner(repo, record):
    for run in range(5):
        record(f"c{run}", {"test_a.py::test_it": "~", "unsteady": "~", "test_a.py::test_b": "."})
    done = history("quarantine", "--repo", repo.path, "--for", "pytest")
    assert done.stdout == "--deselect=test_a.py::test_it\n"
    assert "unsteady still runs" in done.stderr
