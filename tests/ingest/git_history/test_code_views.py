TEN = "".join(f"line {number}\n" for number in range(1, 11))


def test_churn_follows_renames_and_forgets_deleted_files(repo, load, sql):
    repo.commit("add", {"a": TEN, "gone": "x\n"})
    repo.git("branch", "stale")
    repo.commit("edit", {"a": TEN.replace("3", "three"), "gone": None})
    # All in one second, as after a rebase.
    for old, new in ("ab", "ba", "ac"):
        repo.git("mv", old, new)
        repo.git("commit", "-q", "-m", "move")
    repo.commit("reuse the name", {"a": "other\n"})
    load(repo)
    repo.git("checkout", "-q", "stale")
    repo.commit("edit what is gone elsewhere", {"gone": "y\n"})
    load(repo)
    assert sql("SELECT path, commits, authors, added, removed FROM churn ORDER BY path") == [
        ("a", 1, 1, 1, 0),
        ("c", 5, 1, 11, 1),
    ]


def test_files_change_together_only_in_commits_of_ordinary_size(repo, load, sql):
    for text in "12":
        repo.commit("reformat", dict.fromkeys(("a", "b", *map(str, range(29))), text))
    repo.commit("pair", {"a": "3", "b": "3", "once": "3"})
    repo.commit("pair", {"a": "4", "b": "4"})
    repo.commit("alone", {"a": "5"})
    load(repo)
    assert sql("SELECT path, other_path, together, coupling FROM co_changes") == [
        ("a", "b", 2, 2 / 3)
    ]


def test_reverts_name_the_commit_only_where_it_is_certain(repo, load, sql):
    repo.commit("Twice")
    twice = repo.commit("Twice", {"a": "1\n"})
    repo.git("revert", "--no-edit", "HEAD")
    squashed = repo.commit("Add a cache (#11)")
    repo.commit('Revert "Add a cache" (#12)')
    repo.commit(
        f"Undo two\n\nThis reverts commit {twice[:9]} (Twice).\nThis reverts commit 0123abc."
    )
    repo.commit('Revert "Twice"')
    repo.commit("Revert to the old default")
    load(repo)
    assert sql("SELECT subject, reverted_sha, reverted_subject FROM reverts ORDER BY ts, 3") == [
        ('Revert "Twice"', twice, "Twice"),
        ('Revert "Add a cache" (#12)', squashed, "Add a cache (#11)"),
        ("Undo two", twice, "Twice"),
        ("Undo two", "0123abc", None),
        ('Revert "Twice"', None, "Twice"),
    ]
