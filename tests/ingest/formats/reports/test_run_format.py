import json
import re
from pathlib import Path

import pytest

from faultlens.core.errors import InputError
from support.reading import lines, read, records

DOCS = Path(__file__).parents[4] / "docs/reference/run-format.md"


def run(**keys):
    return json.dumps({"faultlens_run": 1, **keys}, sort_keys=True)


def test_the_documented_example_loads(ingest, sql, tmp_path):
    example = max(re.findall(r"```json\n(.*?)```", DOCS.read_text(), re.DOTALL), key=len)
    (tmp_path / "run.json").write_text(example)
    assert ingest(tmp_path / "run.json").problems == []
    assert sql("SELECT commit_sha, head_sha, job, env, variables FROM runs") == [
        ("9f2c1ab", "41d07be", "unit", "ci", '{"PYTHONHASHSEED":"0","TZ":"Asia/Tokyo"}')
    ]
    assert sql("SELECT test_name, outcome FROM test_results ORDER BY 1") == [
        ("cart adds prices", "passed"),
        ("cart takes a free item", "failed"),
    ]
    assert sql("SELECT type, service FROM errors ORDER BY 1") == [
        ("KeyError", None),
        ("TimeoutError", "checkout"),
    ]
    assert sql("SELECT share FROM coverage_join") == [(1.0,)]


def test_a_run_file_states_the_commit_that_paths_are_matched_to(ingest, sql, repo, tmp_path):
    head = repo.commit("Start", {"old.py": "x = 1"})
    merge = repo.commit("Merge", {"new.py": "x = 1"})
    repo.commit("Later", {"new.py": None})
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.info").write_text("SF:/ci/new.py\nDA:1,1\nend_of_record\n")
    stale = f'<properties><property name="commit" value="{head}"/></properties>'
    (tmp_path / "in" / "b.xml").write_text(f"<testsuite>{stale}</testsuite>")
    (tmp_path / "in" / "c.json").write_text(run(commit=merge[:9], head=head))
    assert ingest(tmp_path / "in", repo=repo).commit == merge
    assert sql("SELECT commit_sha, head_sha FROM runs") == [(merge, head)]
    assert sql("SELECT path FROM covered_lines") == [("new.py",)]


def test_the_version_may_come_late_and_unset_variables_are_unknown():
    evidence = read(run(commit="", coverage={"a.py": list(range(1, 30_000))}))
    assert len(lines(evidence)[None, "a.py"]) == 29_999
    assert (evidence.rows[0].commit_sha, records(evidence)) == (None, [])


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"faultlens_run": 2}, "run format 2 is unknown"),
        ({"comit": "abc1234"}, "comit: unknown key"),
        ({"commit": "--all"}, "commit: must be a commit id"),
        ({"tests": [{"name": "a", "outcome": "ok"}]}, "tests.0.outcome"),
        ({"coverage": {"a.py": [1.5]}}, "coverage.a.py.0"),
        ({"coverage": {"a.py": [10**9]}}, "over the limit"),
    ],
)
def test_a_mistake_is_refused_by_its_place(keys, cause):
    with pytest.raises(InputError, match=cause):
        read(run(**keys))


def test_a_stated_commit_that_the_repository_lacks_is_not_replaced_by_head(ingest, repo, tmp_path):
    repo.commit("Start")
    (tmp_path / "run.json").write_text(run(commit="abc1234"))
    with pytest.raises(InputError, match=r"run\.json: it is of commit abc1234"):
        ingest(tmp_path / "run.json", repo=repo)


def test_a_run_file_outweighs_a_reports_properties(ingest, sql, tmp_path):
    (tmp_path / "a").write_text(run(job="stated"))
    properties = '<properties><property name="job" value="other"/></properties>'
    (tmp_path / "b").write_text(f"<testsuite>{properties}</testsuite>")
    ingest(tmp_path / "a", tmp_path / "b")
    assert sql("SELECT job FROM runs") == [("stated",)]
