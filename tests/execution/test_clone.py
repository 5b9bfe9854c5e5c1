import os
import shutil
import sys

import pytest

from faultlens.core.git.repository import Repository, TreeEntry
from faultlens.execution.clone import ScratchClone
from support.repos import Repo

LOCAL = ("-c", "protocol.file.allow=always")


@pytest.fixture
def clone_of(tmp_path_factory):
    def make(root, revision="HEAD"):
        repository = Repository(root, "project")
        commit = repository.resolve(revision)
        clone = ScratchClone(repository, commit, tmp_path_factory.mktemp("scratch"))
        clone.check_out(clone.version(commit))
        return clone

    return make


def files_of(clone):
    found = (path for path in clone.root.rglob("*") if path.is_file())
    named = {path.relative_to(clone.root).as_posix(): path for path in found}
    return {name: path.read_text() for name, path in named.items() if not name.startswith(".git")}


def test_it_holds_only_ancestors_and_their_tags(repo, clone_of):
    first = repo.commit("First", {"a": "1"})
    repo.git("tag", "-a", "v1", "-m", "Release")
    repo.git("tag", "light")
    second = repo.commit("Second", {"a": "2"})
    future = repo.commit("The fix", {"a": "3"})
    repo.git("tag", "v2")

    clone = clone_of(repo.path, second)

    assert clone.git.text("rev-list", "--all").split() == [second, first]
    assert clone.git.text("tag").split() == ["light", "v1"]
    assert clone.git.text("describe").startswith("v1-1-g")
    for later in (future, repo.git("rev-parse", "HEAD:a")):
        assert clone.git.attempt("cat-file", "-e", later).returncode


def test_a_shallow_clone_keeps_its_boundary(repo, clone_of, tmp_path):
    commits = [repo.commit(str(n), {"a": str(n)}) for n in range(4)]
    repo.git("clone", "-q", "--depth=2", f"file://{repo.path}", str(tmp_path / "shallow"))

    clone = clone_of(tmp_path / "shallow")

    assert clone.git.text("rev-list", "HEAD").split() == commits[:1:-1]
    assert files_of(clone) == {"a": "3"}


@pytest.mark.parametrize("left_out", ["blob:none", "tree:0"])
def test_a_partial_clone_is_not_fetched_into(repo, clone_of, tmp_path, contents, left_out):
    repo.commit("Old", {"kept": "same", "changed": "old"})
    repo.commit("New", {"changed": "new"})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", f"--filter={left_out}", f"file://{repo.path}", str(tmp_path / "part"))
    before = contents(tmp_path / "part")

    clone = clone_of(tmp_path / "part")

    assert files_of(clone) == {"kept": "same", "changed": "new"}
    assert contents(tmp_path / "part") == before


def test_a_file_that_a_partial_clone_lacks_is_never_another_versions(repo, clone_of, tmp_path):
    old = repo.commit("Old", {"kept": "same", "changed": "old"})
    repo.commit("New", {"changed": "new", "added": "new"})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "-q", "--filter=blob:none", f"file://{repo.path}", str(tmp_path / "part"))
    clone = clone_of(tmp_path / "part")

    clone.check_out(clone.version(old))

    assert files_of(clone) == {"kept": "same"}


def test_a_linked_worktree_and_a_bare_mirror(repo, clone_of, tmp_path):
    repo.commit("Main", {"a": "main"})
    repo.git("worktree", "add", "-q", "-b", "side", str(tmp_path / "side"))
    Repo(tmp_path / "side").commit("Side", {"a": "side"})
    repo.git("clone", "-q", "--mirror", ".", str(tmp_path / "mirror"))

    assert files_of(clone_of(tmp_path / "side")) == {"a": "side"}
    assert files_of(clone_of(tmp_path / "mirror")) == {"a": "main"}


@pytest.fixture
def with_submodule(repo, tmp_path):
    """Two commits, which differ only in the submodule's."""
    library = Repo(tmp_path / "library")
    library.commit("Old", {"lib": "old", "gone": "old"})
    repo.git(*LOCAL, "submodule", "add", "-q", str(library.path), "vendor")
    old = repo.commit("Add the library")
    Repo(repo.path / "vendor").commit("New", {"lib": "new", "gone": None})
    return old, repo.commit("Update the library")


def test_a_submodule_follows_the_version(repo, with_submodule, clone_of, contents):
    before = contents(repo.path)
    clone = clone_of(repo.path)
    assert files_of(clone) == {"vendor/lib": "new"}

    clone.check_out(clone.version(with_submodule[0]))

    assert files_of(clone) == {"vendor/lib": "old", "vendor/gone": "old"}
    assert contents(repo.path) == before


def test_what_a_run_did_to_a_submodule_is_undone(repo, with_submodule, clone_of):
    clone = clone_of(repo.path)
    (clone.root / "vendor/lib").write_text("bad")
    (clone.root / "vendor/left").write_text("bad")

    clone.check_out(clone.version(with_submodule[1]))

    assert files_of(clone) == {"vendor/lib": "new"}


def test_a_submodule_is_gone_from_a_version_before_it(repo, clone_of, request):
    first = repo.commit("Start", {"a": "1"})
    request.getfixturevalue("with_submodule")
    clone = clone_of(repo.path)

    clone.check_out(clone.version(first))

    assert files_of(clone) == {"a": "1"}


def test_a_submodule_that_is_not_checked_out_stays_empty(repo, with_submodule, clone_of):
    shutil.rmtree(repo.path / "vendor")
    assert files_of(clone_of(repo.path)) == {}


def test_odd_paths_and_the_users_line_end_settings(tmp_path, clone_of, user_home):
    repo = Repo(tmp_path / 'a b:"c"')
    files = dict.fromkeys(["-rf", "a b/ü\n.txt", "*", os.fsdecode(b"caf\xe9")], "x\n")
    repo.commit("Odd", files)
    (user_home / ".gitconfig").write_text("[core]\nautocrlf = true\n")

    clone = clone_of(repo.path)

    assert files_of(clone) == files
    assert (clone.root / "-rf").read_bytes() == b"x\n"


@pytest.mark.slow
def test_what_a_run_left_is_gone_before_the_next(repo, workspace, tmp_path):
    repo.commit("Start", {"a": "1", "b": "2", "sub/c": "3", ".gitignore": "*.log\n"})
    (elsewhere := tmp_path / "elsewhere").mkdir()
    box = workspace(repo.path)
    litter = f"""
        echo 9 > a; rm b; rm -r sub; ln -s {elsewhere} sub; echo > run.log
        git init -q nested; mkdir -p locked/in; echo > locked/in/x; chmod 0 locked/in locked
    """
    assert box.sh(litter).status == 0

    assert box.sh("ls; cat a b sub/c").output == "a\nb\nsub\n123"
    assert not list(elsewhere.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("redirected", [False, True])
def test_bytecode_never_hides_a_change_of_the_same_size(repo, workspace, redirected):
    head = repo.commit("Start", {"value.py": "print(1)\n"})
    box = workspace(repo.path, "none")
    old = box.clone.version(head)
    new = box.clone.with_files(
        old, {"value.py": TreeEntry("100644", box.clone.store(b"print(2)\n"))}
    )
    prefix = f"PYTHONPYCACHEPREFIX={box.bytecode}" if redirected else ""
    command = f"touch -d @1750000000 value.py; {prefix} {sys.executable} -S -c 'import value'"

    printed = [box.sh(command, version=version).output for version in (old, new, old)]

    assert printed == ["1\n", "2\n", "1\n"]
