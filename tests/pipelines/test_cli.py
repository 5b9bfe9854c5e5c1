"""The command line's contract, through the real command."""

import hashlib
import subprocess
import sys
from pathlib import Path

import pytest

from support.projects import PYTEST, configure
from support.shop import FAILING, FILES, break_discount, idle
from support.telemetry import jsonl, served, traces


def fingerprint(folder):
    return {
        p: p.is_file() and hashlib.sha256(p.read_bytes()).hexdigest() for p in folder.rglob("*")
    }


def test_investigate_show_and_verify(cli, home, repo, tmp_path):
    configure(home)
    repo.commit("Start", FILES)
    break_discount(repo)
    culprit = repo.commit("Break it")
    idle(repo)
    repo.write({"scratch.txt": "not committed"})
    before = fingerprint(repo.path)

    [case] = cli("investigate", "--test-command", PYTEST, "--json", cwd=repo.path).json["cases"]
    assert fingerprint(repo.path) == before
    assert (case["verdict"], case["tests"]) == ("patch_verified", [FAILING])
    assert (case["culprit"]["commit"], case["culprit"]["confirmed"]) == (culprit, True)
    assert case["suspects"][0].keys() == {"path", "symbol", "line", "score", "reasons", "churn"}
    assert case["patch"]["source"] == "revert"
    passed = {gate["name"] for gate in case["verification"]["gates"] if gate["status"] == "passed"}
    assert passed >= {"applies", "oracle_intact", "fails_before", "passes_after", "full_suite"}
    assert "the test that is outdated" in Path(case["report"]).read_text()

    prefix, patch = case["id"][:6], tmp_path / "fix.patch"
    assert cli("show", prefix, "--json").json == case == cli("cases", "--json").json["cases"][0]
    assert "Patch verified" in cli("show", prefix).stdout
    assert cli("sql", "SELECT verdict FROM cases", "--json").json == [{"verdict": "patch_verified"}]

    patch.write_text(cli("show", prefix, "--format", "patch").stdout)
    assert cli("verify", prefix, "--patch", patch, "--json").json["passed"]
    assert not cli(
        "verify", prefix, "--patch", patch, "--test-command", "no-such-runner", "--json", status=3
    ).json["passed"]
    patch.write_text(case["patch"]["diff"].replace("cents - saving", "cents"))
    assert "FAILED" in cli("verify", prefix, "--patch", patch, status=1).stdout
    assert cli("show", prefix, "--json").json["patch"] == case["patch"]
    assert fingerprint(repo.path) == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "said"), [(FILES, "No test failed (3 passed)"), ({"a.py": ""}, "No tests were found")]
)
def test_with_nothing_failing_it_says_why(cli, repo, files, said):
    repo.commit("Start", files)
    assert said in cli("investigate", "--repo", repo.path, "--test-command", PYTEST).stdout


@pytest.mark.slow
def test_telemetry_with_nothing_wrong_is_not_taken_for_a_suite(cli, repo, tmp_path):
    repo.commit("Start", FILES)
    (file := tmp_path / "traces.jsonl").write_text(jsonl(traces(served(1), served(2))))
    for _ in range(2):
        said = cli("investigate", "--repo", repo.path, "--evidence", file).stdout
        assert "The evidence has 2 spans, with no error" in said


@pytest.mark.slow
def test_a_file_is_no_test_to_hunt(cli, repo):
    repo.commit("Start", {"test_a.py": "def test_one(): pass\n"})
    done = cli("flaky", "test_a.py", "--repo", repo.path, "--test-command", PYTEST, status=2)
    assert "stands for test_a.py::test_one" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["investigate"], "not a git repository"),
        (["investigate", "--repo", "project"], "no commits yet"),
        (["show", "abc"], "no case id starts with 'abc'"),
        (["verify", "abc", "--patch", "nowhere.diff"], "nowhere.diff: No such file"),
        (["verify", "abc", "--patch", "project/.git/HEAD"], "not a unified diff"),
        (["sql", "SELEKT"], "the query failed"),
        (["demo", "nothing"], "there is no example"),
    ],
)
def test_bad_input_is_named(cli, repo, arguments, said):
    assert said in cli(*arguments, status=2).stderr


def test_a_misspelt_setting_is_named(cli, home):
    configure(home, "[repeats]\nfailure = 3\n")
    assert "faultlens.toml: repeats.failure: no such setting" in cli("cases", status=2).stderr


def test_commands_that_only_read_import_neither_dagster_nor_polars(home):
    program = (
        "import sys; from faultlens_pipelines.cli import app\n"
        "for line in (['cases'], ['sql', 'FROM cases']): app(line, standalone_mode=False)\n"
        "assert not {'dagster', 'polars'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
