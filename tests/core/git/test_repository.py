import os
import shutil

import psutil
import pytest

from faultlens.core.errors import GitError
from faultlens.core.git.repository import Repository, read_blobs
from support.repos import Repo

LATIN_NAME = os.fsdecode(b"caf\xe9.txt")


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_files_and_commits_are_read_whatever_their_ids_and_encodings(tmp_path, object_format):
    repo = Repo(tmp_path)
    shutil.rmtree(tmp_path / ".git")
    repo.git("init", "-q", f"--object-format={object_format}")
    files = {LATIN_NAME: b"caf\xe9\n", "empty": b"", "dos.py": b"\xef\xbb\xbfa\r\n\x0cb\r\n"}
    commit = repo.commit("Start\n\nWhy.", files)
    repository = Repository(tmp_path, "shop")

    tree = repository.tree(commit)
    tree.prefetch(files)

    assert {path: tree.read(path) for path in files} == files
    assert (tree.text(LATIN_NAME), tree.lines("dos.py")) == ("caf\ufffd\n", ["a", "\x0cb"])
    described = repository.git.describe(commit)
    assert (described.author, described.subject, described.body) == ("Test", "Start", "Why.")


def test_what_is_missing_or_no_file_is_left_out_and_no_process_stays(repo, monkeypatch):
    commit = repo.commit("Start", {"a": "one\n"})
    blob, before = repo.git("rev-parse", "HEAD:a"), set(psutil.Process().children())
    # As in a git hook of another repository.
    monkeypatch.setenv("GIT_DIR", os.devnull)

    blobs = read_blobs(Repository(repo.path, "shop").git, ["1" * 40, commit, blob])

    assert blobs == {blob: b"one\n"}
    assert set(psutil.Process().children()) <= before


@pytest.mark.parametrize("count", [1, 50])
def test_a_git_that_fails_is_an_error_and_not_a_missing_file(tmp_path, count):
    with pytest.raises(GitError, match="cat-file failed"):
        read_blobs(Repository(tmp_path / "gone", "shop").git, [f"{n:040}" for n in range(count)])
