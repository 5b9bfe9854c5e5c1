"""An invented regression, in the form of RegMiner4APR's table."""

import json

import pytest

from faultlens.core.errors import InputError
from faultlens.evaluation.bugs import BugListing, NotSetUpError
from faultlens.evaluation.mirrors import Mirrors
from faultlens.evaluation.suites.regminer import RegMiner
from support.projects import EXPLAINED, PYTEST, configure
from support.repos import Repo

HEAD = (
    "# Bugs\n\n| Bug ID | Stars | Repository | BIC | BFC | Test Case |\n|:--|:--|:--|:--|:--|:--|\n"
)
ROW = "| Bug-1 | 1.7k | acme/lamp | {} | {} | a.T#burns;a.T#dims;test_lamp.py#test_hours |\n"
TESTS = "from lamp import *\n\ndef test_some():\n    assert hours(1) > 0\n"
# The fix also brings a test of something that never worked, and that one fails first.
FIXS_TESTS = (
    TESTS + "\ndef test_dims():\n    dim()\n\ndef test_hours():\n    assert hours(2) == 16\n"
)
FIXED = "def hours(n):\n    return n * 8\n\ndef dim():\n    pass\n"


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    repo, code = Repo(tmp_path_factory.mktemp("mirrors") / "acme__lamp"), "def hours(n):\n"
    commits = [
        repo.commit("Start", {"lamp.py": code + "    return n * 8\n", "test_lamp.py": TESTS}),
        repo.commit("Tidy", {"lamp.py": code + "    return n + 8\n"}),
        repo.commit("Explain", {"README": "A lamp"}),
        repo.commit("Fix", {"lamp.py": FIXED, "test_lamp.py": FIXS_TESTS}),
    ]
    return repo.path.parent, commits


@pytest.fixture
def suite_of(mirror, tmp_path):
    def make(text):
        (tmp_path / "README.md").write_text(text)
        return RegMiner(tmp_path, Mirrors(mirror[0]))

    return make


def test_a_bug_is_the_fixs_parent_with_the_fixs_tests(suite_of, mirror):
    good, culprit, buggy, fixed = mirror[1]
    suite = suite_of(HEAD + ROW.format(culprit, fixed) + "\n| Another | table |\n")
    assert list(suite.listings()) == [BugListing("Bug-1", "lamp")]
    bug = suite.bug(next(suite.listings()))
    assert (bug.good, bug.culprit, bug.base) == (good, culprit, buggy)
    assert (list(bug.changes), list(bug.fix)) == (["test_lamp.py"], ["lamp.py"])
    assert bug.tests == ["a.T", "test_lamp.py"]


@pytest.mark.parametrize(
    ("culprit", "fix", "cause"), [(3, 1, "does not come before"), (0, 3, "has no parent")]
)
def test_commits_that_make_no_regression_say_why(suite_of, mirror, culprit, fix, cause):
    suite = suite_of(HEAD + ROW.format(mirror[1][culprit], mirror[1][fix]))
    with pytest.raises(NotSetUpError, match=cause):
        suite.bug(next(suite.listings()))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# Something else\n", "not RegMiner4APR's README"),
        (HEAD + ROW.format("a" * 40, "--all"), "line 5 has no valid BFC"),
        (HEAD + ROW.format("a" * 40, "b" * 40) * 2, "line 6 lists Bug-1 again"),
    ],
)
def test_another_table_is_refused(suite_of, text, cause):
    with pytest.raises(InputError, match=cause):
        suite_of(text).listings()


@pytest.mark.slow
def test_the_command_judges_the_culprit_and_a_log_shows_each_stage(cli, home, mirror, tmp_path):
    configure(home, EXPLAINED.replace("2", "1"))
    (tmp_path / "bugs.md").write_text(HEAD + ROW.format(mirror[1][1], mirror[1][3]))
    (tmp_path / "env.toml").write_text(f"[[environment]]\ncommand = {json.dumps(PYTEST)}\n")
    options = ["--mirrors", mirror[0], "--environments", tmp_path / "env.toml", "--json"]
    done = cli("eval", "regminer", tmp_path / "bugs.md", *options, "--until", "reproduce")
    assert done.json["bugs"][0]["bisected"]["is_right"]
    assert done.json["bugs"][0]["diverged"]["in_culprit"]
    assert done.json["summary"]["divergence"]["count"] == 1
    assert "Bug-1 Bisecting..." in done.stderr
