"""The quarantine leaves out its tests and no others, in each runner's own terms."""

import re
import subprocess
import sys

import pytest

from faultlens.execution.flakes.quarantine import exclusion

TESTS = """\
import pytest

def test_add(): pass
def test_add_more(): pass

@pytest.mark.parametrize("text", ["a b", "c"])
def test_row(text): pass
"""


def test_pytest_runs_all_but_them(tmp_path):
    (tmp_path / "test_it.py").write_text(TESTS)
    names = ("add", "add_more", "row[a b]", "row[c]")
    add, more, row, other = known = [f"test_it.py::test_{name}" for name in names]
    text, problems = exclusion("pytest", [add, row], known)
    assert problems == [f"{add} still runs, since pytest would leave out {more} too"]
    (tmp_path / "quarantine.txt").write_text(f"{text}\n")
    command = [sys.executable, "-m", "pytest", "--collect-only", "-q", "@quarantine.txt"]
    listed = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    assert listed[:4] == [add, more, other, ""]


def test_jests_pattern_takes_a_title_as_text():
    tests = ["cart.test.js::cart::is free (100%)", "label is plural::label is plural"]
    text, problems = exclusion("jest", tests, tests)
    titles = ["cart is free (100%)", "label is plural", "cart is free 100%", "label is plural too"]
    assert ([title for title in titles if re.search(text, title)], problems) == (titles[2:], [])


@pytest.mark.parametrize(
    ("runner", "tests", "text"),
    [
        ("go", ["shop/cart::TestTotal/a.b", "shop::TestTax"], r"^TestTotal$/^a\x2eb$|^TestTax$"),
        (
            "maven",
            ["shop.CartTest::total(int)[2]", "TaxTest::std"],
            "!shop.CartTest#total,!TaxTest#std",
        ),
        *((runner, [], "") for runner in ("pytest", "jest", "go", "maven")),
    ],
)
def test_the_text_is_the_runners(runner, tests, text):
    assert exclusion(runner, tests, tests) == (text, [])


@pytest.mark.parametrize(
    ("runner", "test", "namesake"),
    [
        ("go", "shop::TestTax", "shop/cart::TestTax"),
        ("jest", "a.test.js::adds", "b.test.js::Adds"),
        ("maven", "shop.CartTest::total[1]", "shop.CartTest::total[2]"),
        ("pytest", "shop::TestTax", "shop::TestTotal"),
    ],
)
def test_a_name_that_is_not_its_alone_is_left_out(runner, test, namesake):
    text, [problem] = exclusion(runner, [test], [test, namesake])
    assert (text, problem.startswith(f"{test} still runs")) == ("", True)
