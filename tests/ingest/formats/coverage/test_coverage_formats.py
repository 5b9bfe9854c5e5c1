import sqlite3
from contextlib import closing, suppress

import pytest
from coverage import CoverageData
from hypothesis import given
from hypothesis import strategies as st

from faultlens.core.errors import InputError
from faultlens.ingest.formats.coverage import coveragepy_data
from faultlens.ingest.formats.coverage.contexts import tests_of as named_tests
from support.reading import damaged, lines, read


def data_file(path, contexts, branch=False):
    """Written by coverage.py itself, from line numbers of `a.py` by context."""
    data = CoverageData(path)
    for context, numbers in contexts.items():
        data.set_context(context)
        if branch:
            data.add_arcs({"a.py": list(zip([-1, *numbers], [*numbers, -1], strict=True))})
        else:
            data.add_lines({"a.py": numbers})
    data.write()
    return path


@pytest.mark.parametrize("branch", [False, True])
def test_phases_are_one_test_with_or_without_branches(branch, tmp_path):
    contexts = {"": [0, 1], "t.py::a|setup": [7], "t.py::a|run": [8, 300], "t.py::b|run": [8]}
    evidence = read(data_file(tmp_path / "odd ?#% name", contexts, branch))
    assert lines(evidence) == {
        (None, "a.py"): [1],
        ("t.py::a", "a.py"): [7, 8, 300],
        ("t.py::b", "a.py"): [8],
    }
    assert evidence.warnings == []


def test_contexts_name_their_tests():
    expected = {
        "py311": None,
        "unittests": None,
        "unittests|t.py::a[x|y]|teardown": "t.py::a[x|y]",
        "unittests|test_a.TestA.test_b": "test_a.TestA.test_b",
        "t.py::a[x@y]@group|run": "t.py::a[x@y]",
    }
    assert named_tests(expected) == expected


def test_a_core_that_keeps_only_the_first_test_is_noticed(tmp_path):
    contexts = {"": [1, 2], "t.py::a|run": [2, 3], "t.py::b|run": [4]}
    [warning] = read(data_file(tmp_path / "data", contexts)).warnings
    assert "COVERAGE_CORE=ctrace" in warning


def test_parallel_files_merge_to_one_bitmap(tmp_path, ingest, sql):
    one = data_file(tmp_path / "1", {"t.py::a|run": [1, 2]})
    ingest(one, data_file(tmp_path / "2", {"t.py::a|run": [2, 90]}))
    assert sql("SELECT count(*) FROM coverage_bitmaps") == [(1,)]
    assert sql("SELECT line FROM covered_lines ORDER BY 1") == [(1,), (2,), (90,)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("UPDATE coverage_schema SET version = 8", "schema 8 is unknown"),
        ("DROP TABLE arc; CREATE VIEW arc AS SELECT 1", "no table arc"),
        ("UPDATE line_bits SET numbits = 'text'", "not valid coverage.py data"),
        ("DELETE FROM file", "not valid coverage.py data"),
    ],
)
def test_other_databases_are_refused(change, cause, tmp_path):
    path = data_file(tmp_path / "data", {"": [1]})
    with closing(sqlite3.connect(path)) as database:
        database.executescript(change)
    with pytest.raises(InputError, match=cause):
        read(path)


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return data_file(tmp_path_factory.mktemp("data") / "data", {"t.py::a|run": [1]}).read_bytes()


def test_a_cut_off_database_is_refused(database):
    with pytest.raises(InputError, match="damaged or cut-off"):
        read(database[:20_000])


@given(data=st.data())
def test_a_damaged_database_ends_in_rows_or_a_refusal(database, data):
    with suppress(InputError):
        evidence = read(data.draw(damaged(database)), coveragepy_data.FORMAT)
        assert evidence.rows or evidence.warnings


def lcov(test, path, *numbers):
    return f"TN:{test}\nSF:{path}\n{''.join(f'DA:{n},1{chr(10)}' for n in numbers)}end_of_record\n"


def test_lcov_is_per_test_through_tn():
    text = lcov("a", "x.c", 1) + lcov("b", "x.c", 2) + lcov("a", "x.c", 9) + lcov("", "C:\\y.c")
    assert lines(read(text)) == {("a", "x.c"): [1, 9], ("b", "x.c"): [2], (None, "C:\\y.c"): []}


def test_go_blocks_merge_by_position():
    blocks = ["a.go:3.1,5.2 1 0", "a.go:3.1,5.2 1 7", "mode: count", "a.go:3.1,5.2 1 0"]
    assert lines(read("\n".join(["mode: count", *blocks]))) == {(None, "a.go"): [3, 4, 5]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("SF:a.c\nDA:1,1\n", "ends in the middle of the record of a.c"),
        ("SF:a.c\nDA:1,1\nSF:b.c\nend_of_record", "line 3: a.c has no end_of_record"),
        ("SF:a.c\nDA:1\nend_of_record", "line 2: expected DA"),
        (lcov("", "a.c", 10**12), "2,000,000 lines"),
        ("mode: set\na.go:1.1,2.2 1 1\na.go:3.1", "line 3: expected"),
        ("mode: set\na.go:1.1,999999999.2 1 1", "2,000,000 lines"),
        ("<coverage><packages><class/></packages></coverage>", "'filename' is missing"),
        ('{"a.js": {"statementMap": {}, "s": {"0": 1}}}', "'0' is missing"),
    ],
)
def test_a_broken_report_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_a_report_without_a_hit_says_so():
    assert read("mode: set\n").warnings == ["the report shows no line as having run"]


def test_cobertura_roots_decide_between_files_and_the_rest_is_counted(repo, ingest, sql, tmp_path):
    files = ["api/a.py", "web/a.py", "web/b.py", "tools/b.py", "api/c.py"]
    classes = "".join(
        f'<class filename="{name}"><lines><line number="1" hits="1"/></lines></class>'
        for name in ("a.py", "b.py", "c.py", "generated.py")
    )
    (tmp_path / "report").write_text(
        '<!DOCTYPE coverage SYSTEM "coverage-04.dtd"><coverage><sources><source>/ci/api</source>'
        f"<source>C:\\ci\\web\\</source></sources><packages>{classes}</packages></coverage>"
    )
    commit = repo.commit("Start", dict.fromkeys(files, ""))
    unmatched, ambiguous, not_per_test = ingest(
        tmp_path / "report", repo=repo, commit=commit
    ).warnings

    assert sql("SELECT path FROM covered_lines WHERE in_repo ORDER BY 1") == [
        ("api/c.py",),
        ("web/b.py",),
    ]
    assert "1 of 4 coverage paths are unmatched" in unmatched
    assert "1 of 4 coverage paths are ambiguous" in ambiguous
    assert "not per test" in not_per_test


def test_a_short_name_joins_only_where_one_function_has_it(ingest, sql, tmp_path):
    names = [("shop.A", "own"), ("shop.A", "shared"), ("shop.B", "shared"), ("shop.B", "other")]
    cases = "".join(f'<testcase classname="{owner}" name="{name}"/>' for owner, name in names)
    (tmp_path / "junit").write_text(f"<testsuite>{cases}</testsuite>")
    (tmp_path / "lcov").write_text("".join(lcov(t, "x.c", 1) for t in ("own", "shared", "B#other")))
    [warning] = ingest(tmp_path / "junit", tmp_path / "lcov").warnings

    assert "only 2 of 4 tests joined" in warning
    assert sql("SELECT test_name FROM coverage_bitmaps ORDER BY 1") == [
        ("shared",),
        ("shop.A::own",),
        ("shop.B::other",),
    ]
