"""The reader, on invented programs in QuixBugs' form."""

import pytest

from faultlens.core.errors import InputError
from faultlens.evaluation.bugs import BugListing, NotSetUpError
from faultlens.evaluation.suites.quixbugs import QuixBugs
from support.repos import Repo

BUGGY = b'# Python 3\ndef twice(n):\n    return n + 2\n\n\n"""\nDoubles a number.\n"""\n'
CORRECT = b'\ndef twice(n):\n    return n * 2\n\n"""\ndef twice(n):\n    return n + n\n"""\n'
NEEDED = {
    "conftest.py": "",
    "json_testcases/twice.json": "[[3], 6]\n",
    "python_programs/twice.py": BUGGY,
    "python_testcases/load_testdata.py": "",
    "python_testcases/test_twice.py": "",
}
OTHERS = {
    "README.md": "twice: wrong operator",
    "correct_java_programs/TWICE.java": "return n * 2;",
    "correct_python_programs/twice.py": CORRECT,
    "python_programs/half.py": "def half(n):\n    return n\n",
    "python_testcases/test_half.py": "",
}


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("dataset"))
    repo.commit("Add the programs", NEEDED | OTHERS)
    return QuixBugs(repo.path)


def test_each_tested_program_is_a_bug(suite):
    assert [listing.id for listing in suite.listings()] == ["half", "twice"]


def test_the_buggy_version_has_only_the_program_and_its_tests(suite):
    bug = suite.bug(BugListing("twice", "quixbugs"))
    assert bug.changes == dict.fromkeys(OTHERS)
    assert bug.tests == ["python_testcases/test_twice.py"]


def test_the_fix_changes_nothing_but_code(suite):
    fix = suite.bug(BugListing("twice", "quixbugs")).fix
    assert fix == {"python_programs/twice.py": BUGGY.replace(b"n + 2", b"n * 2")}


def test_a_program_without_its_correct_twin_says_so(suite):
    with pytest.raises(NotSetUpError, match=r"lacks correct_python_programs/half\.py"):
        suite.bug(BugListing("half", "quixbugs"))


def test_another_folder_is_refused(repo, tmp_path):
    repo.commit("Start", {"main.py": ""})
    (tmp_path / "unzipped").mkdir()
    for folder in (repo.path, tmp_path / "unzipped"):
        with pytest.raises(InputError, match="not a git clone of QuixBugs"):
            QuixBugs(folder).listings()
