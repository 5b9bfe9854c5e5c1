"""Histories in which a careless bisection would blame the wrong commit."""

import pytest

from faultlens.core.errors import FaultlensError
from support.projects import FEW_REPEATS, PYTEST, configure, investigate
from support.repos import Repo
from support.shop import FAILING, FILES, TESTS, break_discount, idle

pytestmark = pytest.mark.slow


def only_case(home, repo, **options):
    [case] = investigate(home, repo.path, until="reproduce", **options).cases
    assert case.verdict == "reproduced"
    return case


def test_there_is_no_culprit_when_its_parent_cannot_be_tested(home, repo):
    repo.commit("Start", FILES)
    repo.edit("prices.py", "TAX = 20", "TAX = = 20")
    first = repo.commit("A typo")
    repo.edit("prices.py", "= =", "=")
    break_discount(repo)
    second = repo.commit("Fix the typo")
    [case] = investigate(home, repo.path).cases
    assert case.culprit is None
    assert case.bisection.candidates == [second, first]
    assert case.verdict == "patch_verified"


def test_the_commit_that_adds_a_check_is_not_blamed_for_what_it_finds(home, repo):
    repo.commit("Start", {**FILES, "test_prices.py": "from prices import *\n"})
    break_discount(repo)
    culprit = repo.commit("Break it")
    idle(repo)
    repo.commit("Test discounts", {"test_prices.py": TESTS})
    assert only_case(home, repo).culprit.commit == culprit


def test_a_stricter_test_is_not_blamed_where_old_commits_cannot_load_todays_helpers(home, repo):
    repo.commit("Start", {**FILES, "test_prices.py": TESTS.replace("== 225", "> 0")})
    break_discount(repo)
    culprit = repo.commit("Break it")
    repo.commit("Add stock", {"stock.py": "LEFT = 3\n", "conftest.py": "import stock\n"})
    repo.commit("Expect the exact price", {"test_prices.py": TESTS})
    assert only_case(home, repo).culprit.commit == culprit


def test_a_break_that_another_file_made_up_for_is_not_blamed_among_many_commits(home, repo):
    fee = "from rate import RATE\ndef fee(cents):\n    return cents * RATE // {}\n"
    test = "from fee import fee\ndef test_fee():\n    assert fee(100) == 10\n"
    good = repo.commit(
        "Start", {"fee.py": fee.format(100), "rate.py": "RATE = 10\n", "test_fee.py": test}
    )
    repo.commit("Break it", {"fee.py": fee.format(200)})
    for number in range(20):
        if number == 6:
            repo.commit("Make up for it", {"rate.py": "RATE = 20\n"})
            again = repo.commit("Break it again", {"rate.py": "RATE = 10\n"})
        repo.commit(
            "Add a function", {"fee.py": f"{fee.format(200)}\ndef other():\n    return {number}\n"}
        )
    assert only_case(home, repo, good=good).culprit.commit == again


def test_a_test_that_never_passed_has_no_culprit(home, repo):
    repo.write({**FILES, "test_prices.py": ""})
    break_discount(repo)
    repo.commit("Start")
    repo.commit("Test discounts", {"test_prices.py": TESTS})
    case = only_case(home, repo)
    assert case.culprit is None
    assert "never have passed" in case.bisection.reason
    assert case.ranking.confidence is None


def test_a_wrong_change_to_the_test_is_blamed_but_never_reverted(home, repo):
    repo.commit("Start", FILES)
    repo.edit("test_prices.py", "== 225", "== 226")
    culprit = repo.commit("Expect more")
    [case] = investigate(home, repo.path).cases
    assert (case.verdict, case.culprit.commit, case.attempts) == ("reproduced", culprit, [])


def test_the_boundary_of_a_shallow_clone_is_never_blamed(home, repo, tmp_path):
    repo.commit("Start", FILES)
    break_discount(repo)
    repo.commit("Break it")
    idle(repo, 2)
    repo.git("clone", "-q", "--depth=2", f"file://{repo.path}", str(tmp_path / "shallow"))
    case = only_case(home, Repo(tmp_path / "shallow"))
    assert case.culprit is None
    assert "git fetch --unshallow" in case.bisection.reason


def test_the_last_green_run_in_the_store_bounds_the_search(home, repo):
    repo.commit("Start", FILES)
    green = idle(repo, 3)
    assert investigate(home, repo.path).cases == []
    break_discount(repo)
    culprit = repo.commit("Break it")
    idle(repo, 2)
    case = only_case(home, repo)
    assert (case.bisection.steps[0].commit, case.culprit.commit) == (green, culprit)


