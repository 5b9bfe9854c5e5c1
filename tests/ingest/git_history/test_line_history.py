"""Following a function back through the commits that changed it."""

import difflib

from hypothesis import given
from hypothesis import strategies as st

from faultlens.core.git.diffs import Hunk
from faultlens.core.git.repository import Repository
from faultlens.core.source.symbols import outline
from faultlens.ingest.git_history.line_history import LineRange, _back, changes_to
from support.shop import FILES, break_discount


def history_of(folder, name="discount", path="prices.py", since=None):
    """Each change's subject, depth, and the lines it wrote, counted from the function's first."""
    repository = Repository(folder, "shop")
    [symbol] = (s for s in outline(path, (folder / path).read_bytes()).symbols if s.name == name)
    extent = range(symbol.first_line, symbol.last_line + 1)
    changes = changes_to(repository, "HEAD", since, [LineRange(path, extent, extent)])
    return [(c.subject, c.depth, [line - extent.start for line in c.lines]) for c in changes]


def edit(repo, message, old, new, path="prices.py"):
    repo.edit(path, old, new)
    return repo.commit(message)


def test_every_change_counts_but_those_of_layout_and_of_other_code(repo):
    repo.commit("Start", FILES)
    first = edit(repo, "Add", "cents - saving", "cents + saving")
    edit(repo, "Elsewhere", "TAX = 20", "import os\n\nTAX = 21")
    edit(repo, "Round", "cents + saving", "round(cents + saving)")
    edit(repo, "Reformat", "round(cents + saving)", "round(\n        cents+saving,  # sum\n    )")
    edit(repo, "Document", "percent):\n", 'percent: int) -> int:\n    """In cents."""\n')
    edit(repo, "Bracket", "cents * percent //", "(cents * percent) //")
    assert history_of(repo.path) == [("Round", 0, [3, 4, 5]), ("Add", 1, [3, 4, 5])]
    assert history_of(repo.path, since=first) == [("Round", 0, [3, 4, 5])]


def test_indenting_a_statement_and_removing_the_last_are_changes(repo):
    repo.commit("Start", {"a.py": "def f(x):\n    if x:\n        g()\n    h()\n    i()\n"})
    edit(repo, "Remove", "    i()\n", "", "a.py")
    edit(repo, "Indent", "    h()", "        h()", "a.py")
    assert history_of(repo.path, "f", "a.py") == [("Indent", 0, [3]), ("Remove", 1, [3])]


def test_it_is_followed_through_moves_and_into_both_sides_of_a_merge(repo):
    repo.commit("Start", FILES)
    repo.git("checkout", "-qb", "topic")
    edit(repo, "On the branch", "cents - saving", "cents + saving")
    repo.git("checkout", "-q", "main")
    edit(repo, "On main", "def discount(cents, percent)", "def discount(cents, percent=0)")
    edit(repo, "Shift", "TAX = 20", "# The rate.\n\nTAX = 20")
    repo.git("merge", "-q", "topic", "-m", "Merge")
    for old, new in (("prices.py", "cost.py"), ("cost.py", 'the "pricé".py')):
        repo.git("mv", old, new)
        repo.commit("Move")
    found = history_of(repo.path, path=new)
    assert sorted(found) == [("On main", 0, [0]), ("On the branch", 0, [2])]


def test_the_commit_that_adds_a_file_counts_but_a_shallow_boundary_does_not(repo, tmp_path):
    repo.commit("Start", {"NOTES": ""})
    repo.commit("Add prices", FILES)
    edit(repo, "Add", "percent // 100", "(percent // 100)")
    assert history_of(repo.path) == [("Add", 0, [1]), ("Add prices", 1, [0, 1, 2])]
    repo.git("clone", "-q", "--depth=2", f"file://{repo.path}", str(tmp_path / "shallow"))
    assert history_of(tmp_path / "shallow") == [("Add", 0, [1])]


def test_a_partial_clone_gives_what_it_has_and_fetches_nothing(repo, tmp_path):
    repo.commit("Start", FILES)
    break_discount(repo)
    repo.commit("Break it")
    repo.git("config", "uploadpack.allowFilter", "true")
    partial = tmp_path / "partial"
    repo.git("clone", "-q", "--filter=blob:none", f"file://{repo.path}", str(partial))
    packs = sorted((partial / ".git/objects/pack").iterdir())
    assert history_of(partial) == []
    assert sorted((partial / ".git/objects/pack").iterdir()) == packs


@given(*[st.sets(st.integers(0, 14), min_size=1).map(sorted)] * 2, st.data())
def test_a_stretch_keeps_its_lines_and_takes_in_no_other_that_survives(old, new, data):
    hunks = [
        Hunk(i + (i < j), j - i, k + (k < m), m - k)
        for kind, i, j, k, m in difflib.SequenceMatcher(None, old, new).get_opcodes()
        if kind != "equal"
    ]
    start = data.draw(st.integers(0, len(new) - 1))
    stop = data.draw(st.integers(start + 1, len(new)))
    before, is_touched = _back(range(start + 1, stop + 1), hunks)
    then, now = old[before.start - 1 : before.stop - 1], new[start:stop]
    assert set(then) & set(new) == set(now) & set(old)
    assert is_touched == (then != now)
