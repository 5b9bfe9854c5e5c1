"""The reader, on an invented project in BugsInPy's form."""

import pytest

from faultlens.core.errors import InputError
from faultlens.evaluation.bugs import BugListing, NotSetUpError
from faultlens.evaluation.mirrors import Mirrors
from faultlens.evaluation.suites.bugsinpy import BugsInPy
from support.repos import Repo

FIX = {"wick/burn.py": b"HOURS = 8\n", "wick/old.py": None}
TESTS = {"tests/test_burn.py": b"assert HOURS == 8\n", "tests/data/oil.txt": b"caf\xe9\r\n"}
INFO = 'buggy_commit_id="{}"\nfixed_commit_id="{}"\ntest_file="tests/test_burn.py"\n'


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("mirrors") / "oil-lamp")
    buggy = repo.commit("Start", {"wick/burn.py": "HOURS = 7\n", "wick/old.py": ""})
    return repo, buggy, repo.commit("Burn longer", FIX | TESTS)


@pytest.fixture
def suite_of(mirror, tmp_path):
    def make(files):
        for name, text in files.items():
            (file := tmp_path / "projects" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode())
        return BugsInPy(tmp_path, Mirrors(mirror[0].path.parent))

    return make


def test_bugs_are_listed_by_project_and_number(suite_of):
    folders = ["oil-lamp/bugs/10", "oil-lamp/bugs/2", "candle/bugs/1", "candle/bugs/notes"]
    suite = suite_of({f"{folder}/bug.info": "" for folder in folders})
    assert list(suite.listings()) == [
        BugListing("candle-1", "candle"),
        BugListing("oil-lamp-2", "oil-lamp"),
        BugListing("oil-lamp-10", "oil-lamp"),
    ]


@pytest.mark.parametrize(
    "info",
    [
        INFO,
        "\ufeff" + INFO.replace("\n", " \r\n").replace("=", " ="),
        'python_version="3.8"' + INFO.replace("\n", ""),
        'buggy_commit_id="{:.7}"\nfixed_commit_id="{:.7}"\ntest_file="a.txt;tests/test_burn.py;"',
    ],
)
def test_a_bug_has_all_of_the_fixs_tests_and_none_of_the_fix(suite_of, mirror, info):
    repo, buggy, fixed = mirror
    suite = suite_of({"oil-lamp/bugs/1/bug.info": info.format(buggy, fixed)})
    bug = suite.bug(next(suite.listings()))
    assert (bug.repository, bug.base, bug.changes, bug.fix) == (repo.path, buggy, TESTS, FIX)
    assert bug.tests == ["tests/test_burn.py"]


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("oil-lamp/bugs/1/run_test.sh", "", "bugs/1/bug.info: No such file"),
        ("oil-lamp/bugs/1/bug.info", INFO.format("HEAD", ""), "bug.info has no fixed_commit_id"),
        ("oil-lamp/bugs/1/bug.info", INFO.format("HEAD", "f" * 40), "lacks commit ffffffffffff"),
        ("candle/bugs/1/bug.info", INFO.format("HEAD", "HEAD"), "no clone named candle"),
    ],
)
def test_a_bug_that_cannot_be_made_says_why(suite_of, file, text, cause):
    suite = suite_of({file: text})
    with pytest.raises(NotSetUpError, match=cause):
        suite.bug(next(suite.listings()))


def test_another_folder_is_refused(suite_of):
    with pytest.raises(InputError, match="not a checkout of BugsInPy"):
        suite_of({}).listings()
