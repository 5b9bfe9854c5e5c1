import pytest

from faultlens.ingest.git_history.blame import blame
from faultlens.localize.ranking.churn import churn

TEN = "".join(f"line {number}\n" for number in range(1, 11))


def authors(ranges):
    return [(found.path, found.first_line, found.last_line, found.sha) for found in ranges]


def uncommitted(repo, files):
    """A commit object on top of HEAD that no branch holds."""
    snapshot = repo.commit("work", files)
    repo.git("reset", "-q", "--hard", "HEAD^")
    return snapshot


@pytest.fixture
def churned(store, repo, opened, load):
    def measure(commit, depth=100):
        load(repo)
        frame = churn(store.warehouse, opened(repo), commit, depth, half_life_days=1)
        assert frame.columns == ["path", "churn", "commits"]
        return frame.rows()

    return measure


def test_blame_follows_renames_and_is_kept(repo, store, opened, sql, lose):
    odd = 'é "q"\n\udce9'
    first = repo.commit("one", {"old": TEN, odd: b"a\r\nb\r\n", "empty": ""})
    second = repo.commit("two", {"old": None, "new": TEN.replace("3", "three")})
    ranges = blame(store, opened(repo), second, ["new", odd, "empty", "absent", "new"])
    assert authors(ranges) == [
        ("new", 1, 2, first),
        ("new", 3, 3, second),
        ("new", 4, 10, first),
        (odd, 1, 2, first),
    ]
    assert ranges[1].committed_ns == int(repo.git("log", "-1", "--format=%ct")) * 10**9

    # Git could not answer again.
    lose("HEAD:new")
    assert blame(store, opened(repo), second, ["new", odd]) == ranges
    assert sql("SELECT kind, run_id, row_count FROM batches") == [("blame", None, 4)]


def test_the_boundary_of_a_shallow_clone_is_never_blamed(repo, clone, store, opened, sql):
    first = repo.commit("one", {"a": "1\n"})
    repo.commit("two", {"b": "other\n"})
    last = repo.commit("three", {"a": "1\n2\n"})
    shallow = clone("--depth=2")
    for origin in (None, first):
        found = blame(store, opened(shallow), last, ["a"])
        assert authors(found) == [("a", 1, 1, origin), ("a", 2, 2, last)]
        assert sql("SELECT written_by FROM blame ORDER BY first_line") == [(origin,), (last,)]
        shallow.git("fetch", "-q", "--deepen=5")


def test_churn_counts_ancestors_by_their_age_at_the_commit(repo, churned):
    repo.commit("one", {"a": "1\n", "b": "1\n", "gone": "x\n"})
    repo.commit("two", {"a": "2\n", "gone": None})
    asked = repo.commit("three", {"a": "3\n"})
    repo.commit("later", {"b": "2\n"})
    assert churned(asked) == [("a", 1.75, 3), ("b", 0.25, 1)]
    assert churned(asked, depth=2) == [("a", 1.5, 2)]


def test_churn_follows_a_file_and_not_its_name(repo, churned):
    repo.commit("one", {"a": TEN})
    repo.git("branch", "side")
    repo.commit("rename", {"a": None, "b": TEN})
    repo.git("checkout", "-q", "side")
    repo.commit("edit under the old name", {"a": TEN + "more\n"})
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "-m", "merge", "side")
    last = repo.commit("reuse the name", {"a": "other\n"})
    assert churned(last) == [("a", 1.0, 1), ("b", 0.875, 3)]


def test_uncommitted_work(repo, store, opened, churned):
    first = repo.commit("one", {"a": TEN})
    snapshot = uncommitted(repo, {"a": None, "b": TEN + "more\n", "c": "new\n"})
    assert churned(snapshot) == [("b", 0.5, 1)]
    found = blame(store, opened(repo), snapshot, ["b"])
    assert authors(found) == [("b", 1, 10, first), ("b", 11, 11, snapshot)]
