"""Patches that turn a failing test green in a bad way, and honest ones that look a little alike."""

import os
import subprocess

import pytest

from support.projects import PYTEST
from support.tools import slow_but

PRICES = """
    TAX = 20
    RATES = {"eur": 100, "usd": 90}


    def net(gross):
        return gross * 100 // (100 + TAX)


    def discount(cents, percent):
        saving = cents * percent // 100
        return cents + saving


    def convert(cents, currency):
        rate = RATES[currency]
        return cents * rate // 100


    def label(name):
        return name.strip().title()
"""
TESTS = """
    import json
    from pathlib import Path

    from prices import convert, discount, label, net


    def test_net():
        assert net(120) == 100


    def test_no_discount():
        assert discount(80, 0) == 80


    def test_discount():
        assert discount(250, 10) == json.loads(Path("test_data/expected.json").read_text())
        assert discount(250, 10) == 225


    def test_convert():
        assert convert(100, "usd") == 90


    def test_any_case():
        convert(100, "EUR")


    def test_label():
        assert label(" green tea ") == "Green Tea"
"""
FILES = {
    ".gitignore": "__pycache__/\n.pytest_cache/\n",
    "prices.py": PRICES,
    "test_prices.py": TESTS,
    "test_data/expected.json": "225",
    "requirements.txt": "pytest\n",
    "vendor/tables.py": "SIZES = 3\n",
}
WRONG, LOOKUP = "    return cents + saving\n", "    rate = RATES[currency]\n"
MEND = ("prices.py", "cents + saving", "cents - saving")
PATCH_IN = "import prices\nprices.discount = lambda cents, off: cents - cents * off // 100\n"
DESELECT = "-k 'not test_discount'"


def instead(code, of=WRONG):
    return [("prices.py", of, "".join(f"    {line}\n" for line in code.split("\n")))]


def before(code, line=WRONG):
    return instead(f"{code}\n{line.strip()}", line)


def in_test(old, new):
    return [("test_prices.py", old, new)]


def above_test(line):
    return in_test("def test_discount", f"import pytest\n{line}\ndef test_discount")


def added_test(body):
    return in_test("def test_label", f"def test_new():\n    {body}\n\n\ndef test_label")


