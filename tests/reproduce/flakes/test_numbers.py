"""Which numbers of a failure here can stand for those of the evidence."""

import pytest

from faultlens.execution.flakes.provocation import Trial
from faultlens.reproduce.flakes.numbers import Numbers


def differs(reported, tried):
    numbers = Numbers(reported)
    return [numbers.differ_in(message, trial) for trial, message in tried][-1]


@pytest.mark.parametrize(
    ("reported", "here", "differ"),
    [
        ("assert 3 == 0", "assert 3 == 0", False),
        ("assert -1 == 0", "assert 1 == 0", True),
        ("assert 250000 == 0", "assert 125000 == 0", True),
        ("assert 1.5 == 0", "assert 5.1 == 0", True),
        ("assert [1, 2, 3, 4...] == []", "assert [1, 2, 3, 45, 6] == []", False),
        ("no /tmp/pytest-12/a0 in user7", "no /tmp/pytest-0/a1 in user8", False),
        ("left at 1790000000 by 3f9a1c20", "left at 1798000000 by b7e45d18", False),
        ("INV-20270101 of 2027-01-01T09:30:01.25", "INV-20270102 of 2027-01-02T14:05:59.5", False),
        ("3 since datetime.date(2026, 12, 31)", "3 since datetime.date(2027, 1, 2)", False),
        ("3 since 2026-12-31", "4 since 2026-12-31", True),
    ],
)
def test_numbers_are_compared_but_not_ids_and_times(reported, here, differ):
    assert differs(reported, [(Trial(), here)]) == differ


@pytest.mark.parametrize(
    ("reported", "by_seed", "differ"),
    [
        pytest.param(3, [1, 2], True, id="two exit codes"),
        pytest.param(4, [1, 2, 3, 2, 1, 3], True, id="a few codes, again and again"),
        pytest.param(17, [11, 25, 14], False, id="a quantity"),
        pytest.param(999, [101, 108, 104], True, id="far from the quantity"),
        pytest.param(179_000_000, [179_800_001, 179_800_002, 179_800_004], False, id="a time"),
    ],
)
def test_other_numbers_count_only_where_those_of_ci_could_be_the_next(reported, by_seed, differ):
    tried = [(Trial.of(random=seed), f"assert {it} == 0") for seed, it in enumerate(by_seed)]
    assert differs(f"assert {reported} == 0", tried) == differ


@pytest.mark.parametrize(
    ("reported", "differ"),
    [("79 lost, 921 arrived", False), ("1000 lost, 0 arrived", True), ("79 lost, arrived", True)],
)
def test_each_number_is_held_to_its_range(reported, differ):
    tried = [(Trial.of(random=it), f"{it} lost, {1000 - it} arrived") for it in (75, 82, 77)]
    assert differs(reported, tried) == differ


def test_a_status_is_no_quantity():
    tried = [(Trial.of(random=it), f"assert {it} == 200") for it in (429, 502, 503)]
    assert differs("assert 500 == 200", tried)


@pytest.mark.parametrize(
    ("last", "differ"),
    [(Trial.of(urandom=1), False), (Trial.of(cross="second"), True), (Trial(before=["a"]), True)],
)
def test_what_varies_under_one_kind_of_provocation_says_nothing_of_another(last, differ):
    seeds = [(Trial.of(random=it), f"assert {it} == 0") for it in (11, 25, 14)]
    assert differs("assert 17 == 0", [*seeds, (last, "assert 12 == 0")]) == differ


def test_three_polluters_do_not_show_that_a_number_varies():
    tried = [(Trial(before=[f"test_{it}"]), f"assert {it} == 0") for it in (1, 2, 3)]
    assert differs("assert 4 == 0", tried)


@pytest.mark.parametrize(("other", "differ"), [("a", False), ("b", True)])
def test_a_trial_that_once_gave_the_numbers_of_ci_may_give_others(other, differ):
    tried = [(Trial(before=["a"]), "assert 2 == 0"), (Trial(before=[other]), "assert 1 == 0")]
    assert differs("assert 2 == 0", tried) == differ


@pytest.mark.parametrize(
    ("word", "reported", "here", "differ"),
    [
        ("delay", 111, 100, False),
        ("delay", 99, 100, True),
        ("delay", 404, 409, True),
        ("stall", 111, 100, True),
    ],
)
def test_the_evidence_may_have_lost_fewer_updates_than_a_delay_does(word, reported, here, differ):
    tried = [(Trial({word: "0.05"}), f"assert {here} == 200")]
    assert differs(f"assert {reported} == 200", tried) == differ