def test_a_good_commit_must_come_before_the_tested_one(home, repo):
    first = repo.commit("Start", FILES)
    with pytest.raises(FaultlensError, match="does not come before"):
        investigate(home, repo.path, commit=first, good=idle(repo))


def install(repo, version, code):
    """The package `rates`, where the tests' Python finds it."""
    folder, about = "node_modules/site-packages", f"Name: rates\nVersion: {version}\n"
    files = {"rates.py": code, "rates.dist-info/METADATA": about}
    files["rates.dist-info/RECORD"] = "rates.py,,\n"
    repo.write({f"{folder}/{name}": text for name, text in files.items()})
    return f"PYTHONPATH={folder} {PYTEST}"


@pytest.mark.parametrize("bumped", ["rates", "unused"])
def test_a_commit_is_not_blamed_for_a_later_upgrade_of_a_package_that_it_loads(home, repo, bumped):
    pins = "rates==1.0\nunused==1.0\n"
    repo.commit("Start", {**FILES, ".gitignore": "node_modules\n", "requirements.txt": pins})
    repo.edit("prices.py", "TAX = 20", "from rates import TAX")
    first = repo.commit("Take the tax from a library")
    repo.edit("requirements.txt", f"{bumped}==1.0", f"{bumped}==2.0")
    bump = repo.commit("Upgrade")
    command = install(repo, "2.0" if bumped == "rates" else "1.0", "TAX = 21\n")
    case = only_case(home, repo, command=command)
    if bumped == "rates":
        assert (case.culprit, case.ranking.confidence) == (None, None)
        assert [lead.commit for lead in case.suspect_commits[:2]] == [bump, first]
    else:
        assert case.culprit.commit == first


@pytest.mark.slow("cc")
def test_a_commit_is_not_blamed_for_a_date_that_has_passed_since(home, repo):
    tests = "from offers import is_open\ndef test_open():\n    assert is_open('2025-06-30')\n"
    repo.commit("Start", {"offers.py": "def is_open(until):\n    return 1\n", "test_it.py": tests})
    code = (
        "from datetime import date\ndef stamp():\n    return date.today()\n"
        "def is_open(until):\n    return str(date.today()) < until\n"
    )
    lead = repo.commit("Let offers expire", {"offers.py": code})
    [case] = investigate(home, repo.path, until="reproduce").cases
    assert (case.verdict, case.culprit) == ("environment", None)
    assert case.reproduction.conditions == {"clock": "from 2025-06-30 on"}
    assert [commit.commit for commit in case.suspect_commits] == [lead]
    assert [(read.path, read.line) for read in case.dates.reads] == [("offers.py", 5)]
    assert (case.ranking.suspects[0].symbol, case.ranking.suspects[0].line) == ("is_open", 5)
    assert "faultlens at 2025-06-29T" in case.dates.command


def test_one_failure_of_a_command_is_not_paired_with_the_culprit_of_another(home, repo):
    script = 'for n in a b; do grep -q good $n || { echo "FAILED: case $n"; s=1; }; done; exit $s\n'
    repo.commit("Start", {"tests/all.sh": script, "a": "good\n", "b": "good\n"})
    first = repo.commit("Break a", {"a": "bad\n"})
    second = repo.commit("Break b", {"b": "bad\n"})
    cases = investigate(home, repo.path, command="sh tests/all.sh", until="reproduce").cases
    assert {case.tests[0]: case.culprit.commit for case in cases} == {
        "sh tests/all.sh[case a]": first,
        "sh tests/all.sh[case b]": second,
    }


def test_a_second_culprit_is_found_where_undoing_the_first_is_not_enough(home, repo):
    repo.commit("Start", FILES)
    repo.edit("prices.py", "cents - saving", "cents - saving + 1")
    first = repo.commit("Add a cent")
    idle(repo)
    repo.edit("prices.py", "percent // 100", "percent // 200")
    second = repo.commit("Halve the saving")
    idle(repo)
    [case] = investigate(home, repo.path).cases
    assert [c.commit for c in (case.culprit, *case.other_culprits)] == [first, second]
    repo.git("apply", stdin=case.verified.patch.diff.encode())
    assert not repo.git("diff", f"{first}^", "--", "prices.py")


