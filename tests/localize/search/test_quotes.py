"""A quoted message or option leads to the code that has it, past code with more of its words."""

import pytest

from faultlens.cases.context import Context
from faultlens.cases.subject import subject_of_checkout
from faultlens.localize.triage.issues import open_issue
from support.library import searcher, started
from support.localizing import localize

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
    # A quote that never closes, before many escapes, must not make the search backtrack.
    "desk/covers.py": "def worn_cover_pattern():\n    return 1  # it's " + "\\s" * 80 + "\n",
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
    return started(tmp_path_factory.mktemp("desk"), FILES)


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
        case = localize(ctx, open_issue(ctx, subject, text))
    assert case.ranking.suspects[0].symbol == first


def test_an_apostrophe_quotes_nothing(search):
    hits = search.find("A reader's worn cover's fine\nisn't it", 20)
    assert hits and not any("has the text" in (hit.reason or "") for hit in hits)
