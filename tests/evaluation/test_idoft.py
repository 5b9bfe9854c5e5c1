"""An invented flaky test, in the form of IDoFT's table."""

import json

import pytest
from typer.testing import CliRunner

from faultlens.core.errors import InputError
from faultlens.evaluation.suites.idoft import listed_tests
from faultlens_pipelines.cli import app
from support.projects import PYTEST, configure
from support.repos import Repo

HEAD = "Project URL,SHA Detected,Pytest Test Name (PathToFile::TestMethod),Category,Status\n"
ROW = "https://example.invalid/acme/lamp{},{},test_lamp.py::test_{},{},\n"
TESTS = """\
LIT = []

def test_dark():
    assert not LIT

def test_light():
    LIT.append(1)
"""


def table(tmp_path, text):
    (tmp_path / "py-data.csv").write_text(text)
    return tmp_path


@pytest.mark.parametrize("delimiter", ",;\t")
def test_the_rows_of_one_test_are_taken_together(tmp_path, delimiter):
    rows = [("", "a" * 40, "dark", "NIO"), ("/issues/3", f" {'a' * 40}", "dark", "OD-Vic")]
    rows.append((".git", "b" * 40, "light", ""))
    text = HEAD + "".join(ROW.format(*row) for row in rows)
    tests = listed_tests(table(tmp_path, text.replace(",", delimiter)))
    assert [(it.listing.id, it.kinds) for it in tests] == [
        ("lamp-1", ["NIO", "OD-Vic"]),
        ("lamp-2", []),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n", "not IDoFT's"),
        (HEAD + ROW.format("", "--help", "dark", "NIO"), "line 2 has no valid sha detected"),
        (HEAD + "https://example.invalid/acme/lamp,aaaaaaa", "line 2 is cut short"),
    ],
)
def test_a_table_that_cannot_be_read_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        listed_tests(table(tmp_path, text))


@pytest.mark.slow
def test_a_listed_test_is_hunted_and_one_without_its_commit_is_listed(home, tmp_path):
    (tmp_path / "mirrors").mkdir()
    commit = Repo(tmp_path / "mirrors/lamp").commit("Start", {"test_lamp.py": TESTS})
    table(
        tmp_path, HEAD + "".join(ROW.format("", it, "dark", "OD-Vic") for it in (commit, "f" * 40))
    )
    (tmp_path / "lamp.toml").write_text(f"[[environment]]\ncommand = {json.dumps(PYTEST)}\n")
    configure(home)
    options = [
        "--mirrors",
        tmp_path / "mirrors",
        "--environments",
        tmp_path / "lamp.toml",
        "--json",
    ]
    done = CliRunner().invoke(app, ["eval", "idoft", *map(str, [tmp_path, *options])])
    printed = json.loads(done.stdout)
    hunted, missing = printed["bugs"]
    assert (hunted["polluters"], hunted["flake"]["line"]) == (["test_lamp.py::test_light"], 7)
    assert "lacks commit" in missing["not_set_up"]
    summary = printed["summary"]
    assert (summary["forced"]["count"], summary["shown_by_reruns"]["count"]) == (1, 0)
