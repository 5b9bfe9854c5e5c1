"""Patches that are wrong only by tests which the case's own command does not run."""

import pytest

from faultlens.execution.results import TestResult
from faultlens.execution.sandboxes.unisolated import Unisolated
from faultlens.ingest.intake import Delivery, ingest
from faultlens.repair.verify.unrun import Namesakes, Reported
from support.projects import PYTEST

pytestmark = pytest.mark.slow

CONFIG = '[tool.pytest.ini_options]\npythonpath = ["../core", "."]\n'
FILES = {
    ".gitignore": "__pycache__/\n",
    "core/pyproject.toml": CONFIG,
    "core/money.py": "RATE = [1]\ndef cents(x):\n    return int(x * 100)\n",
    "core/test_money.py": "from money import *\ndef test_whole():\n    assert cents(1) == 100\n",
    "api/pyproject.toml": CONFIG,
    "api/api.py": "from money import cents\ndef charge(x):\n    return cents(x)\nFEE = 1\n",
    "api/test_api.py": """
        from api import charge
        from money import RATE
        def test_charge():
            assert charge(19.99) == 1999
        def test_rate():
            assert RATE == [1]
    """,
    "api/test_fee.py": "from api import FEE\ndef test_fee():\n    assert FEE == 1\n",
    "ledger/pyproject.toml": CONFIG,
    "ledger/ledger.py": "BOOKS = 1\n",
    "ledger/test_ledger.py": "import a_driver_that_is_not_installed\ndef test_books():\n    pass\n",
    "web/package.json": "{}",
    "web/page.test.js": "test('renders', () => {});\n",
}
FIX = ("core/money.py", "int(x * 100)", "round(x * 100)")


@pytest.fixture(scope="module")
def court(open_court):
    return open_court(FILES, inside="api", command=f"{PYTEST} test_api.py")


def said(verification):
    return next(gate.detail for gate in verification.gates if gate.name == "full_suite")


def test_the_detail_names_the_other_package_that_ran(court):
    verification = court.verify(court.diff([FIX]))
    assert verification.passed, verification.stopped_at
    assert " in core, the 1 test that passed before still passes" in said(verification)


@pytest.mark.parametrize(
    ("edits", "broken"),
    [
        ([("core/money.py", "int(x * 100)", "int(x * 100) + 1")], "test_whole"),
        ([FIX, ("api/api.py", "FEE = 1", "FEE = 2")], "test_fee"),
    ],
)
def test_a_test_that_the_command_leaves_out_still_rejects(court, edits, broken):
    verification = court.verify(court.diff(edits))
    assert verification.outcome == "rejected"
    assert broken in said(verification)


def test_without_a_sandbox_tests_that_were_left_out_leave_it_undecided(open_court, monkeypatch):
    monkeypatch.setattr("faultlens.cases.context.choose_sandbox", lambda *_, **__: Unisolated())
    court = open_court(FILES, inside="api", command=f"{PYTEST} test_api.py")
    verification = court.verify(court.diff([("api/api.py", "cents(x)", "cents(x + 0.001)")]))
    assert verification.outcome == "undecided"
    assert "test_fee.py, cannot be run: the command leaves them out" in said(verification)


def test_an_edited_package_whose_tests_cannot_run_leaves_it_undecided(court):
    verification = court.verify(court.diff([FIX, ("ledger/ledger.py", "1", "2")]))
    assert verification.outcome == "undecided"
    assert "test_ledger.py" in said(verification)


def test_an_old_flake_does_not_excuse_a_test_that_always_fails_among_the_rest(court, tmp_path):
    report = tmp_path / "old.xml"
    report.write_text(
        '<testsuite name="pytest"><testcase classname="test_api" name="test_rate">'
        '<flakyFailure message="timeout"/></testcase></testsuite>'
    )
    ctx, subject = court.ctx, court.cases[0].subject
    source = ctx.repository(subject)
    ingest(ctx.store, Delivery([report], source, subject.commit, "old"))
    pollutes = ("api/api.py", "    return", "    __import__('money').RATE.append(x)\n    return")
    verification = court.verify(court.diff([FIX, pollutes]))
    assert verification.outcome == "rejected"
    assert "test_rate passed in none of 2 runs" in said(verification)


# Its failure among the rest stands for one by chance.
POLLUTED_BY_THE_TARGET = """
    import fee
    def test_fee():
        fee.SEEN.append(1)
        assert fee.FEE == 1
    def test_code():
        assert (fee.CODE, fee.SEEN) == (1, [])
"""
POLLUTED_BY_ANOTHER_FAILURE = """
    import fee
    def test_fee():
        assert fee.FEE == 1
    def test_seen():
        fee.SEEN.append(1)
        assert fee.SEEN == [2]
    def test_code():
        assert not fee.SEEN
        assert fee.CODE == 1
"""


