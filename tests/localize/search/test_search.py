"""The channels, their fusion and the command."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultlens.ingest import intake
from faultlens.localize.index.entries import Hit, IndexEntry
from faultlens.localize.search.fusion import fused
from faultlens.store.registry import Registry
from support.library import FILES, found, searcher, started


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    store, repo = started(folder, FILES)
    repo.git("switch", "-qc", "topic")
    repo.edit("lending/calendar.py", "< 5", "< 6")
    repo.commit("Open on Saturdays")
    repo.git("switch", "-q", "main")
    repo.git(
        "merge",
        "-q",
        "--no-ff",
        "topic",
        "-m",
        "Merge pull request #8 from a/topic\n\nLonger hours",
    )
    test = {"name": "test_free", "outcome": "passed", "coverage": {"lending/fees.py": [10, 12]}}
    (folder / "run.json").write_text(json.dumps({"faultlens_run": 1, "tests": [test]}))
    intake.ingest(store, intake.Delivery([folder / "run.json"], Registry(store.home).at(repo.path)))
    repo.commit("Add a twin", {"new/twin.py": "def renew_loan(): ...\n"})
    return searcher(store, repo)


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("what does a late reader owe", "overdue_fee"),
        ("parsing of http header", "Shelf.parseHTTPHeaders"),
        ("Shelf.take", "Shelf.take"),
        ("E4021", "Shelf.take"),
        ("--waive-fees", "overdue_fee"),
        ("reserve a copy", "reserveCopy"),
        ("lending/shelves.py:6", "Shelf.take"),
        ("lending/calendar.py", "working_days"),
        ("Error: x\n    at price (/srv/web/prices.js:2:3)", "price"),
    ],
)
def test_the_first_result(search, text, first):
    assert found(search, text)[0] == ("symbol", first)


def test_history_is_found_and_leads_to_todays_code(search):
    assert {
        ("commit", "Open on Saturdays"),
        ("hunk", "working_days"),
        ("symbol", "working_days"),
    } <= set(found(search, "saturday"))
    assert found(search, "hours")[0] == ("pull_request", "Longer hours")


def test_a_callee_is_found_with_no_word_in_common(search):
    [hit] = [hit for hit in search.find("owes", 20) if hit.entry.symbol == "working_days"]
    assert hit.reason == "`overdue_fee` matches, and calls its name"


def test_edges(search):
    def edges(text, *kinds):
        return set(search.edges(search.find(text, 1, kinds)[0]))

    assert edges("overdue_fee") >= {
        ("may_call", "lending/calendar.py::working_days"),
        ("may_be_called_by", "tests/test_fees.py::test_weekends_are_free"),
        ("covered_by", "test_free"),
        ("configured_in", "deploy/app.yaml"),
    }
    assert ("pull_request", "8") not in edges("overdue_fee")
    assert ("pull_request", "8") in edges("working_days")
    assert ("wrote", "lending/calendar.py::working_days") in edges("saturday", "commit")
    assert ("read_by", "lending/fees.py::overdue_fee") in edges("app.yaml", "file")


@given(st.lists(st.sampled_from([*'"*:()[]^~\\-+/.`\n ', "AND", "fee", "links:"]) | st.text()))
def test_any_text_is_only_text(search, parts):
    scores = [hit.score for hit in search.find("".join(parts), 5)]
    assert scores == sorted(scores, reverse=True)
    assert all(0 < score <= 1 for score in scores)


def test_query_syntax_has_no_effect(search):
    assert found(search, "body:shelf -isbn") == found(search, "body shelf isbn")
    assert not found(search, "*")


def test_of_two_alike_the_one_changed_lately_is_first(store, repo):
    repo.commit("One", {"a/x.py": "def renew(): ...\n"})
    repo.commit("Two", {"b/x.py": "def renew(): ...\n"})
    hits = searcher(store, repo).find("renew", 20, ["symbol"])
    assert [hit.entry.path for hit in hits] == ["b/x.py", "a/x.py"]


def test_fusion_prefers_close_agreement_and_splits_ties():
    a, b, c = (IndexEntry("symbol", name, name, "") for name in "abc")
    for second, order in ((8, [b, a, c]), (1, [a, c, b])):
        channels = {"one": [Hit(a, 9), Hit(b, second)], "two": [Hit(c, 9), Hit(b, second)]}
        assert [hit.entry for hit in fused(channels, {"one": 1, "two": 1})] == order
    first, second = fused({"one": [Hit(a, 2), Hit(b, 2)]}, {"one": 1})
    assert first.score == second.score < 1


@pytest.mark.slow
def test_the_command_needs_no_set_up_and_sees_uncommitted_work(cli, home, repo):
    repo.commit("Start", FILES)
    repo.write({"lending/loans.py": "def renew_loan(): ...\n"})
    done = cli("search", "renew a loan", "--repo", repo.path, "--json")
    first = {"kind": "symbol", "path": "lending/loans.py", "symbol": "renew_loan", "score": 1}
    assert first.items() <= done.json[0].items()
    assert ".[semantic]" in done.stderr
    assert cli("search", "renew", "--commit", "HEAD", "--json", cwd=repo.path).json == []
    assert repo.git("status", "--short") == "?? lending/loans.py"
    cli("rebuild")
    assert not home.index.exists()
    assert not (home.cache / "content.sqlite").exists()
