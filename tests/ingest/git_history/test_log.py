import subprocess
import sys

import pytest

from faultlens.core.git.diffs import diff
from faultlens.ingest.git_history.blame import blame
from faultlens.ingest.git_history.commits import read_commits
from faultlens.ingest.git_history.log import HistoryReceipt

TEN = "".join(f"line {number}\n" for number in range(1, 11))
UNUSUAL_CONFIG = """
[blame]
    ignoreRevsFile = nowhere
    showEmail = true
[color]
    ui = always
[core]
    attributesFile = {folder}/attributes
[diff]
    algorithm = patience
    context = 9
    external = false
    interHunkContext = 9
    noprefix = true
    orderFile = {folder}/order
    renames = false
[diff "odd"]
    command = false
    textconv = false
[format]
    pretty = oneline
[log]
    abbrevCommit = true
    decorate = full
    follow = true
    showRoot = false
"""


def forge(repo, message, date=b"1750000000 +0000", headers=b""):
    """Commit what git's own commands would refuse to."""
    who = b"Ren\xe9 <r@example.invalid> " + date
    tree, parent = repo.git("rev-parse", "HEAD^{tree}", "HEAD").encode().split()
    raw = b"tree %s\nparent %s\nauthor %s\ncommitter %s\n" % (tree, parent, who, who)
    command = ("hash-object", "-t", "commit", "-w", "--literally", "--stdin")
    repo.git("update-ref", "HEAD", repo.git(*command, stdin=raw + headers + b"\n" + message))


def test_only_what_is_new_is_loaded(repo, load, sql):
    for number in range(4):
        repo.commit(f"c{number}", {"a": "x\n" * (number + 1)})
    assert load(repo, depth=2) == HistoryReceipt(2)
    assert load(repo) == HistoryReceipt(2)
    assert load(repo) == HistoryReceipt(0)
    assert sql("SELECT count(*) FROM batches") == [(2,)]

    repo.git("reset", "-q", "--hard", "HEAD~2")
    repo.commit("rewritten", {"a": "y\n"})
    assert load(repo) == HistoryReceipt(1)
    assert sql(
        "SELECT subject, status, added, removed, new_start FROM commits "
        "JOIN file_changes USING (commit_sha) JOIN hunks USING (commit_sha) ORDER BY subject"
    ) == [
        ("c0", "added", 1, 0, 1),
        ("c1", "modified", 1, 0, 2),
        ("c2", "modified", 1, 0, 3),
        ("c3", "modified", 1, 0, 4),
        ("rewritten", "modified", 1, 2, 1),
    ]


@pytest.mark.slow
def test_processes_that_load_at_once_double_nothing(repo, store, sql):
    for number in range(5):
        repo.commit(f"c{number}", {"a": f"{number}\n"})
    script = """if True:
        import pathlib, sys
        from faultlens.ingest.git_history.log import ingest_history
        from faultlens.store.registry import Registry
        from faultlens_pipelines.cli.options import open_store
        store = open_store()
        ingest_history(store, Registry(store.home).at(pathlib.Path()), "HEAD", int(sys.argv[1]))
    """
    started = [subprocess.Popen([sys.executable, "-c", script, n], cwd=repo.path) for n in "455"]
    assert [process.wait() for process in started] == [0, 0, 0]
    for view in ("commits", "file_changes", "hunks"):
        assert sql(f"SELECT count(*) FROM {view}") == [(5,)]


def test_what_has_no_lines_is_counted(repo, load, sql):
    first = repo.commit("one", {"crlf": b"a\r\nb\r\n", "image": b"\0"})
    repo.git("checkout", "-q", "-b", "side")
    side = repo.commit("side", {"crlf": b"a\r\nc\r\n"})
    repo.git("checkout", "-q", "main")
    (repo.path / "vendor").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{first},vendor")
    main = repo.commit("main", {'é "q"\n\udce9': "x\n"})
    repo.git("merge", "-q", "-m", "merge", "side")

    assert load(repo) == HistoryReceipt(4, {"merges": 1, "binary files": 1, "submodules": 1})
    assert sql("SELECT parents FROM commits WHERE subject = 'merge'") == [([main, side],)]
    assert sql("SELECT path, new_start, new_count FROM hunks ORDER BY ALL") == [
        ("crlf", 1, 2),
        ("crlf", 2, 1),
        ('é "q"\n\\udce9', 1, 1),
    ]