def test_a_new_test_does_not_hide_that_older_ones_passed_on_the_parent(home, repo):
    repo.commit("Start", FILES)
    idle(repo)
    repo.edit(
        "prices.py", "    saving =", "    percent = None if percent else percent\n    saving ="
    )
    new = "from prices import discount\ndef test_none():\n    assert discount(250, None) == 250\n"
    culprit = repo.commit("Take None for no discount", {"test_a_new_one.py": new})
    [case] = investigate(home, repo.path, until="reproduce").cases
    assert (case.tests, case.culprit.commit) == (["test_a_new_one.py::test_none", FAILING], culprit)
    assert "test_none came with the culprit" in case.bisection.notes[-1]


def test_a_document_that_was_deleted_twice_is_blamed_on_the_second_time(home, repo):
    test = "import os\ndef test_it(): assert os.path.exists('usage.md')\n"
    repo.commit("Start", {"test_it.py": test, "usage.md": "a"})
    for subject in ("Drop it", "Drop it again"):
        repo.commit("Have it", {"usage.md": subject})
        (repo.path / "usage.md").unlink()
        culprit = repo.commit(subject)
        repo.commit("Other work", {"other.py": f"# {subject}"})
        repo.commit("More work", {"more.py": f"# {subject}"})
    [case] = investigate(home, repo.path, good="HEAD~8", until="reproduce").cases
    assert case.culprit.commit == culprit


def test_a_test_whose_ids_change_from_run_to_run_is_bisected_and_patched(home, repo):
    tests = (
        "import uuid, pytest\nfrom keys import short\n"
        "@pytest.mark.parametrize('key', [str(uuid.uuid4()), 'abc'])\n"
        "def test_short(key):\n    assert len(short(key)) in (3, 8)\n"
    )
    repo.commit("Start", {"keys.py": "def short(key):\n    return key[:8]\n", "test_it.py": tests})
    repo.edit("keys.py", "8", "7")
    culprit = repo.commit("Tidy")
    [case] = investigate(home, repo.path).cases
    assert (case.verdict, case.culprit.commit) == ("patch_verified", culprit)
    assert case.reproduction.command.endswith("test_it.py::test_short")


def test_code_that_passed_here_before_is_not_blamed_for_an_upgrade(home, repo, tmp_path):
    (site := tmp_path / "site").mkdir()
    (site / "vendor.py").write_text("def percent(n): return n // 100\n")
    configure(home, f'{FEW_REPEATS}[sandbox]\nallow = ["{site}"]\n')
    repo.commit("Start", FILES)
    repo.edit(
        "prices.py", "cents * percent // 100", '__import__("vendor").percent(cents * percent)'
    )
    repo.commit("Use the library")
    command = f"PYTHONPATH={site} {PYTEST}"
    assert investigate(home, repo.path, command=command).cases == []
    (site / "vendor.py").write_text("def percent(n): return n // 1000\n")
    case = only_case(home, repo, command=command)
    assert (case.culprit, case.ranking.confidence) == (None, None)
    assert "passed in an earlier run here" in case.bisection.reason
    assert case.bisection.ledger[0].status == "supported"


@pytest.mark.slow
def test_a_namesake_that_passed_in_another_package_says_nothing(home, repo):
    files = {f"{name}/{path}": text for name in "ab" for path, text in FILES.items()}
    repo.commit("Start", files | {f"{name}/pytest.ini": "[pytest]\n" for name in "ab"})
    repo.edit("b/prices.py", "cents - saving", "cents + saving")
    culprit = repo.commit("Break it")
    assert investigate(home, repo.path / "a").cases == []
    [case] = investigate(home, repo.path / "b", until="reproduce").cases
    assert case.culprit.commit == culprit


@pytest.mark.slow
def test_a_test_that_needs_the_suite_does_not_put_the_cause_outside(home, repo):
    tests = "import rates\ndef test_a(): rates.load()\ndef test_b(): assert rates.R.get('x') == 4\n"
    repo.commit("Start", {"rates.py": "R = {}\ndef load(): R['x'] = 4\n", "test_rates.py": tests})
    assert investigate(home, repo.path).cases == []
    repo.edit("rates.py", "'x'", "'y'")
    repo.commit("Break it")
    found = only_case(home, repo).bisection
    assert ("only within the whole suite" in found.reason, found.ledger[0].status) == (True, "open")
