"""A quoted message or option leads to the code that has it, past code with more of its words."""

import pytest

from faultlens import investigation
from faultlens.cases.context import Context
from faultlens.cases.subject import subject_of_checkout
from faultlens.core.home import Home
from faultlens.core.settings import Redaction
from faultlens.localize.triage.issues import open_issue
from faultlens.store.store import Store
from support import blanks
from support.library import searcher
from support.repos import Repo

FILES = {
    "desk/checks.py": """
        class Desk:
            def admit(self, card):
                raise ValueError(f"card {card!r} has run out of loans at this branch")

        def options(parser):
            parser.add_argument("--no-renew")

        def grade():
            return "worn cover"
    """,
    "desk/loans.py": '''
        def card_loans(branch, card):
            """Fails with "card 'x' has run out of loans at this branch", see --no-renew."""
            # A "worn cover" is no reason.
            return branch.loans(card).run_out()

        def renew(loan, no_renew):
            return no_renew or loan.renew("--no-renew-twice")

        def worn_cover(cover):
            return cover.worn
    ''',
}


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    folder = tmp_path_factory.mktemp("desk")
    repo, store = Repo(folder / "project"), Store(Home(folder / "home"), Redaction())
    blanks.add_warehouse(store.home)
    repo.commit("Start", FILES)
    return store, repo


@pytest.fixture(scope="module")
def search(desk):
    return searcher(*desk)


QUOTES = pytest.mark.parametrize(
    ("text", "first"),
    [
        ("Loans fail\nValueError: card 'B7' has run out of loans at this branch", "Desk.admit"),
        ("card 'B7' has run out of loans at this branch", "Desk.admit"),
        ("Card loans\nIt says “run out of loans” at my branch", "Desk.admit"),
        ("It ignores --no-renew", "options"),
        ('Why "worn cover"?', "grade"),
    ],
)


@QUOTES
def test_the_code_with_the_literal_comes_first(search, text, first):
    best = search.find(text, 5)[0]
    assert best.entry.symbol == first and best.reason.startswith("it has the text")


@QUOTES
def test_it_is_the_first_suspect_of_an_issue(desk, text, first):
    store, repo = desk
    with Context(store.home) as ctx:
        subject = subject_of_checkout(
            ctx, repo.path, commit="HEAD", good=None, until="localize", evidence=[]
        )
        case = investigation.localize(ctx, open_issue(ctx, subject, text))
    assert case.ranking.suspects[0].symbol == first


def test_an_apostrophe_quotes_nothing(search):
    hits = search.find("A reader's worn cover's fine\nisn't it", 20)
    assert hits and not any("has the text" in (hit.reason or "") for hit in hits)