def test_messages_in_any_encoding_or_that_look_like_a_patch(repo, opened):
    patch = ":100644 100644 a b M\tx\ndiff --git a/x b/x\n@@ -1 +1 @@"
    repo.commit(f"quotes\n\n{patch}")
    forge(repo, b"caf\xe9\n", headers=b"encoding ISO-8859-1\n")
    forge(repo, b"caf\xe9\0\0 cut\n")
    forge(repo, b"")
    logged = read_commits(opened(repo), repo.git("rev-list", "HEAD").split())
    assert [(e.commit.author, e.commit.subject, e.commit.body, e.changes) for e in logged] == [
        ("Ren\ufffd", "", "", []),
        ("Ren\ufffd", "caf\ufffd", "", []),
        ("René", "café", "", []),
        ("Test", "quotes", patch, []),
    ]


def test_an_impossible_date_is_unknown(repo, load, sql):
    repo.commit("fine")
    for date in (b"99999999999 +0000", b"-5 +0000", b"9" * 30 + b" +0000", b"soon"):
        forge(repo, b"odd", date)
    assert load(repo) == HistoryReceipt(5, {"impossible dates": 4})
    assert sql("SELECT subject, count(ts) FROM commits GROUP BY 1 ORDER BY 1") == [
        ("fine", 1),
        ("odd", 0),
    ]


def test_a_shallow_clone_is_used_as_far_as_it_goes_and_then_deepened(repo, clone, load, sql):
    shas = [repo.commit(f"c{number}", {f"f{number}": "x\n" * (number + 1)}) for number in range(4)]
    shallow = clone("--depth=2")
    receipt = load(shallow)
    assert (receipt.commits, receipt.skipped) == (2, {"shallow boundaries": 1})
    assert shas[2][:10] in receipt.warnings[0] and "git fetch --unshallow" in receipt.warnings[0]
    assert load(shallow) == HistoryReceipt(0, {}, receipt.warnings)
    assert sql("SELECT path FROM file_changes") == [("f3",)]

    shallow.git("fetch", "-q", "--unshallow")
    assert load(shallow) == HistoryReceipt(3)
    assert sql("SELECT commit_sha, path FROM file_changes ORDER BY ts") == [
        (sha, f"f{number}") for number, sha in enumerate(shas)
    ]
    assert sql("SELECT count(*), bool_or(is_boundary) FROM commits") == [(4, False)]


def test_missing_blobs_cost_only_their_own_hunks(repo, lose, load, sql, store, opened):
    repo.commit("c0", {"big": "1\n", "code": "a\n"})
    repo.commit("c1", {"big": "2\n"})
    repo.commit("c2", {"code": "a\nb\n"})
    lose("HEAD~2:big")
    receipt = load(repo)
    assert receipt.skipped == {"files missing from the clone": 2}
    assert "lacks" in receipt.warnings[0]
    assert {found.path for found in blame(store, opened(repo), "HEAD", ["big", "code"])} == {"code"}
    assert sql("SELECT path, content, added FROM file_changes ORDER BY ts, path") == [
        ("big", "missing", 0),
        ("code", "text", 1),
        ("big", "missing", 0),
        ("code", "text", 1),
    ]


@pytest.mark.parametrize(
    ("kind", "skipped"),
    [
        ("blob:none", "files missing from the clone"),
        ("tree:0", "commits whose files are missing from the clone"),
    ],
)
def test_a_partial_clone_is_not_made_to_fetch(repo, clone, load, store, opened, kind, skipped):
    for number in range(3):
        repo.commit(f"c{number}", {"a": f"{number}\n"})
    partial = clone(f"--filter={kind}")
    before = sorted(partial.path.rglob("*"))
    receipt = load(partial)
    assert (receipt.commits, receipt.skipped) == (3, {skipped: 3})
    assert blame(store, opened(partial), "HEAD", ["a"]) == []
    assert sorted(partial.path.rglob("*")) == before


def test_the_users_configuration_changes_nothing(repo, opened, store, monkeypatch, tmp_path):
    first = repo.commit("one", {"a": TEN, "old": TEN.upper(), ".gitattributes": "a diff=odd\n"})
    edited = TEN.replace("2", "two").replace("4", "four")
    second = repo.commit("two", {"a": edited, "old": None, "new": TEN.upper() + "x\n"})
    repo.git("notes", "add", "-m", ":a note")
    expected = read_commits(opened(repo), [second, first])

    (tmp_path / "order").write_text("new\n")
    (tmp_path / "attributes").write_text("* -diff\n")
    with (repo.path / ".git/config").open("a") as config:
        config.write(UNUSUAL_CONFIG.format(folder=tmp_path))
    monkeypatch.setenv("GIT_DIFF_OPTS", "--unified=5")
    monkeypatch.setenv("GIT_EXTERNAL_DIFF", "false")

    assert read_commits(opened(repo), [second, first]) == expected
    assert diff(opened(repo).git, first, second) == expected[0].changes
    assert [found.sha for found in blame(store, opened(repo), second, ["new"])] == [first, second]
