"""Which numbers of a failure here can stand for those of the evidence."""

import pytest

from faultlens.reproduce.flakes.numbers import Numbers


@pytest.mark.parametrize(
    ("reported", "here", "differ"),
    [
        ("assert 3 == 0", ["assert 3 == 0"], False),
        ("assert 3 == 0", ["assert 1 == 0", "assert 1 == 0"], True),
        ("assert 3 == 0", ["assert 1 == 0", "assert 2 == 0"], False),
        ("assert 500 == 200", ["assert 429 == 200", "assert 503 == 200"], True),
        ("assert 0.51 < 0.5", ["assert 0.75 < 0.5"], True),
        ("assert [1, 2, 3, 4...] == []", ["assert [1, 2, 3, 45, 6] == []"], False),
        ("no /tmp/pytest-12/a0 in user7", ["no /tmp/pytest-0/a1 in user8"], False),
    ],
)
def test_numbers_count_unless_they_vary(reported, here, differ):
    numbers = Numbers(reported)
    assert [numbers.differ_in(message) for message in here][-1] == differ


def test_two_causes_do_not_show_that_a_number_varies():
    numbers = Numbers("assert 3 == 0")
    numbers.differ_in("assert 1 == 0")
    numbers.for_another_cause()
    assert numbers.differ_in("assert 2 == 0")


@pytest.mark.parametrize(
    ("reported", "here", "differ"), [(111, 100, False), (99, 100, True), (404, 409, True)]
)
def test_the_evidence_may_have_lost_fewer_updates_than_a_delay_does(reported, here, differ):
    numbers = Numbers(f"assert {reported} == 200")
    numbers.may_be_partial = True
    assert numbers.differ_in(f"assert {here} == 200") == differ
