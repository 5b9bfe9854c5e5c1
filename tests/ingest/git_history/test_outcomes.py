import pytest

from faultlens.store.rows import tests
from faultlens.store.test_history import flakiness, last_greens

FAILING = (
    "SELECT test_name, last_green_commit, first_failing_commit, failures, ordered_by "
    "FROM failing_tests ORDER BY test_name"
)


@pytest.fixture
def green(store, repo, opened):
    return lambda commit, names, job=None: last_greens(
        store.warehouse, opened(repo), commit, [["another"], names], job
    )[1]


def test_only_a_change_of_outcome_that_nothing_explains_is_a_flake(record, store, repo, sql):
    series = {
        "mended": "..FF..",
        "red": "FFFFFF",
        "skipped": "s.sFs.",
        "retried": "...~..",
        "unsteady": "F.E.F.",
    }
    for run, commit in enumerate("aabbcc"):
        record(commit, {name: marks[run] for name, marks in series.items()})
    for mark, other in ("F3", ".4"):
        record("a", {"by job": mark}, job=other)
        record("a", {"by runtime": mark}, runtime=other)
        record("a", {"by flag": mark}, feature_flags=f'{{"n": {other}}}')
        record(None, {"commit unknown": mark})

    assert flakiness(store.warehouse, str(repo.path)) == {"retried": 1 / 6, "unsteady": 0.5}
    assert flakiness(store.warehouse, "another") == {}
    assert sql("SELECT test_name, runs, flakes FROM quarantine") == [("unsteady", 6, 3)]
    assert sql(
        "SELECT runs, failures, last_outcomes, last_duration_s, median_duration_s "
        "FROM test_health WHERE test_name = 'skipped'"
    ) == [(3, 1, ["passed", "failed", "passed"], 6, 4)]


def test_flakes_leave_the_window_and_few_runs_quarantine_nothing(record, store, repo, sql):
    for run in range(52):
        record(f"c{run}", {"cured": "~" if run < 2 else ".", "new": "~" if run > 48 else "s"})
    assert flakiness(store.warehouse, str(repo.path)) == {"new": 1}
    assert sql("FROM quarantine") == []


def test_a_test_is_the_same_with_and_without_its_runners_id(record, store, repo, green, sql):
    def result(test_name, outcome, name="test_x"):
        return tests.TestRecord(test_name, outcome, classname="tests.test_a", name=name)

    node_id, alias = "tests/test_a.py::test_x", "tests.test_a::test_x"
    first, second = repo.commit("one"), repo.commit("two")
    record(first, rows=[result(alias, "passed")])
    record(second, rows=[result(node_id, "failed")])
    assert green(second, [node_id]) == green(second, [alias]) == first
    assert sql(FAILING) == [(node_id, first, second, 1, "time")]

    record(second, rows=[result(alias, "passed")])
    assert flakiness(store.warehouse, str(repo.path)) == {node_id: 1 / 3, alias: 1 / 3}

    # With two ids to choose from, the short name is neither.
    record(second, rows=[result("tests.test_a.py::test_x", "passed")])
    assert green(second, [node_id]) is None


def test_last_green_is_an_ancestor_that_passed_everything_in_the_job(repo, record, green):
    c = [repo.commit(f"c{number}") for number in range(8)]
    both = {"a": ".", "b": "."}
    record(c[0], both, job="unit")
    record(c[1], both, job="unit")
    record(c[2], both, job="other")
    record(c[3], both, job="unit")
    record(c[3], {"b": "E"}, job="unit")
    record(c[4], {"a": "."}, job="unit")
    record(c[4], {"b": "."}, job="unit")
    record(c[5], {"a": ".", "b": "s"}, job="unit")
    record(c[6], both, job="unit")
    record(c[7], both, job="unit")

    assert green(c[6], ["a", "b", "a"], "unit") == c[1]
    assert green(c[6], ["a", "b"]) == c[2]
    assert green(c[6], ["a"], "unit") == c[5]
    assert green(c[6], ["a", "unheard of"]) is None
    assert green(c[6], []) is None
    assert green(c[0], ["a"]) is None


def test_failing_tests_go_by_ancestry(repo, record, load, sql):
    base, broken = repo.commit("base"), repo.commit("broken")
    repo.git("checkout", "-q", "-b", "side", base)
    side = repo.commit("side")
    load(repo)
    repo.git("checkout", "-q", "main")
    tip = repo.commit("tip")
    load(repo)
    record(base, {"t": ".", "mended": "F", "dropped": ".", "born red": "s"}, branch="main")
    record(broken, {"t": "F", "mended": "F", "dropped": "F"}, branch="main")
    record(side, {"t": "."}, branch="side")
    record(tip, {"t": "E", "mended": "~", "born red": "F"}, branch="main")
    record(base, {"t": "."}, branch="main")
    record(tip, {"t": "."}, branch="main", job="other")

    assert sql(FAILING) == [
        ("born red", None, tip, 1, "ancestry"),
        ("dropped", base, broken, 1, "ancestry"),
        ("t", base, broken, 2, "ancestry"),
    ]


def test_without_commits_failing_tests_go_by_time(record, sql):
    for commit, mark in zip("abcd", "F.FF", strict=True):
        record(commit, {"t": mark})
    assert sql(FAILING) == [("t", "b", "c", 2, "time")]


def test_a_file_that_did_not_compile_fails_until_the_next_run_without_that(record, sql):
    record("a", {"t": "."}, rows=[tests.TestRecord("test_b.py", "errored", scope="file")])
    assert sql(FAILING) == [("test_b.py", None, "a", 1, "time")]
    record("b", {"t": "."})
    assert sql(FAILING) == []
