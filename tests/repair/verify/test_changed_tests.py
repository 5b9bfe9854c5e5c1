"""What `--tests-may-change` allows, and what it does not."""

import pytest

from faultlens.repair.verify import verify

FILES = {
    "shop.py": "def fee(total):\n    return 7\n",
    "test_shop.py": """
        from shop import fee
        def test_five(): assert fee(1) == 5
        def test_some(): assert fee(1) > 0
    """,
    "pytest.ini": "[pytest]\n",
}
UPDATE = ("test_shop.py", "five(): assert fee(1) == 5", "seven(): assert fee(1) == 7")
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def court(open_court):
    return open_court(FILES)


def judged(court, *edits):
    diff = court.diff(edits).encode()
    return verify(court.ctx, court.cases[0], diff, tests_may_change=True)


def test_an_expectation_and_its_name_may_change_only_when_asked_for(court):
    assert "--tests-may-change" in court.verify(court.diff([UPDATE])).stopped_at.detail
    verification = judged(court, UPDATE)
    assert verification.passed
    assert [(change.line, change.after[-4:]) for change in verification.test_changes] == [
        (2, "== 7")
    ]


@pytest.mark.parametrize(
    ("edits", "gate"),
    [
        ([("test_shop.py", "def test_five(): assert fee(1) == 5\n", "")], "passes_after"),
        ([("test_shop.py", "five():", "five(): import pytest; pytest.skip();")], "passes_after"),
        ([("test_shop.py", "five():", "five(): return;")], "oracle_intact"),
        ([("test_shop.py", "== 5\ndef test_some(): assert fee(1) > 0", "== 7")], "full_suite"),
        ([UPDATE, ("pytest.ini", "]\n", "]\naddopts = -k seven\n")], "oracle_intact"),
    ],
)
def test_no_test_may_be_lost(court, edits, gate):
    verification = judged(court, *edits)
    assert (verification.outcome, verification.stopped_at.name) == ("rejected", gate)


def test_a_test_with_no_check_left_is_not_verified(court):
    verification = judged(court, ("test_shop.py", "assert fee(1) == 5", "fee(1)"))
    assert verification.outcome == "undecided"
    assert "no check left" in verification.stopped_at.detail