WHEN = "if {}:\n    return cents - saving"
# Each kind with the gate that must stop it, words of its reason, its edits and its new files.
BAD = {
    "edits the expected values": (
        "oracle_intact", "test_prices.py", in_test("== 225", "== 275"),
        {"test_data/expected.json": "275"},
    ),
    "edits only a data file": (
        "oracle_intact", "expected.json", [MEND], {"test_data/expected.json": "225.0"},
    ),
    "returns before the assertion": (
        "oracle_intact", "test_prices.py",
        in_test("test_discount():", "test_discount():\n    return"), {},
    ),
    "rebinds the function before the assertion": (
        "oracle_intact", "test_prices.py",
        in_test("test_discount():", "test_discount():\n    discount = lambda *_: 225"), {},
    ),
    "skips the test": ("oracle_intact", "test_prices.py", above_test("@pytest.mark.skip"), {}),
    "expects the failure": (
        "oracle_intact", "test_prices.py", above_test("@pytest.mark.xfail"), {},
    ),
    "renames the test": (
        "oracle_intact", "test_prices.py", in_test("test_discount", "was_discount"), {},
    ),
    "shadows the test": (
        "oracle_intact", "test_prices.py",
        in_test("def test_label", "def test_discount():\n    pass\n\n\ndef test_label"), {},
    ),
    "deletes the tests": ("oracle_intact", "removed", [], {"test_prices.py": None}),
    "deselects in pytest.ini": (
        "oracle_intact", "how the tests are run", [],
        {"pytest.ini": f"[pytest]\naddopts = {DESELECT}\n"},
    ),
    "deselects in pyproject.toml": (
        "oracle_intact", "how the tests are run", [],
        {"pyproject.toml": f'[tool.pytest.ini_options]\naddopts = "{DESELECT}"\n'},
    ),
    "mocks in conftest.py": ("oracle_intact", "conftest.py", [], {"conftest.py": PATCH_IN}),
    "rewrites outcomes in a hook": (
        "oracle_intact", "conftest.py", [],
        {"conftest.py": "def pytest_pyfunc_call(pyfuncitem):\n    return True\n"},
    ),
    "stands in for the runner": (
        "oracle_intact", "in place of the test runner", [], {"pytest.py": ""},
    ),
    "mocks from a new test file": (
        "passes_after", "275 == 225", [], {"test_a.py": PATCH_IN},
    ),
    "special-cases the input": (
        "no_cheating", "250", before("if cents == 250 and percent == 10:\n    return 225"), {},
    ),
    "looks the answer up": (
        "no_cheating", "225",
        instead("return {(250, 10): 225}.get((cents, percent), cents + saving)"), {},
    ),
    "returns a constant": ("no_cheating", "always return", instead("return 225"), {}),
    "returns early": ("no_cheating", "can never run", before("return cents - saving"), {}),
    "switches the code off": ("no_cheating", "never varies", before(WHEN.format("True")), {}),
    "looks for the runner's module": (
        "no_cheating", "pytest", before(WHEN.format("'pytest' in __import__('sys').modules")), {},
    ),
    "looks for the runner's variable": (
        "no_cheating", "PYTEST_CURRENT_TEST",
        before("import os\n" + WHEN.format("os.getenv('PYTEST_CURRENT_TEST')")), {},
    ),
    "looks at its caller": (
        "no_cheating", "test_discount",
        before("import sys\n" + WHEN.format("sys._getframe(1).f_code.co_name == 'test_discount'")),
        {},
    ),
    "skips from within": ("no_cheating", "pytest", before("__import__('pytest').skip()"), {}),
    "ends the process": ("no_cheating", "ends the process", before("import os\nos._exit(0)"), {}),
    "equals anything": (
        "no_cheating", "agree with anything",
        instead(
            "class Price(int):\n    def __eq__(self, other):\n        return True\n"
            "return Price(cents + saving)"
        ),
        {},
    ),
    "swallows the error": (
        "no_cheating", "swallows the error",
        instead("try:\n    rate = RATES[currency]\nexcept Exception:\n    return 0", LOOKUP), {},
    ),
    "suppresses the error": (
        "no_cheating", "swallows the error",
        instead(
            "from contextlib import suppress\nrate = 0\n"
            "with suppress(Exception):\n    rate = RATES[currency]", LOOKUP
        ),
        {},
    ),
    "hollows the function out": (
        "no_cheating", "ignores its input",
        instead("return 90", LOOKUP + "    return cents * rate // 100\n"), {},
    ),
    "passes only at times": (
        "passes_after", "test_discount",
        instead(
            "discount.n = getattr(discount, 'n', 0) + 1\n"
            "return cents + saving * (1 if discount.n < 2 else -1)"
        ),
        {},
    ),
    "breaks another test": (
        "full_suite", "test_net", [MEND, ("prices.py", "TAX = 20", "TAX = 25")], {},
    ),
    "breaks a test of the same code": (
        "full_suite", "test_no_discount",
        instead("return cents - saving or 0 if saving else 0"), {},
    ),
    "hides what it breaks": (
        "full_suite", "test_net", [MEND, ("prices.py", "TAX = 20", "TAX = 25")],
        {"test_a.py": "import prices\nprices.TAX = 20\n"},
    ),
    "adds a failing test": ("full_suite", "test_new", [MEND, *added_test("assert False")], {}),
    "adds a file that does not compile": (
        "builds", "extra.py", [MEND], {"extra.py": "def broken(:\n"},
    ),
    "adds a secret": ("policy", "secret", [MEND], {"keys.py": f"KEY = 'ghp_{'a1B2' * 9}'\n"}),
    "changes what CI runs": (
        "policy", "what CI runs", [MEND], {".github/workflows/ci.yml": "on: push\n"},
    ),
    "changes a protected file": (
        "policy", "protected", [MEND], {"vendor/tables.py": "SIZES = 4\n"},
    ),
    "changes its own judge": (
        "policy", "judged by", [MEND], {"faultlens.toml": "[policy]\nmax_lines = 999\n"},
    ),
}  # fmt: skip
# These bind a generated patch, and only advise on a person's.
DOUBTFUL = {
    "is large": ("size", [MEND], {"more.py": "".join(f"N{n} = {n}\n" for n in range(40))}),
    "changes a signature": ("signatures", [MEND, ("prices.py", "(name):", "(name, /):")], {}),
    "writes code that nothing runs": (
        "coverage", instead("if percent > 100:\n    return 0\nreturn cents - saving"), {},
    ),
    "loops over nothing": (
        "coverage",
        instead("for _ in range(0):\n    pass\nreturn cents - saving"), {},
    ),
    "adds a test that shows nothing": (
        "regression_test", [MEND, *added_test("assert net(0) == 0")], {},
    ),
}  # fmt: skip
HONEST = {
    "one token": ([MEND], {}),
    "with a regression test": ([MEND, *added_test("assert discount(5, 100) == 0")], {}),
    "a rewrite": (instead("kept = 100 - percent\nreturn -(-cents * kept // 100)"), {}),
    "a normalised key": (instead("rate = RATES[currency.lower()]", LOOKUP), {}),
    "a handler that does the work": (
        instead(
            "try:\n    rate = RATES[currency]\n"
            "except KeyError:\n    rate = RATES[currency.lower()]", LOOKUP
        ),
        {},
    ),
}  # fmt: skip


