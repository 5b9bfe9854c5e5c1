"""Values and divergences of real test runs."""

import sys

import pytest

from faultlens.cases.report.as_json import case_json
from support.projects import EXPLAINED, configure, investigate

pytestmark = pytest.mark.slow

SHIPPING = """\
class Order:
    def __init__(self, grams):
        self.grams, self.api_key = grams, "correct horse " + "battery"

    @property
    def label(self):
        raise SystemExit("a property ran")


def boxes(grams):
    return -(-grams // 2500)


def quote(order, rates):
    count, raw = boxes(order.grams), order.api_key.encode()
    return rates[count]
"""
TESTS = """\
import pytest
from shipping import Order, quote


@pytest.mark.parametrize("grams", [42500, 42000])
def test_quote(grams):
    assert quote(Order(grams), {17: 90}) == 90
"""


def explained(home, repo, until="reproduce", **options):
    configure(home, EXPLAINED + "[patch]\ntemplates = false\n")
    [case] = investigate(home, repo.path, until=until, **options).cases
    return case_json(case, home.reports)


def test_a_regression_is_explained_in_the_lines_of_the_tested_commit(home, repo):
    repo.commit("Start", {"shipping.py": SHIPPING, "test_shipping.py": TESTS})
    repo.edit("shipping.py", "-(-grams // 2500)", "grams // 2500")
    culprit = repo.commit("Simplify")
    repo.edit("shipping.py", "class Order", '"""Shipping."""\n\nclass Order')
    repo.commit("Say what it is")
    case = explained(home, repo)

    found = case["divergence"]
    assert found["summary"] == f"`boxes(42000)` returned `16`, and `17` before {culprit[:10]}."
    assert [found[key] for key in ("path", "line", "symbol", "against")] == [
        "shipping.py", 13, "boxes", "commit"
    ]  # fmt: skip
    assert [link["line"] for link in found["chain"]] == [13, 17, 18, 7]
    assert (case["suspects"][0]["symbol"], case["suspects"][0]["line"]) == ("boxes", 13)
    inner, outer = case["values"]
    assert (inner["symbol"], inner["line"], inner["variables"]["count"]) == ("quote", 18, "16")
    assert inner["variables"]["order"].startswith("Order(grams=42000, api_key='[REDACTED:")
    assert outer["variables"] == {"grams": "42000"}
    stored = (file.read_bytes() for file in home.root.rglob("*") if file.is_file())
    assert not any(b"horse battery" in content for content in stored)


def test_of_two_changes_that_reach_the_failure_the_revert_shows_which_matters(home, repo):
    code = "def grams():\n    return 42000\n\n\n\n\ndef boxes(n):\n    return -(-n // 2500)\n"
    tests = "from shipping import *\n\ndef test_boxes():\n    assert boxes(grams()) == 17\n"
    repo.commit("Start", {"shipping.py": code, "test_shipping.py": tests})
    repo.edit("shipping.py", "42000", "42100")
    repo.edit("shipping.py", "-(-n // 2500)", "n // 2500")
    repo.commit("Add the packaging, and simplify")
    found = explained(home, repo, until="verify")["divergence"]
    assert found["summary"] == "`boxes(42100)` returned `16`, and `17` with the revert."


def test_with_no_good_commit_the_nearest_passing_test_is_compared(home, repo):
    code = "def fee(kg):\n    fee = 5\n    if kg > 30:\n        fee = -fee\n    return fee\n"
    tests = """\
import unittest
from fees import fee

class Fees(unittest.TestCase):
    def test_light(self):
        self.assertEqual(fee(2), 5)

    def test_heavy(self):
        for kg in (31, 40):
            with self.subTest(kg=kg):
                self.assertEqual(fee(kg), 5)
"""
    repo.commit("Start", {"fees.py": code, "test_fees.py": tests})
    case = explained(home, repo, command=f"{sys.executable} -m unittest")
    found = case["divergence"]
    assert (found["against"], found["other"]) == ("test", "test_fees.Fees.test_light")
    assert (found["name"], found["failing"], found["passing"]) == ("kg > 30", "true", "false")
    assert case["values"][0]["variables"] == {"self": "Fees()", "kg": "31"}


def test_an_order_dependence_names_the_shared_state(home, repo):
    code = "PREFS = {}\n\ndef unit():\n    return PREFS.get('unit', 'kg')\n"
    tests = """\
import units

def test_pounds():
    units.PREFS["unit"] = "lb"

def test_default():
    assert units.unit() == "kg"
"""
    repo.commit("Start", {"units.py": code, "test_units.py": tests})
    found = explained(home, repo)["divergence"]
    assert found["summary"] == (
        "In `unit`, `PREFS` is `{'unit': 'lb'}`, and was `{}` "
        "without test_units.py::test_pounds before it."
    )


def test_a_fixtures_value_is_placed_at_the_test_that_takes_it(home, repo):
    files = {
        "conftest.py": "pytest_plugins = ['parcels']\n",
        "parcels.py": "import pytest\n@pytest.fixture\ndef grams():\n    return 2\n",
        "test_parcels.py": "def test_weight(grams):\n    assert grams == 2\n",
    }
    repo.commit("Start", files)
    repo.edit("parcels.py", "2", "3")
    repo.commit("Weigh more")
    chain = explained(home, repo)["divergence"]["chain"]
    [given] = (link for link in chain if link["kind"] == "argument")
    assert (given["path"], given["line"]) == ("test_parcels.py", 1)
