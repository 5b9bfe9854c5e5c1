"""Attempts merged into one result, and pytest's names turned into its ids."""

import pytest

from faultlens.ingest.pytest_ids import junit_names
from faultlens.ingest.resolve import Resolver
from faultlens.store.registry import Registry
from support.reading import read, records

PASS, SKIP = "", "<skipped/>"
FAIL, TEARDOWN = '<failure message="wrong"/>', '<error message="failed on teardown"/>'


def suite(name, host="ci", **tests):
    cases = (
        f'<testcase classname="c" name="{test}">{result}</testcase>'
        for test, results in tests.items()
        for result in results
    )
    return f'<testsuite name="{name}" hostname="{host}">{"".join(cases)}</testsuite>'


def test_repeats_are_merged_by_what_their_producer_means(ingest, sql, tmp_path):
    suites = [
        suite("pytest", rerun=[PASS, PASS], hopeless=[PASS, PASS, FAIL], both=[FAIL, TEARDOWN]),
        suite("pytest", then_skipped=[FAIL, SKIP], shown=[FAIL, PASS], once=[PASS]),
        suite("a.spec.ts", "chromium", browsers=[FAIL], everywhere=[PASS]),
        suite("a.spec.ts", "firefox", browsers=[PASS], everywhere=[PASS]),
        suite("TestSuite", ng_failed=[FAIL, SKIP], ng_passed=[PASS, SKIP], ng_rows=[FAIL, PASS]),
        suite("Surefire", surefire=["<flakyFailure/>"], skipped=[SKIP], matrix=[FAIL]),
    ]
    (tmp_path / "a.xml").write_text(f"<testsuites>{''.join(suites)}</testsuites>")
    (tmp_path / "b.xml").write_text(suite("pytest", matrix=[PASS], once=[PASS]))
    ingest(tmp_path / "a.xml", tmp_path / "b.xml")

    results = sql("SELECT name, outcome, attempts FROM test_results")
    assert {name: (outcome, attempts) for name, outcome, attempts in results} == {
        "rerun": ("flaky", 2),
        "hopeless": ("failed", 3),
        "both": ("failed", 1),
        "then_skipped": ("failed", 2),
        "shown": ("flaky", 2),
        "once": ("passed", 2),
        "browsers": ("failed", 1),
        "everywhere": ("passed", 1),
        "ng_failed": ("failed", 2),
        "ng_passed": ("passed", 2),
        "ng_rows": ("failed", 2),
        "surefire": ("flaky", 2),
        "skipped": ("skipped", 1),
        "matrix": ("failed", 2),
    }
    assert sql("SELECT message FROM test_results WHERE name = 'both'") == [
        ("wrong\nfailed on teardown",)
    ]


def test_a_test_missing_from_a_report_has_no_result(ingest, sql, tmp_path):
    for run, tests in {"1": {"a": [FAIL], "b": [PASS]}, "2": {"b": [PASS]}}.items():
        (tmp_path / run).write_text(suite("s", **tests))
        ingest(tmp_path / run, run_id=run)
    assert sql("SELECT run_id, outcome FROM test_results WHERE name = 'a'") == [("1", "failed")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "view", ["test_results", "coverage_bitmaps", "covered_lines", "coverage_join"]
)
def test_a_query_for_one_run_scans_no_other(view, ingest, sql, tmp_path):
    trace = '<failure>Traceback (most recent call last):\n  File "a.py", line 1, in f\nE</failure>'
    (tmp_path / "junit").write_text(suite("s", a=[trace]))
    (tmp_path / "lcov").write_text("TN:a\nSF:a.py\nDA:1,1\nend_of_record\n")
    for run in "abc":
        ingest(tmp_path / "junit", tmp_path / "lcov", run_id=run)
    [(_, plan)] = sql(f"EXPLAIN (FORMAT json) FROM {view} WHERE run_id = 'b'")
    assert plan.count("run_id='b'") + plan.count("run_id = 'b'") >= plan.count('"Table"') > 0


@pytest.mark.parametrize(
    ("node_id", "names"),
    [
        ("tests/test_a.py::TestA::test_b", ("tests.test_a.TestA", "test_b")),
        ("v1.2/test_a.py::test_b[x::y.z/\n]", ("v1.2.test_a", "test_b[x::y.z/\n]")),
        ("test_a.py::test_b[\x1b]", ("test_a", "test_b[#x1B]")),
        ("tests/test_a.py", ("", "tests.test_a")),
    ],
)
def test_node_ids_map_to_junit_names(node_id, names):
    assert junit_names(node_id) == names


def test_the_file_attribute_gives_the_node_id_only_if_it_fits():
    cases = """
        <testcase classname="tests.test_a.TestA" name="test_b[a@b]@db" file="tests\\test_a.py" line="4"/>
        <testcase classname="tests.test_a.TestA" name="test_inherited" file="tests/base.py"/>
    """  # noqa: E501
    own, inherited = records(read(f'<testsuite name="pytest">{cases}</testsuite>'))
    assert (own.test_name, own.line) == ("tests/test_a.py::TestA::test_b[a@b]", 5)
    assert inherited.test_name == "tests.test_a.TestA::test_inherited"


def test_the_commits_files_give_the_node_id_where_only_one_fits(repo, store):
    files = [
        "api/tests/test_a.py",
        "app/tests.py",
        "v1.2/test_b.py",
        "x/y.z.py",
        "x/y/z.py",
        "shop.py",
    ]
    commit = repo.commit("Start", dict.fromkeys(files, "") | {files[0]: "class TestA: ..."})
    resolver = Resolver(Registry(store.home).at(repo.path).tree(commit), store.redactor)

    def resolved(classname, name="test_x", suite="pytest"):
        case = f'<testcase classname="{classname}" name="{name}"><error/></testcase>'
        evidence = read(f'<testsuite name="{suite}">{case}</testsuite>')
        resolver.rows(evidence, "slot")
        [record], [error] = records(evidence), evidence.errors
        assert error.test_name == record.test_name
        return record.test_name, record.path

    assert resolved("tests.test_a.TestA") == ("tests/test_a.py::TestA::test_x", files[0])
    assert resolved("tests.test_a", suite="renamed") == ("tests/test_a.py::test_x", files[0])
    assert resolved("", "v1.2.test_b") == ("v1.2/test_b.py", "v1.2/test_b.py")
    assert resolved("x.y.z") == ("x.y.z::test_x", None)
    assert resolved("shop.CartTest", suite="java") == ("shop.CartTest::test_x", None)
