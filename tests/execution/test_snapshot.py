import pytest

from faultlens.errors import InputError
from faultlens.execution.snapshot import snapshot
from faultlens.git.repository import Repository
from support.repos import Repo


@pytest.fixture
def take(home, contents, tmp_path):
    """Returns the snapshot's files, having checked that the user's own are untouched."""

    def run(repo, leave_out=()):
        repository = Repository(repo.path, "project", home.snapshots)
        before = contents(tmp_path / "project")
        commit = snapshot(repository, home, leave_out)
        assert contents(tmp_path / "project") == before
        assert snapshot(repository, home, leave_out) == commit
        tree = repository.tree(commit)
        return {path: (tree.read(path) or b"").decode() for path in tree.entries}

    return run


def test_every_kind_of_change_is_taken_as_it_stands(repo, take):
    names = ["staged", "unstaged", "both", "deleted", "removed", "same", "now_a_folder"]
    repo.commit("Start", dict.fromkeys(names, "old"))
    repo.write({"staged": "new", "both": "staged", "added": "new", "removed": None})
    repo.git("add", "-A")
    repo.write({"unstaged": "new", "both": "new", "deleted": None, "now_a_folder": None})
    repo.write({"now_a_folder/file": "new", "-odd ü\n*": "new", "intended": "new"})
    repo.git("add", "--intent-to-add", "intended")

    new = ["staged", "unstaged", "both", "added", "now_a_folder/file", "-odd ü\n*", "intended"]
    assert take(repo) == {**dict.fromkeys(new, "new"), "same": "old"}


def test_secrets_environments_and_litter_are_no_change(project, home):
    names = [".env", "deploy.pem", "env/pyvenv.cfg", "env/lib/a.py", "__pycache__/a.pyc", "out.xml"]
    project.write(dict.fromkeys(names, "x"))
    Repo(project.path / "nested").commit("Another repository", {"a": "1"})
    repository = Repository(project.path, "project", home.snapshots)

    assert snapshot(repository, home, [project.path / "out.xml"]) == repository.resolve("HEAD")


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_stays_out(repo, take, flag):
    """People hide their own passwords in a tracked file this way."""
    repo.commit("Start", {"settings": "old", "a": "old"})
    repo.git("update-index", flag, "settings")
    repo.write({"settings": "private", "a": "new"})

    assert take(repo) == {"settings": "old", "a": "new"}


def test_files_outside_a_sparse_checkout_are_not_deleted(repo, take):
    repo.commit("Start", {"in/a": "old", "out/b": "old"})
    repo.git("sparse-checkout", "set", "--sparse-index", "in")
    repo.write({"in/a": "new"})

    assert take(repo) == {"in/a": "new", "out/b": "old"}


def test_a_linked_worktree_with_a_split_index(repo, take, tmp_path):
    repo.commit("Start", {"a": "old"})
    repo.git("worktree", "add", "-q", str(tmp_path / "side"))
    side = Repo(tmp_path / "side")
    side.git("update-index", "--split-index")
    side.write({"a": "new"})

    assert take(side) == {"a": "new"}


def test_a_conflict_is_refused(repo, take):
    repo.commit("Start", {"a": "old"})
    blob = repo.git("rev-parse", "HEAD:a")
    stages = f"0 {'0' * 40}\ta\n100644 {blob} 2\ta\n100644 {blob} 3\ta\n"
    repo.git("update-index", "--index-info", stdin=stages.encode())

    with pytest.raises(InputError, match="a merge has conflicts"):
        take(repo)
