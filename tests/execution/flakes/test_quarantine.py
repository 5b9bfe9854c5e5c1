"""The quarantine leaves out its tests and no others, in each runner's own terms."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from faultlens.execution.flakes.quarantine import exclusion
from support.tools import need

TESTS = """\
import pytest

def test_add(): pass
def test_add_more(): pass

@pytest.mark.parametrize("text", ["a b", "c"])
def test_row(text): pass
"""
GO = """\
package shop

import "testing"

func TestRows(t *testing.T) {
	for _, name := range []string{"a b", "a b c", "p|(q", "p"} {
		t.Run(name, func(t *testing.T) {})
	}
}

func TestAll(t *testing.T) { t.Run("one", func(t *testing.T) {}) }
"""
JEST = """\
test("top", () => {});
describe("cart", () => {
  for (const title of ["a.b", "axb", "x::y", "ends ", "twice", "twice"]) test(title, () => {});
});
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


@pytest.mark.slow("go")
def test_go_runs_all_but_them(tmp_path):
    (tmp_path / "go.mod").write_text("module shop\n")
    (tmp_path / "shop_test.go").write_text(GO)
    # A test fails with its subtest, and so is quarantined with it.
    tests = [f"shop::Test{name}" for name in ("Rows", "Rows/a_b", "Rows/p|(q", "All/one", "All")]
    others = ["TestRows/a_b_c", "TestRows/p"]
    text, [problem] = exclusion("go", tests, [*tests, *(f"shop::{name}" for name in others)])
    assert problem.startswith("shop::TestRows still runs")
    output = subprocess.check_output(["go", "test", "-v", "-skip", text], cwd=tmp_path, text=True)
    assert re.findall(r"=== RUN +(.+)", output) == ["TestRows", *others]


@pytest.mark.slow("node")
def test_jest_runs_all_but_them(tmp_path):
    (tmp_path / "package.json").write_text("{}")
    (tmp_path / "a.test.js").write_text(JEST)
    tests = [f"{title}::{title}" for title in (" top", "cart a.b", "cart x::y", "cart ends ")]
    tests.append("a.test.js::cart::twice")
    known = [*tests, "a.test.js::cart::a.b", "a.test.js::cart::twice #2"]
    text, [problem] = exclusion("jest", tests, known)
    assert problem.startswith(f"{tests[-1]} still runs")
    command = [need("node/node_modules/.bin/jest"), "--json", "-t", text]
    [file] = json.loads(subprocess.check_output(command, cwd=tmp_path))["testResults"]
    ran = [test["title"] for test in file["assertionResults"] if test["status"] == "passed"]
    assert ran == ["axb", "twice", "twice"]


@pytest.mark.slow("java", "mvn", "bin/jvm-caches-filled")
def test_maven_runs_all_but_them_and_no_more(tmp_path):
    shop = shutil.copytree(Path(__file__).parents[1] / "runners/jvm/project", tmp_path / "shop")
    (shop / "core/src/test/java/shop/SlowIT.java").write_text(
        "package shop; class SlowIT { @org.junit.jupiter.api.Test void waits() {} }"
    )
    tests = ["shop.PriceTest::discounts(int, int)[1]", "shop.PriceTest$Free::costsNothing"]
    tests.append("shop.TillTest::totals[0]")
    (file := tmp_path / "quarantine.txt").write_text(exclusion("maven", tests, tests)[0])
    command = ["mvn", "--offline", "test", f"-Dsurefire.excludesFile={file}"]
    subprocess.run(command, cwd=shop, check=True)
    reports = "".join(report.read_text() for report in shop.rglob("TEST-*.xml"))
    ran = set(re.findall(r'<testcase name="(\w+)', reports))
    assert "labels" in ran
    assert not ran & {"discounts", "costsNothing", "totals", "waits"}


def test_jests_pattern_takes_a_title_as_text():
    tests = ["cart.test.js::cart::is free (100%)", "label is plural::label is plural"]
    text, problems = exclusion("jest", tests, tests)
    titles = ["cart is free (100%)", "label is plural", "cart is free 100%", "label is plural too"]
    assert ([title for title in titles if re.search(text, title)], problems) == (titles[2:], [])


@pytest.mark.parametrize(
    ("runner", "tests", "text"),
    [
        ("go", ["shop/cart::TestTotal/a.b", "shop::TestTax"], r"^TestTax$|^TestTotal$/^a\x2eb$"),
        (
            "maven",
            ["shop.CartTest::total(int)[2]", "TaxTest::std"],
            "shop.CartTest#total+total[*]\nTaxTest#std+std[*]",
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
