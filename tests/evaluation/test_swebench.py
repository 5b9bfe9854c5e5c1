"""The reader and the predictions file, on an invented project in SWE-bench's form."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from faultlens.core.errors import InputError
from faultlens.evaluation.bugs import BugListing, NotSetUpError
from faultlens.evaluation.mirrors import Mirrors
from faultlens.evaluation.results import BugResult
from faultlens.evaluation.suites.swebench import SweBench, write_predictions
from support.repos import Repo

LISTING = BugListing("acme__lantern-12", "lantern")
ISSUE = "It burns out\r\nafter 7\u2028hours, café or not"
FIX = {"wick/burn.py": "HOURS = 8  # café\n".encode()}
TESTS = {
    "tests/oil.toml": b"litres = 1\n",
    "tests/test_burn.py": b"assert HOURS == 8\n",
    "tests/test_old.py": None,
}


@pytest.fixture(scope="module")
def mirrors(tmp_path_factory):
    return tmp_path_factory.mktemp("mirrors")


@pytest.fixture(scope="module")
def instance(mirrors, tmp_path_factory):
    """The mirror ends at the base commit, so the rest can only come from the two patches."""
    repo = Repo(tmp_path_factory.mktemp("project"))
    base = repo.commit("Start", {"wick/burn.py": "HOURS = 7\n", "tests/test_old.py": "pass\n"})
    repo.git("clone", "-q", "--bare", ".", mirrors / "lantern.git")
    repo.commit("Burn longer", FIX | TESTS)
    return {
        "instance_id": LISTING.id,
        "repo": "acme/lantern",
        "base_commit": base,
        "patch": repo.git("diff", base, "--", "wick") + "\n",
        "test_patch": repo.git("diff", base, "--", "tests") + "\n",
        "problem_statement": ISSUE,
        "hints_text": "Look at wick/burn.py",
        "version": "1.10",
        "FAIL_TO_PASS": '["test_burn"]',
    }


@pytest.fixture
def suite_of(mirrors, tmp_path):
    def make(content):
        (tmp_path / "lite").write_bytes(content)
        return SweBench(tmp_path / "lite", Mirrors(mirrors))

    return make


def as_lines(*records):
    return "".join(f"{json.dumps(r, ensure_ascii=False)}\n" for r in records).encode()


def as_windows_lines(*records):
    return b"\xef\xbb\xbf" + as_lines(*records).replace(b"\n", b"\r\n\r\n")


def as_array(*records):
    return json.dumps(records, indent=2).encode()


def as_parquet(*records):
    pq.write_table(pa.Table.from_pylist(list(records)), sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize("form", [as_lines, as_windows_lines, as_array, as_parquet])
def test_an_instance_is_read_and_the_mirror_left_alone(suite_of, instance, mirrors, form):
    files = sorted(mirrors.rglob("*"))
    suite = suite_of(form(instance, instance | {"instance_id": "acme__lantern-1"}))
    assert list(suite.listings()) == [LISTING, BugListing("acme__lantern-1", "lantern")]
    bug = suite.bug(LISTING)
    assert (bug.base, bug.changes, bug.fix) == (instance["base_commit"], TESTS, FIX)
    assert (bug.tests, bug.version, bug.issue) == (["tests/test_burn.py"], "1.10", ISSUE)
    assert sorted(mirrors.rglob("*")) == files


def test_a_patch_that_does_not_apply_is_named(suite_of, instance):
    suite = suite_of(as_lines(instance | {"patch": instance["patch"].replace("= 7", "= 6")}))
    with pytest.raises(NotSetUpError, match=r"its patch does not apply .*: wick/burn\.py"):
        suite.bug(LISTING)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda i: b"", "holds no instances"),
        (lambda i: as_lines(i, i)[:-9], "line 2 is not JSON"),
        (lambda i: as_array(i)[:-9], "not JSON Lines, JSON or Parquet"),
        (lambda i: as_parquet(i)[:-9], "not JSON Lines, JSON or Parquet"),
        (lambda i: as_lines(i, {"instance_id": "a"}), "record 2 .*: repo: Field required"),
        (lambda i: as_lines(i | {"version": 1.10}), "version: Input should be a valid string"),
        (lambda i: as_lines(i | {"instance_id": "../a"}), "instance_id: String should match"),
        (lambda i: as_lines(i, i | {"patch": ""}), "two instances are named acme__lantern-12"),
    ],
)
def test_a_bad_dataset_is_refused_with_the_cause(suite_of, instance, spoil, cause):
    with pytest.raises(InputError, match=f"lite: .*{cause}"):
        suite_of(spoil(instance)).listings()


def test_every_instance_has_a_prediction(tmp_path):
    common = {"evaluation": "lite", "suite": "swebench", "project": "lantern"}
    results = [BugResult(bug="a-1", diff="-é\r\n+e\n", **common), BugResult(bug="a-2", **common)]
    write_predictions(results, file := tmp_path / "predictions.jsonl")
    assert [json.loads(line) for line in file.read_text().splitlines()] == [
        {"instance_id": "a-1", "model_name_or_path": "faultlens", "model_patch": "-é\r\n+e\n"},
        {"instance_id": "a-2", "model_name_or_path": "faultlens", "model_patch": ""},
    ]