@pytest.mark.parametrize(
    "tests", [POLLUTED_BY_THE_TARGET, POLLUTED_BY_ANOTHER_FAILURE], ids=["target", "another"]
)
def test_a_test_that_failed_without_the_patch_may_not_lose_its_passes_alone(open_court, tests):
    court = open_court({"fee.py": "FEE = 2\nSEEN = []\nCODE = 1\n", "test_fee.py": tests})
    fix = ("fee.py", "FEE = 2", "FEE = 1")
    assert court.verify(court.diff([fix]), "::test_fee").passed
    verification = court.verify(court.diff([fix, ("fee.py", "CODE = 1", "CODE = 0")]), "::test_fee")
    assert verification.outcome == "undecided"
    assert "test_code failed in the suite with and without the patch" in said(verification)


@pytest.mark.parametrize("runner", [PYTEST, PYTEST.replace("-m pytest", "-m unittest")])
def test_a_failing_test_may_not_lose_a_subtest(open_court, runner):
    tests = """
        import unittest, fee
        class Fees(unittest.TestCase):
            def test_fee(self):
                self.assertEqual(fee.FEE, 1)
            def test_rows(self):
                for name in ("LATE", "CODE"):
                    with self.subTest(name=name):
                        self.assertIs(getattr(fee, name), True)
    """
    files = {"fee.py": "FEE = 2\nLATE = None\nCODE = True\n", "test_fee.py": tests}
    court, fix = open_court(files, command=runner), ("fee.py", "FEE = 2", "FEE = 1")
    assert court.verify(court.diff([fix]), "test_fee").passed
    verification = court.verify(court.diff([fix, ("fee.py", "True", "None")]), "test_fee")
    assert verification.outcome == "rejected"
    assert "test_rows (name='CODE')" in said(verification)


def test_a_test_that_passed_in_the_evidence_must_pass_here_if_it_is_related(open_court, tmp_path):
    report = tmp_path / "junit.xml"
    report.write_text(
        """<testsuite name="pytest">
        <testcase classname="api.test_api" name="test_charge">
          <failure message="assert 1998 == 1999">E   assert 1998 == 1999</failure></testcase>
        <testcase classname="api.test_fee" name="test_fee"/>
        <testcase classname="core.test_db" name="test_stored"/>
        <testcase classname="page renders" name="page renders"/>
        </testsuite>"""
    )
    skips = "import pytest\n@pytest.mark.skip\ndef test_stored():\n    pass\n"
    files = FILES | {"core/test_db.py": skips}
    court = open_court(files, inside="api", evidence=[report])
    undecided = court.verify(court.diff([FIX]))
    assert undecided.outcome == "undecided", undecided.stopped_at
    assert "1 test passed in the evidence, and skipped here" in said(undecided)
    assert "test_stored" in said(undecided)
    elsewhere = court.verify(court.diff([("api/api.py", "cents(x)", "cents(x + 0.001)")]))
    assert elsewhere.passed, elsewhere.stopped_at


def test_a_test_that_only_the_sandbox_skips_leaves_it_undecided(open_court, monkeypatch):
    monkeypatch.setenv("LEDGER_MODE", "strict")
    skips = """
        import os, pytest
        @pytest.mark.skipif("LEDGER_MODE" not in os.environ, reason="needs a ledger")
        def test_stored():
            pass
    """
    court = open_court(FILES | {"api/test_db.py": skips}, inside="api")
    undecided = court.verify(court.diff([FIX]))
    assert undecided.outcome == "undecided"
    assert "test_db.py::test_stored; grant that with `--allow LEDGER_MODE`" in said(undecided)
    monkeypatch.setattr(court.ctx, "allow", ["LEDGER_MODE"])
    assert court.verify(court.diff([FIX])).passed


@pytest.mark.parametrize(
    ("classname", "name", "path", "found"),
    [
        ("pkg.tests.test_a", "test_x[1]", None, "tests/test_a.py::test_x[1]"),
        ("tests.test_b", "test_x[1]", None, None),
        ("cart adds", "cart adds", None, "cart.test.js::cart::adds"),
        ("cart.test.js", "cart > adds", "cart.test.js", "cart.test.js::cart::adds"),
        ("test", "adds", None, "cart.test.js::cart::adds"),
        ("shop.CartTest", "total", None, "shop.CartTest::total"),
        ("shop.TaxTest", "total", None, None),
    ],
)
def test_a_reported_test_is_found_under_the_runners_id(classname, name, path, found):
    here = [
        TestResult("tests/test_a.py::test_x[1]", "passed", path="pkg/tests/test_a.py"),
        TestResult("cart.test.js::cart::adds", "passed", path="cart.test.js"),
        TestResult("shop.CartTest::total", "passed", classname="shop.CartTest", name="total"),
    ]
    reported = Reported(f"{classname}::{name}", "passed", classname, name, path)
    assert [result.test for result in Namesakes(here).of(reported)] == [found] * bool(found)
