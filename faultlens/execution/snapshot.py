"""Makes a commit of a working tree as it stands, outside its repository."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from faultlens.code.roles import is_test_path
from faultlens.code.symbols import is_source
from faultlens.errors import InputError
from faultlens.execution.sensitive import is_sensitive
from faultlens.execution.untracked import is_virtualenv
from faultlens.git.repository import Repository, path_list
from faultlens.home import Home
from faultlens.scratch import Scratch

# Left by tools, in checkouts that lack a .gitignore.
_LITTER = (
    "__pycache__", "*.pyc", ".*_cache", ".hypothesis", ".coverage", ".coverage.*", ".tox", ".nox",
    "node_modules", "*.egg-info", "nohup.out",
)  # fmt: skip


def snapshot(repository: Repository, home: Home, leave_out: Sequence[Path] = ()) -> str:
    """HEAD if nothing has changed. The same changes always give the same commit."""
    head = repository.resolve("HEAD")
    if repository.is_bare:
        return head
    if repository.git.run("ls-files", "--unmerged"):
        raise InputError(repository.root, "a merge has conflicts; settle them, or give --commit")
    added = new_work(repository, [home.root, *(path.resolve() for path in leave_out)])
    with Scratch() as scratch:
        index = scratch / "index"
        git = repository.git.using(
            GIT_INDEX_FILE=str(index),
            GIT_OBJECT_DIRECTORY=str(home.snapshots),
            GIT_ALTERNATE_OBJECT_DIRECTORIES=path_list(repository.git_path("objects")),
        )
        # A copy of the user's index, with its time, lets git skip the files that are unchanged.
        if repository.git_path("index").exists():
            shutil.copy2(repository.git_path("index"), index)
        else:
            git.run("read-tree", head)
        git.run("add", "--update")
        listing = b"".join(os.fsencode(path) + b"\0" for path in added)
        git.run("update-index", "--add", "-z", "--stdin", stdin=listing)
        tree = git.text("write-tree", "--missing-ok")
    head_tree, when = repository.git.text("log", "-1", "--format=%T %ct", head).split()
    if tree == head_tree:
        return head
    return git.committing_as("Faultlens", int(when)).text(
        "commit-tree", "--no-gpg-sign", "-p", head, "-m", "Uncommitted changes", tree
    )


def new_work(repository: Repository, leave_out: Sequence[Path]) -> list[str]:
    """Files that the user could commit."""
    root = repository.root
    excludes = [f"--exclude={pattern}" for pattern in _LITTER]
    found = repository.git.names("ls-files", "-z", "--others", "--exclude-standard", *excludes)
    folders = {
        parent for path in found for parent in (root / path).parents if root in parent.parents
    }
    unwanted = [*leave_out, *filter(is_virtualenv, folders)]
    return [
        path
        for path in found
        # Git lists a nested repository as a folder.
        if not path.endswith("/")
        # A module called `credentials` and a key made for the tests are work like any other.
        and (is_source(path) or is_test_path(path) or not is_sensitive(path))
        and not any((root / path).is_relative_to(other) for other in unwanted)
    ]