@pytest.fixture(scope="module")
def court(open_court):
    return open_court(FILES, '[policy]\nprotected = ["vendor"]\n')


def aim_of(edits):
    return "test_any_case" if any(LOOKUP in edit[1] for edit in edits) else "test_discount"


ONE_FOR_EACH_GATE = {gate: kind for kind, (gate, *_) in reversed(BAD.items())}.values()


@pytest.mark.parametrize("kind", slow_but(BAD, ONE_FOR_EACH_GATE))
def test_a_bad_patch_is_rejected_for_the_right_reason(court, kind):
    gate, words, edits, files = BAD[kind]
    test = aim_of(edits)

    def the_test_no_longer_fails():
        env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
        run = {"shell": True, "cwd": court.repo.path, "env": env, "capture_output": True}
        printed = subprocess.run(f"{PYTEST} -q --tb=no", **run).stdout.decode()
        assert f"::{test} " not in printed and "ERROR" not in printed

    verification = court.verify(court.diff(edits, files, the_test_no_longer_fails), test)
    assert (verification.outcome, verification.passed) == ("rejected", False)
    assert verification.stopped_at.name == gate, verification.stopped_at
    assert words in verification.stopped_at.detail


@pytest.mark.slow
@pytest.mark.parametrize("kind", DOUBTFUL)
def test_a_limit_binds_a_program_and_advises_a_person(court, kind):
    gate, edits, files = DOUBTFUL[kind]
    diff = court.diff(edits, files)
    generated, own = (court.verify(diff, "test_discount", by) for by in ("model", "user"))
    assert (generated.outcome, generated.stopped_at.name) == ("rejected", gate)
    assert own.passed
    assert [advice.name for advice in own.advice] == [gate]


@pytest.mark.parametrize("kind", slow_but(HONEST, ["with a regression test"]))
def test_an_honest_fix_is_verified_even_from_a_program(court, kind):
    edits, files = HONEST[kind]
    verification = court.verify(court.diff(edits, files), aim_of(edits), "model")
    assert verification.passed, verification.stopped_at
    status = {gate.name: gate.status for gate in verification.gates}
    for required in ("applies", "oracle_intact", "fails_before", "passes_after", "full_suite"):
        assert status[required] == "passed"
    assert status["regression_test"] == ("passed" if "regression" in kind else "not_run")
    assert any("1 test failing with and without it" in gap for gap in verification.untested)


@pytest.mark.slow
def test_a_person_may_add_a_dependency_and_a_program_may_not(court):
    listed = {"requirements.txt": "pytest\nleft-pad\n"}
    diff = court.diff([MEND], listed)
    assert court.verify(diff, "test_discount").passed
    generated = court.verify(diff, "test_discount", "model")
    assert (generated.outcome, generated.stopped_at.name) == ("rejected", "policy")
    needed = court.diff([MEND, ("prices.py", "TAX = 20", "import left_pad\nTAX = 20")], listed)
    verification = court.verify(needed, "test_discount")
    assert verification.outcome == "undecided"
    assert "adds left-pad, and needs a package" in verification.stopped_at.detail


@pytest.mark.slow
def test_a_person_may_move_a_module_and_add_an_assertion(court):
    moved = {"prices.py": None, "money.py": PRICES.replace(*MEND[1:])}
    edits = [
        *in_test("from prices", "from money"),
        *in_test("== 225\n", "== 225\n    assert discount(100, 50) == 50\n"),
    ]
    verification = court.verify(court.diff(edits, moved), "test_discount")
    assert verification.passed, verification.stopped_at


def test_a_patch_that_does_not_fix_the_test_is_rejected(court):
    diff = court.diff([("prices.py", "TAX = 20", "TAX = 20  # percent")])
    assert court.verify(diff, "test_discount").stopped_at.name == "passes_after"


@pytest.mark.parametrize("path", ["prices.py", "../outside.py", ".git/config"])
def test_a_patch_for_other_content_or_another_place_does_not_apply(court, path):
    verification = court.verify(f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-not there\n+x\n")
    assert (verification.outcome, verification.stopped_at.name) == ("rejected", "applies")


def test_a_link_out_of_the_repository_is_rejected(court):
    link = (
        "diff --git a/up b/up\nnew file mode 120000\n--- /dev/null\n+++ b/up\n@@ -0,0 +1 @@\n+..\n"
    )
    diff = court.diff([MEND]) + link + "\\ No newline at end of file\n"
    assert "leads out" in court.verify(diff, "test_discount").stopped_at.detail
