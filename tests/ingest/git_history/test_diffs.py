import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from faultlens.core.errors import GitError
from faultlens.core.git.command import Git
from faultlens.core.git.diffs import FileDiff, Hunk, diff

TEN = "".join(f"line {number}\n" for number in range(1, 11))


def last_change(repo):
    return diff(Git(repo.path), "HEAD^", "HEAD")


def test_each_status_with_its_hunks(repo):
    repo.commit("one", {"edit": TEN, "gone": "a\nb\n", "old": TEN.upper()})
    repo.commit(
        "two",
        {
            "edit": TEN.replace("line 2\n", "").replace("line 5", "x\ny"),
            "gone": None,
            "old": None,
            "new": TEN.upper() + "more\n",
            "plus": "p",
            "void": "",
        },
    )
    assert last_change(repo) == [
        FileDiff("edit", None, "modified", "text", (Hunk(2, 1, 1, 0), Hunk(5, 1, 4, 2))),
        FileDiff("gone", None, "deleted", "text", (Hunk(1, 2, 0, 0),)),
        FileDiff("new", "old", "renamed", "text", (Hunk(10, 0, 11, 1),)),
        FileDiff("plus", None, "added", "text", (Hunk(0, 0, 1, 1),)),
        FileDiff("void", None, "added", "text"),
    ]
    assert diff(Git(repo.path), "HEAD^^{tree}", "HEAD^{tree}") == last_change(repo)


@pytest.mark.parametrize(
    "name",
    ["a b/c b/d", "café ☕", 'é"q"\\n', "new\nline\t\x1b", "-x", ":(top)*", os.fsdecode(b"\xe9\n")],
)
def test_any_path(repo, name):
    repo.commit("one", {name: TEN})
    repo.commit("two", {name: None, name + " 2": TEN + "more\n"})
    hunks = (Hunk(10, 0, 11, 1),)
    assert last_change(repo) == [FileDiff(name + " 2", name, "renamed", "text", hunks)]


def test_binary_files_submodules_links_and_modes(repo):
    first = repo.commit("one", {"image": b"\0a", "link": "a\nb\n", "run": "x\n", "z": "1\n"})
    repo.write({"image": b"\0b", "link": None, "z": "2\n"})
    (repo.path / "link").symlink_to("run")
    (repo.path / "run").chmod(0o755)
    (repo.path / "vendor").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{first},vendor")
    repo.commit("two")
    assert last_change(repo) == [
        FileDiff("image", None, "modified", "binary"),
        FileDiff("link", None, "modified", "text", (Hunk(1, 2, 0, 0), Hunk(0, 0, 1, 1))),
        FileDiff("run", None, "modified", "text"),
        FileDiff("vendor", None, "added", "submodule"),
        FileDiff("z", None, "modified", "text", (Hunk(1, 1, 1, 1),)),
    ]


def test_a_file_that_the_clone_lacks_leaves_the_others_whole(repo, lose):
    repo.commit("one", {"big *": "1\n", "big code": TEN})
    repo.commit("two", {"big *": "2\n", "big code": TEN + "more\n"})
    lose("HEAD^:big *")
    assert last_change(repo) == [
        FileDiff("big *", None, "modified", "missing"),
        FileDiff("big code", None, "modified", "text", (Hunk(10, 0, 11, 1),)),
    ]


def test_an_unknown_revision_is_an_error(repo):
    repo.commit("one")
    with pytest.raises(GitError, match="nowhere"):
        diff(Git(repo.path), "nowhere", "HEAD")


LINES = st.lists(
    st.sampled_from(
        [
            *(b"a\n", b"a\r\n", b"\n", b"\xff\rb\x0c\n", b"@@ -1 +1 @@\n", b"-- a/f\n"),
            *(b"diff --git a/f b/f\n", b"Binary files a and b differ\n", b":100644 100644\n"),
        ]
    )
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(old=LINES, new=LINES)
def test_hunks_turn_the_old_lines_into_the_new(repo, old, new):
    def tree(lines):
        blob = repo.git("hash-object", "-w", "--stdin", stdin=b"".join(lines))
        return repo.git("mktree", stdin=f"100644 blob {blob}\tf\n".encode())

    result = list(old)
    for change in diff(Git(repo.path), tree(old), tree(new)):
        for hunk in reversed(change.hunks):
            start = hunk.old_start - bool(hunk.old_count)
            result[start : start + hunk.old_count] = new[hunk.new_start - 1 :][: hunk.new_count]
    assert result == new
