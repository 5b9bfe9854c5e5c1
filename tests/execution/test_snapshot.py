import json
import os

import pytest

from faultlens.core.errors import InputError
from faultlens.core.git.repository import Repository
from faultlens.execution.snapshot import snapshot
from support.repos import Repo
from support.secrets import PASSWORD, PRIVATE_KEY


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


@pytest.mark.parametrize("is_packed", [False, True])
def test_the_times_of_the_users_objects_stay(repo, take, is_packed):
    repo.commit("Start", {"a/file": "1", "b/file": "2", "touched": "3"})
    repo.commit("Change", {"a/file": "4"})
    if is_packed:
        repo.git("repack", "-adq")
    objects = list((repo.path / ".git/objects").rglob("*"))
    for file in (*objects, repo.path / "touched"):
        os.utime(file, (1000, 1000))
    repo.write({"a/file": "1", "copy": "2"})

    assert take(repo) == {"a/file": "1", "b/file": "2", "touched": "3", "copy": "2"}
    assert {file.stat().st_mtime for file in objects} == {1000}


def test_a_file_that_was_committed_with_crlf_keeps_it(repo, take):
    repo.commit("Start", {"file": "one\r\n"})
    repo.git("config", "core.autocrlf", "input")
    repo.write({"file": "one\r\ntwo\r\n"})

    assert take(repo) == {"file": "one\r\ntwo\r\n"}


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


WORK = {
    "shop/tax.py": "RATE = 20\n",
    "src/lib.rs": "pub fn a() {}\n",
    "shop/credentials.py": "def load(password): ...\n",
    "tests/test_tax.py": 'login(password="hunter2")\n',
    "tests/data/users.csv": "jane@example.com,hunter2\n",
    "tests/data/login.json": '{"password": "hunter2"}',
    "tests/data/server.key": PRIVATE_KEY,
    "rates.csv": "de,19\n",
    "package.json": '{"author": "jane@example.com"}',
    "migrations/2.sql": "ALTER TABLE users ADD password text;\n",
}
PRIVATE = {
    "config.yaml": f"password: {PASSWORD}\n",
    "account.json": json.dumps({"private_key": PRIVATE_KEY}),
    "prod.tfvars": f'db_password = "{PASSWORD}"\n',
    "customers.csv": "jane@example.com,Jane\n",
    "tests/.env": f"TOKEN={PASSWORD}\n",
    ".pgpass": "db:5432:*:app:x\n",
    "local_settings.py": f'DB_PASSWORD = "{PASSWORD}"\n',
    "backup": "SQLite format 3\0",
    "tests/huge.txt": "x" * (11 << 20),
}


@pytest.mark.parametrize("umask", [0o022, 0o077])
def test_private_and_large_files_stay_out_and_are_named(repo, home, take, umask):
    repo.commit("Start", {"a": "old"})
    before = os.umask(umask)
    try:
        repo.write(WORK | PRIVATE)
        assert take(repo) == {"a": "old", **WORK}
        warnings = []
        snapshot(Repository(repo.path, "project", home.snapshots), home, (), warnings.append)
    finally:
        os.umask(before)
    assert [path for path in WORK | PRIVATE if f" {path} (" in warnings[0]] == list(PRIVATE)


def test_a_file_that_was_made_private_stays_out_until_it_is_staged(repo, take):
    before = os.umask(0o022)
    try:
        repo.commit("Start", {"a": "old"})
        repo.write({"notes.txt": "mine"})
        (repo.path / "notes.txt").chmod(0o600)
        assert take(repo) == {"a": "old"}
        repo.git("add", "notes.txt")
        assert take(repo) == {"a": "old", "notes.txt": "mine"}
    finally:
        os.umask(before)


def test_line_ends_that_git_would_warn_of(repo, take):
    repo.commit("Start", {"a": "old\n"})
    repo.git("config", "core.autocrlf", "true")
    repo.git("config", "core.safecrlf", "true")
    repo.write({"a": "new\n", "b": "new\n"})

    assert take(repo) == {"a": "new\n", "b": "new\n"}


def test_a_filter_keeps_its_objects_out_of_the_users_repository(repo, take):
    """As Git LFS does, this one stores what it cleans under `lfs.storage`."""
    repo.commit("Start", {".gitattributes": "*.bin filter=lfs\n", "a.bin": "old"})
    clean = 'd=$(git config lfs.storage || echo .git/lfs); mkdir -p "$d"; tee "$d/object"'
    repo.git("config", "filter.lfs.clean", clean)
    repo.write({"a.bin": "newer"})

    assert take(repo)["a.bin"] == "newer"
    assert not (repo.path / ".git/lfs").exists()
