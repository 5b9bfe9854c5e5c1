from hypothesis import given
from hypothesis import strategies as st

from faultlens.reproduce.boundary import Chain


def search(marks, may_have_fixed=lambda *_: ()):
    chain = Chain(len(marks), lambda at, _: marks[at], lambda: True)
    chain.search(may_have_fixed, 60)
    return chain


@given(st.integers(1, 500), st.integers(1, 500))
def test_the_boundary_is_found_in_logarithmic_steps(bad, good):
    chain = search(["bad"] * bad + ["good"] * good)
    assert (chain.bad, chain.good) == (bad - 1, bad)
    assert len(chain.marks) <= 2 * bad.bit_length() + 2


@given(st.integers(1, 30), st.integers(1, 30), st.sets(st.integers(1, 59), max_size=10))
def test_with_skips_only_untestable_commits_are_left_in_doubt(bad, good, skipped):
    marks = ["skipped" if n in skipped else "bad" if n < bad else "good" for n in range(bad + good)]
    chain = search(marks)
    if chain.good is not None:
        assert (marks[chain.bad], marks[chain.good]) == ("bad", "good")
        assert set(marks[chain.bad + 1 : chain.good]) <= {"skipped"}


def test_a_good_commit_between_the_bad_and_the_untestable_past_is_found():
    chain = search(["bad"] * 9 + ["good"] * 2 + ["skipped"] * 500)
    assert (chain.bad, chain.good) == (8, 9)


def test_good_commits_are_found_though_it_also_fails_before_what_it_tests_was_written():
    marks = ["bad"] * 5 + ["good"] * 2 + ["bad", "skipped", "skipped"]
    chain = Chain(len(marks), lambda at, _: marks[at], lambda: True, [2, 3, 4, 6, 7, 9])
    chain.search(lambda *_: (), 60)
    assert (chain.bad, chain.good) == (4, 5)


def test_a_fixed_break_gives_way_to_the_later_one():
    marks = ["bad"] * 3 + ["good"] + ["bad"] * 6 + ["good"]
    assert search(marks).bad == 9
    assert search(marks, lambda _, bad: [3] if bad > 3 else []).bad == 2


def test_a_boundary_is_not_known_to_be_the_newest_while_checks_are_left():
    marks = ["bad"] * 30 + ["good"]
    for most, is_known in ((5, False), (30, True)):
        chain = Chain(len(marks), lambda at, _: marks[at], lambda: True)
        assert chain.search(lambda _, bad: range(1, bad), most) == is_known


def steps_to(culprit, length, relevant):
    """With a good commit known at the far end."""
    chain = Chain(
        length + 1, lambda at, _: "bad" if at <= culprit else "good", lambda: True, relevant
    )
    chain.mark(length)
    chain.search(lambda *_: (), 60)
    assert (chain.bad, chain.good) == (culprit, culprit + 1)
    return len(chain.marks) - 2


@given(st.lists(st.integers(0, 999), min_size=1, max_size=20, unique=True))
def test_only_the_relevant_commits_are_searched(relevant):
    assert steps_to(relevant[0], 1000, sorted(relevant)) <= len(relevant).bit_length() + 2


@given(st.integers(0, 999), st.lists(st.integers(0, 999), max_size=20, unique=True))
def test_a_culprit_that_seemed_irrelevant_is_found_in_a_few_more_steps(culprit, relevant):
    assert steps_to(culprit, 1000, sorted(relevant)) <= (1000).bit_length() + 7
