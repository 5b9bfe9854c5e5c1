import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultlens.core.errors import InputError
from faultlens.ingest.formats.forge import FORMATS
from faultlens.ingest.sources import Source

HEAD, MERGE = "a" * 40, "b" * 40


def fork_run(owner):
    run = {"event": "pull_request", "head_sha": HEAD, "pull_requests": [], "node_id": "x"}
    return {"workflow_run": run | {"head_repository": {"full_name": f"{owner}/shop"}}}


def pull_request(number, owner):
    head = {"sha": HEAD, "ref": "topic", "repo": {"full_name": f"{owner}/shop"}}
    base = {"sha": "c" * 40, "ref": "main", "repo": {"full_name": "org/shop"}}
    return {"pull_request": {"number": number, "head": head, "base": base, "node_id": "x"}}


@pytest.fixture
def load(ingest, tmp_path):
    def run(payload, **identity):
        (tmp_path / "event.json").write_text(json.dumps(payload))
        assert ingest(tmp_path / "event.json", **identity).problems == []

    return run


def test_a_forks_run_finds_its_pull_request_by_head_repository_and_commit(load, sql):
    load(pull_request(7, "fork"))
    load(pull_request(8, "another-fork"))
    load(fork_run("fork"), run_id="build")
    load(fork_run("stranger"), run_id="unrelated")
    found = sql("SELECT run_id, pull_request FROM runs WHERE run_id IN ('build', 'unrelated')")
    assert dict(found) == {"build": 7, "unrelated": None}


def test_the_head_of_a_pull_request_is_not_taken_for_the_tested_commit(load, sql):
    load(fork_run("fork"), run_id="unknown")
    load(fork_run("fork"), run_id="known", commit=MERGE)
    assert sql("SELECT commit_sha, head_sha FROM runs ORDER BY run_id") == [
        (MERGE, HEAD),
        (None, HEAD),
    ]


@pytest.mark.parametrize(
    ("name", "column", "key"),
    [
        ("github-workflow-run-completed.json", "commit_sha", "head_sha"),
        ("github-workflow-run-from-fork.json", "head_repo", "head_repository"),
        ("github-pull-request-closed.json", "head_sha", "head_sha"),
        ("gitlab-pipeline.json", "commit_sha", "sha"),
    ],
)
def test_public_payloads(public_files, ingest, sql, name, column, key):
    entries = json.loads((public_files / "expected.json").read_text())
    [expected] = (entry["expected"] for entry in entries if entry["file"] == f"forge/{name}")
    assert ingest(public_files / "forge" / name).problems == []
    assert sql(f"SELECT {column} FROM runs") == [(expected[key],)]


KEYS = st.sampled_from(["workflow_run", "pull_request", "object_attributes", "head", "sha", "ref"])
VALUES = st.recursive(
    st.none() | st.integers() | st.text() | st.just(HEAD),
    lambda inner: st.dictionaries(KEYS, inner),
)


@given(payload=VALUES)
def test_any_payload_ends_in_rows_or_our_own_error(tmp_path_factory, payload):
    path = tmp_path_factory.getbasetemp() / "payload.json"
    path.write_text(json.dumps(payload))
    for format_ in FORMATS:
        try:
            evidence = format_.read(Source("payload.json", path))
            assert evidence.rows or evidence.problems
        except InputError as error:
            assert error.source == "payload.json"
