import pytest

from support.serving import junit, upload
from support.shop import FAILING, idle


def test_an_upload_is_on_disk_when_answered_and_counts_once(home, http, commit, sql):
    first = upload(http, junit(["test_discount"]), repo="shop", commit=commit)
    assert first.status_code == 202
    assert any(path.suffix == ".parquet" for path in home.batches.rglob("*"))
    again = upload(http, junit(["test_discount"]), repo="shop", commit=commit)
    assert again.json()["run_id"] == first.json()["run_id"]
    assert sql("SELECT count(*) FROM test_records") == [(1,)]


def test_the_shards_of_a_run_become_one_case(http, store, commit, triage):
    run = {"repo": "shop", "commit": commit, "run_id": "build-1"}
    upload(http, junit(["test_discount[1]"]), shard="1/2", **run)
    [waiting] = store.warehouse.rows("failed_runs_waiting", cursor=0)
    assert waiting["missing_shards"] == 1
    upload(http, junit(["test_discount[2]"]), shard="2/2", **run)
    [case] = triage()
    assert len(case.tests) == 2


def test_an_upload_chooses_no_command(http, commit, triage):
    answer = upload(http, junit(["test_discount"]), repo="shop", test_command="touch x")
    assert any("test_command" in warning for warning in answer.json()["warnings"])
    assert triage()[0].subject.command is None


@pytest.mark.parametrize(
    ("text", "fields", "status", "words"),
    [
        ("<testsuite><testcase", {}, 422, "junit.xml"),
        (junit(["t"]), {"repo": "elsewhere"}, 404, "elsewhere"),
        (junit(["t"]), {"commit": "f" * 40}, 422, "ffff"),
        (junit(["t"]), {"commit": "--upload-pack=x"}, 422, "commit"),
        (junit(["t"]), {"shard": "3/2", "run_id": "r"}, 422, "shard"),
        ("x" * (2 << 20), {}, 413, "limit"),
    ],
    ids=["cut off", "no repository", "no commit", "an option", "shard", "too large"],
)
def test_a_bad_upload_is_refused_with_its_cause(home, http, sql, text, fields, status, words):
    home.settings.write_text("[service]\nmax_upload_mb = 1\n")
    answer = upload(http, text, **{"repo": "shop"} | fields)
    assert (answer.status_code, words in answer.json()["detail"]) == (status, True), answer.text
    assert str(home.root.parent) not in answer.text
    assert sql("FROM test_records") == []


def test_a_run_id_stays_with_its_commit(http, repo, commit):
    upload(http, junit(["t"]), repo="shop", commit=commit, run_id="1")
    assert upload(http, junit(["u"]), repo="shop", commit=idle(repo), run_id="1").status_code == 409


@pytest.mark.parametrize(
    "failure", [FAILING, {"test": FAILING, "message": "275"}, "Discounts raise the price"]
)
def test_a_described_failure_opens_one_case(http, commit, failure):
    body = {"repo": "shop", "commit": commit, "failure": failure}
    first, again = (http.post("/propose-fix", json=body) for _ in range(2))
    assert (first.status_code, first.json()) == (202, again.json())
    assert http.get(first.headers["location"]).json()["id"] == first.json()["case_id"]
    assert len(http.get("/cases").json()["cases"]) == 1
