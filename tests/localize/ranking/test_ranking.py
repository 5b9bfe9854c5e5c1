"""Ranking from evidence alone, so that no test has to run."""

import json
import math

import polars as pl
import pytest

from faultlens.cases.context import Context
from faultlens.cases.models import Subject
from faultlens.ingest.git_history.log import ingest_history
from faultlens.localize.ranking.ranker import rank
from faultlens.localize.ranking.signals.execution import formula
from faultlens.localize.triage.opening import open_cases
from support.projects import configure

CODE = """
    LIMIT = 3


    def one():
        return 1


    def two():
        return LIMIT


    class Three:
        @property
        def value(self):
            return 3
"""
ONE, TWO, THREE = 5, 9, 15


def ran(name, *lines, fails=None):
    test = {"name": f"test_lib.py::{name}", "outcome": "failed" if fails else "passed"}
    test["coverage"] = {"lib.py": lines, "test_lib.py": [1]}
    return test | ({"message": fails.splitlines()[-1], "stack": fails} if fails else {})


def traceback(error, *places):
    frames = "".join(f'  File "/ci/lib.py", line {line}, in {name}\n' for line, name in places)
    return f"Traceback (most recent call last):\n{frames}{error}"


@pytest.fixture
def rankings(home, repo, ingest, tmp_path):
    """Takes the tests of a run. Returns the tests and the suspects of each case."""
    repo.commit("Start", {"lib.py": CODE, "test_lib.py": "import lib\n"})

    def run(*tests):
        (tmp_path / "run.json").write_text(json.dumps({"faultlens_run": 1, "tests": tests}))
        receipt = ingest(tmp_path / "run.json", repo=repo)
        assert not receipt.problems
        with Context(home) as ctx:
            subject = Subject(repo=receipt.repo, commit=receipt.commit)
            ingest_history(ctx.store, ctx.repository(subject), receipt.commit, 100)
            cases = open_cases(ctx, subject, receipt.run_id)
            return [(case.tests, rank(ctx, case).suspects) for case in cases]

    return run


@pytest.mark.parametrize(
    ("name", "expected"),
    [("ochiai", 2 / math.sqrt(3 * 3)), ("tarantula", (2 / 3) / (2 / 3 + 1 / 10)), ("dstar", 4 / 2)],
)
def test_the_formulas(name, expected):
    assert pl.select(formula(name, pl.lit(2.0), pl.lit(1), 3, 10)).item() == pytest.approx(expected)


@pytest.mark.parametrize("name", ["ochiai", "tarantula", "dstar"])
def test_what_only_failing_tests_run_comes_first(rankings, home, name):
    configure(home, f'[ranking]\nformula = "{name}"\n')
    [(_, suspects)] = rankings(ran("test_a", ONE, THREE, fails="assert 1 == 2"), ran("test_b", ONE))
    assert [(s.symbol, s.line) for s in suspects] == [("Three.value", THREE), ("one", ONE)]
    assert suspects[0].reasons[0] == "run by 1 of 1 failing test and 0 of 1 passing"


def test_the_stack_decides_between_lines_that_coverage_cannot(rankings):
    error = traceback("KeyError: 'x'", (ONE, "one"), (THREE, "value"))
    [(_, suspects)] = rankings(ran("test_a", ONE, THREE, fails=error))
    assert [s.symbol for s in suspects] == ["Three.value", "one"]


def test_a_constant_changed_since_green_is_reached_though_no_test_runs_its_line(rankings, repo):
    assert rankings(ran("test_a", ONE, TWO)) == []
    repo.edit("lib.py", "LIMIT = 3", "LIMIT = 4")
    repo.commit("Raise the limit")
    [(_, suspects)] = rankings(ran("test_a", ONE, TWO, fails="assert 4 == 3"))
    assert (suspects[0].symbol, suspects[0].line) == ("LIMIT", 1)
    assert "changed since the last green commit" in suspects[0].reasons


def test_a_rust_test_without_lines_leads_to_its_own_crate(rankings, repo):
    files = {"shop/tests/all.rs": "use shop::*;\n#[test]\nfn fee_is_two() {}\n"}
    for crate in ("shop", "bank"):
        files[f"{crate}/Cargo.toml"] = f'[package]\nname = "{crate}"\n'
        files[f"{crate}/src/money.rs"] = "pub fn fee() -> u8 {\n    1\n}\n"
    repo.commit("Add crates", files)
    test = {"name": "shop/tests/all.rs::fee_is_two", "outcome": "failed", "message": "1 != 2"}
    [(_, suspects)] = rankings(test)
    assert [(s.path, s.symbol) for s in suspects] == [("shop/src/money.rs", "fee")]


def test_of_two_equal_lines_the_more_recent_comes_first(rankings, repo, home):
    configure(home, "[ranking]\nhalf_life_days = 1\n")
    repo.edit("lib.py", "return 3", "return 30")
    repo.commit("Change it")
    [(_, suspects)] = rankings(ran("test_a", ONE, THREE, fails="assert False"))
    assert [s.symbol for s in suspects] == ["Three.value", "one"]


def test_each_cause_is_ranked_apart_and_the_largest_comes_first(rankings):
    cases = rankings(
        ran("test_a", ONE, TWO, fails="assert 1 == 2"),
        ran("test_b", ONE, THREE, fails="assert 1 == 2"),
        ran("test_c", THREE, fails="assert not 3"),
        ran("test_d", ONE),
    )
    assert [(len(tests), suspects[0].symbol) for tests, suspects in cases] == [
        (2, "Three.value"),
        (1, "two"),
    ]


def test_a_test_with_a_flaky_history_is_trusted_less(rankings):
    failing = ran("test_a", ONE, fails="assert 1 == 2")
    [(_, [steady])] = rankings(failing)
    rankings(ran("test_a", ONE))
    [(_, [flaky])] = rankings(failing, ran("test_b", TWO))
    assert flaky.signals["spectrum"] < steady.signals["spectrum"]


def test_the_order_does_not_depend_on_the_order_of_the_evidence(rankings):
    tests = [
        ran("test_a", ONE, TWO, THREE, fails="assert 1 == 2"),
        ran("test_b", TWO),
        ran("test_c"),
    ]
    assert rankings(*tests) == rankings(*reversed(tests))
