"""The product must not be able to learn the fix, through git or through its store."""

import subprocess

import duckdb
import pytest

from faultlens.cases.context import Context
from faultlens.core.git.repository import Repository
from faultlens.evaluation.bugs import Bug
from faultlens.evaluation.environments import EnvironmentEntry
from faultlens.evaluation.measuring import measure
from faultlens.evaluation.mirrors import tests_and_fix as split_fix
from faultlens.evaluation.records import Records
from faultlens.evaluation.results import BugResult
from faultlens.evaluation.staging import build_reference, stage
from faultlens.localize.ranking.ranker import rank
from support.projects import PYTEST
from support.repos import Repo

MARK = "zebracrossing"
BUGGY = "def double(n):\n    return n + 2\n"
FIXED = f"def double(n):\n    {MARK} = 2\n    return n * {MARK}\n"
OLD_TEST = "from lib import double\n\ndef test_two():\n    assert double(2) == 4\n"
# Tested code that goes looking. The word is put together so that this file does not hold it.
NEW_TEST = f"""{OLD_TEST}
def test_three():
    assert double(3) == 6

def test_git_does_not_tell():
    import subprocess
    everything = subprocess.check_output(["git", "cat-file", "--batch-all-objects", "--batch"])
    assert b"def double" in everything
    assert ({MARK[:5]!r} + {MARK[5:]!r}).encode() not in everything
"""


@pytest.fixture
def bug(repo):
    """Its mirror has the fix in a commit, a message, a tag, a branch, a stash and its index."""
    repo.commit("Start", {"README": "A project"})
    buggy = repo.commit("Add double", {"lib.py": BUGGY, "test_lib.py": OLD_TEST})
    fixed = repo.commit(f"Fix it with a {MARK}", {"lib.py": FIXED, "test_lib.py": NEW_TEST})
    repo.git("tag", "-a", MARK, "-m", MARK, buggy)
    repo.git("notes", "add", "-m", MARK, buggy)
    repo.git("branch", f"fix-{MARK}")
    repo.write({"README": MARK})
    repo.git("stash")
    return Bug(
        repo.path, buggy, *split_fix(Repository(repo.path, ""), buggy, fixed), command=PYTEST
    )


def all_of_git(folder):
    objects = ["git", "-C", folder, "cat-file", "--batch-all-objects", "--batch"]
    files = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
    names = [str(path.relative_to(folder)).encode() for path in folder.rglob("*")]
    return b"".join([subprocess.check_output(objects), *files, *names]).decode(errors="replace")


@pytest.mark.slow
@pytest.mark.parametrize("is_own", [False, True], ids=["a dataset's", "the user's own"])
def test_nothing_that_the_product_is_given_holds_the_fix(home, repo, bug, is_own):
    if is_own:
        bug = Bug(**vars(bug) | {"checkout": repo.path})
    assert MARK in all_of_git(repo.path)
    blank = BugResult(evaluation="e", suite="s", bug="b", project="p")
    with Context(home) as outer:
        bug_folder = Records(outer.store, "e").bug_folder("b")
        bug_folder.clear(home)
        result = measure(blank, bug, EnvironmentEntry(), bug_folder, outer)
    assert (result.failing, result.passing, result.ranks.function) == (1, 2, 1)

    checkout = Repo(bug_folder.folder / "clone")
    assert MARK not in all_of_git(checkout.path)
    assert checkout.git("for-each-ref") == ""
    assert checkout.git("status", "--porcelain") == ""
    assert checkout.git("log", "--format=%s").split("\n")[1:] == ["Add double", "Start"]
    assert checkout.git("show", "--format=", "--name-only") == "test_lib.py"
    assert not (checkout.path / ".git/objects/info/alternates").exists()

    with bug_folder.ctx(bug_folder.key().settings) as product:
        case = product.cases.load(bug_folder.key().case_id)
        git = product.repository(case.subject).git
        assert MARK not in git.text("cat-file", "--batch-all-objects", "--batch")
        assert MARK not in rank(product, case).model_dump_json()
        assert product.store.warehouse.ask("SELECT count(*) FROM commits")[1] == [(3,)]
    stored = [path for path in home.root.rglob("*") if path.is_file()]
    tables = [str(duckdb.read_parquet(str(f)).fetchall()) for f in stored if f.suffix == ".parquet"]
    assert any("test_three" in table for table in tables)
    assert not any(MARK in table for table in tables)
    assert not [path for path in stored if MARK.encode() in path.read_bytes()]


def test_a_seeded_fault_comes_without_the_history_that_would_point_at_it(repo, tmp_path):
    repo.commit("Start", {"lib.py": FIXED})
    head = repo.commit("Test it", {"test_lib.py": OLD_TEST})
    bug = Bug(repo.path, head, {"lib.py": BUGGY.encode()}, {"lib.py": FIXED.encode()})
    (tmp_path / "bug_folder").mkdir()
    checkout = stage(
        build_reference(bug, {}, 100, tmp_path / "no", tmp_path / "o"), tmp_path / "bug_folder"
    )
    assert Repo(checkout).git("rev-list", "--count", "HEAD") == "1"
    assert MARK not in all_of_git(checkout)
