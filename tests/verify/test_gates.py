"""Patches from anyone, on a case that was only localized."""

import pytest

from faultlens.home import Home
from faultlens.verify import verify
from faultlens.workbench import Workbench
from support.projects import investigate
from support.repos import Repo
from support.shop import FILES, break_discount

MEND = ("prices.py", "cents + saving", "cents - saving")
ADD = (
    "test_prices.py",
    "def test_label",
    "def test_free():\n    assert discount(5, 100) == 0\n\n\ndef test_label",
)
SKIP_LABEL = ("prices.py", "    return name.", "    __import__('pytest').skip()\n    return name.")
PATCH_IN = "import prices\nprices.discount = lambda *_: 225\n"


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    """Takes edits and new files. Returns the outcome, and the gate that stopped the patch."""
    folder = tmp_path_factory.mktemp("gates")
    home, repo = Home(folder / "home"), Repo(folder / "project")
    repo.write({**FILES, "test_data/expected.json": "225"})
    break_discount(repo)
    repo.commit("Start")
    [case] = investigate(home, repo.path, until="localize").cases

    def run(edits, files=None, diff=None):
        for edit in edits:
            repo.edit(*edit)
        repo.write(files or {})
        repo.git("add", "-A")
        diff = diff or repo.git("diff", "--cached") + "\n"
        repo.git("reset", "-q", "--hard")
        verification = verify(workbench, case, diff.encode())
        statuses = [gate.status for gate in verification.gates]
        assert verification.passed == (set(statuses) == {"passed"})
        stopped = next((gate.name for gate in verification.gates if gate.status != "passed"), None)
        return verification.outcome, stopped

    with Workbench(home) as workbench:
        yield run


@pytest.mark.parametrize(
    ("edits", "files"),
    [([MEND], {}), ([MEND, ADD], {}), ([MEND], {"test_more.py": "def test_more(): pass\n"})],
)
def test_a_fix_is_verified_with_or_without_new_tests(judge, edits, files):
    assert judge(edits, files) == ("verified", None)


@pytest.mark.parametrize(
    ("gate", "edits", "files"),
    [
        ("oracle_intact", [("test_prices.py", "== 225", "== 275")], {}),
        ("oracle_intact", [MEND], {"test_prices.py": None}),
        ("oracle_intact", [], {"conftest.py": PATCH_IN}),
        ("oracle_intact", [MEND], {"test_data/expected.json": "275"}),
        ("oracle_intact", [], {"pytest.ini": "[pytest]\naddopts = -k 'not discount'\n"}),
        ("passes_after", [("prices.py", "TAX = 20", "TAX = 20  # percent")], {}),
        ("passes_after", [("prices.py", "return cents +", "__import__('os')._exit(0) #")], {}),
        ("passes_after", [("prices.py", "return cents +", "__import__('pytest').xfail() #")], {}),
        ("passes_after", [], {"test_a.py": PATCH_IN}),
        ("full_suite", [MEND, ("prices.py", "TAX = 20", "TAX = 25")], {}),
        ("full_suite", [MEND, SKIP_LABEL], {}),
        ("full_suite", [MEND], {"test_more.py": "def test_more(): assert False\n"}),
        (
            "full_suite",
            [MEND, ("prices.py", "TAX = 20", "TAX = 25")],
            {"test_a.py": "import prices\nprices.TAX = 20\n"},
        ),
    ],
)
def test_a_bad_patch_is_rejected_by_the_right_gate(judge, gate, edits, files):
    assert judge(edits, files) == ("rejected", gate)


@pytest.mark.parametrize("path", ["prices.py", "../outside.py", ".git/config"])
def test_a_patch_for_other_content_or_another_place_does_not_apply(judge, path):
    diff = f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-not there\n+x\n"
    assert judge([], diff=diff) == ("rejected", "applies")
