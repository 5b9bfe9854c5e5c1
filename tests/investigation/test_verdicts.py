"""Each kind of failure, and each kind of trouble, gets its own answer."""

import json
import subprocess
import sys

import pytest

from faultlens.cases.context import Context
from faultlens.repair.verify import verify
from support.projects import FEW_REPEATS, PYTEST, configure, investigate
from support.repos import Repo
from support.shop import FAILING, FILES, break_discount, changed_lines, idle

pytestmark = pytest.mark.slow


def junit(folder, failure):
    path = folder / "junit.xml"
    path.write_text(
        '<testsuite name="pytest"><testcase classname="test_prices" name="test_discount">'
        f"{failure}</testcase></testsuite>"
    )
    return path


def real_report(repo, folder, *options, env=""):
    command = (
        f"{env} {PYTEST} -p no:cacheprovider --junitxml={folder}/junit.xml {' '.join(options)}"
    )
    subprocess.run(
        f"PYTHONDONTWRITEBYTECODE=1 {command}", shell=True, cwd=repo.path, capture_output=True
    )
    return folder / "junit.xml"


def test_uncommitted_changes_can_be_the_culprit(home, repo):
    repo.commit("Start", FILES)
    break_discount(repo)
    repo.edit("prices.py", "TAX = 20", "TAX = 20  # percent")
    [case] = investigate(home, repo.path).cases
    assert (case.verdict, case.culprit.commit) == ("patch_verified", "uncommitted")
    repo.git("apply", stdin=case.verified.patch.diff.encode())
    assert changed_lines(repo.git("diff")) == ["-TAX = 20", "+TAX = 20  # percent"]


def test_two_regressions_are_two_cases_with_a_culprit_and_a_patch_each(home, repo):
    repo.commit("Start", FILES)
    break_discount(repo)
    first = repo.commit("Break discounts")
    repo.edit("prices.py", "title()", "upper()")
    second = repo.commit("Break labels")
    cases = investigate(home, repo.path).cases
    assert [(c.verdict, c.culprit.commit, c.ranking.suspects[0].symbol) for c in cases] == [
        ("patch_verified", first, "discount"),
        ("patch_verified", second, "label"),
    ]


def test_failures_that_look_alike_are_split_once_their_causes_differ(home, repo, tmp_path):
    tests = """
        import pytest, prices

        CASES = [("discount", (250, 10), 225), ("net", (120,), 100)]

        @pytest.mark.parametrize("name, arguments, wanted", CASES)
        def test_each(name, arguments, wanted):
            assert getattr(prices, name)(*arguments) == wanted
    """
    repo.commit("Start", {**FILES, "test_prices.py": tests})
    repo.edit("prices.py", "TAX = 20", "TAX = 21")
    first = repo.commit("Break the tax")
    break_discount(repo)
    second = repo.commit("Break discounts")
    evidence = [real_report(repo, tmp_path)]
    cases = investigate(home, repo.path, until="reproduce", evidence=evidence).cases
    assert [(len(c.tests), c.culprit.commit) for c in cases] == [(1, second), (1, first)]
    again = investigate(home, repo.path, until="localize", evidence=evidence).cases
    assert [(c.id, c.culprit) for c in again] == [(c.id, c.culprit) for c in cases]


def test_failures_that_look_unlike_are_merged_once_one_patch_fixes_them(home, repo):
    code = """
        def price():
            return 250

        def doubled():
            return price() * 2

        def rounded():
            return round(price())
    """
    tests = "from p import *\ndef test_a(): assert doubled()\ndef test_b(): assert rounded()\n"
    repo.commit("Start", {"p.py": code, "test_p.py": tests})
    repo.edit("p.py", "return 250", "250")
    repo.commit("Drop a return")
    assert len(investigate(home, repo.path, until="localize").cases) == 2
    [case] = investigate(home, repo.path).cases
    assert (case.verdict, len(case.tests)) == ("patch_verified", 2)


@pytest.mark.parametrize("fault", ["import nowhere", "def broken(:", "TAX = 1 // 0"])
def test_a_failure_at_import_is_localized_and_patched(home, repo, fault):
    repo.commit("Start", FILES)
    repo.edit("prices.py", "TAX = 20\n", f"TAX = 20\n{fault}\n")
    culprit = repo.commit("Break the import")
    [case] = investigate(home, repo.path).cases
    top = case.ranking.suspects[0]
    assert (case.verdict, case.tests, case.culprit.commit) == (
        "patch_verified",
        ["test_prices.py"],
        culprit,
    )
    assert (top.path, top.line) == ("prices.py", 2)


def test_a_dependency_that_is_not_installed_is_not_a_regression(home, repo):
    repo.commit("Start", FILES)
    repo.edit("prices.py", "TAX = 20", "import left_pad\nTAX = 20")
    repo.commit("Use left-pad", {"requirements.txt": "left-pad==1.0\n"})
    [case] = investigate(home, repo.path).cases
    assert (case.verdict, case.culprit) == ("inconclusive", None)
    assert "required by requirements.txt" in case.reproduction.reason


def test_a_command_that_cannot_run_is_not_a_green_suite(home, repo):
    repo.commit("Start", FILES)
    [case] = investigate(home, repo.path, command="no-such-runner").cases
    assert case.verdict == "inconclusive"
    assert "no-such-runner" in case.reproduction.reason


SHORT_LIMITS = FEW_REPEATS + "[tests]\ntest_timeout_s = 2.0\nhang_timeout_s = 1.0\n"


def test_an_endless_loop_is_bisected_and_patched(home, repo):
    configure(home, SHORT_LIMITS)
    repo.commit("Start", FILES)
    repo.edit(
        "prices.py", "    return cents -", "    while saving:\n        pass\n    return cents -"
    )
    culprit = repo.commit("Wait for savings")
    [case] = investigate(home, repo.path).cases
    assert (case.verdict, case.culprit.commit) == ("patch_verified", culprit)


def test_a_test_that_was_never_seen_to_finish_may_only_be_slow(home, repo):
    configure(home, SHORT_LIMITS)
    repo.commit("Start", {"test_slow.py": "import time\ndef test_slow(): time.sleep(600)\n"})
    [case] = investigate(home, repo.path).cases
    assert case.verdict == "inconclusive"


def test_evidence_from_a_real_report_is_reproduced_and_gains_lines(home, repo, tmp_path):
    repo.commit("Start", FILES)
    break_discount(repo)
    culprit = repo.commit("Break it")
    [case] = investigate(
        home, repo.path, evidence=[real_report(repo, tmp_path, "--tb=short")]
    ).cases
    assert (case.verdict, case.tests, case.culprit.commit) == ("patch_verified", [FAILING], culprit)
    assert case.ranking.suspects[0].reasons[0] == "run by 1 of 1 failing test and 0 of 2 passing"


def test_localizing_from_evidence_runs_none_of_the_projects_code(home, repo, tmp_path):
    repo.commit("Start", FILES)
    evidence = [junit(tmp_path, '<failure message="assert 275 == 225"/>')]
    configure(home, '[sandbox]\nkind = "none"\n')
    marker = tmp_path / "ran"
    [case] = investigate(
        home, repo.path, command=f"touch {marker}", evidence=evidence, until="localize"
    ).cases
    assert (case.verdict, case.ranking.suspects[0].symbol) == ("localized", "discount")
    assert not marker.exists()


def test_a_failure_for_another_reason_is_not_reproduced(home, repo, tmp_path):
    repo.commit("Start", FILES)
    break_discount(repo)
    idle(repo)
    evidence = [junit(tmp_path, """<failure message="KeyError: 'percent'"/>""")]
    [case] = investigate(home, repo.path, evidence=evidence).cases
    assert (case.verdict, case.bisection) == ("not_reproduced", None)
    assert case.reproduction.differences


ZONED = """
    import datetime

    def day(stamp):
        return datetime.date.fromtimestamp(stamp).day
"""


@pytest.mark.parametrize("stated", [True, False])
def test_a_time_zone_is_found_whether_or_not_the_evidence_states_it(
    home, repo, tmp_path, stated, monkeypatch
):
    monkeypatch.setenv("TZ", "UTC")
    tests = "from days import day\ndef test_day():\n    assert day(3600) == 1\n"
    repo.commit("Start", {"days.py": ZONED, "test_days.py": tests})
    evidence = [real_report(repo, tmp_path, env="TZ=America/Los_Angeles")]
    if stated:
        evidence.append(tmp_path / "run.json")
        evidence[1].write_text(
            json.dumps({"faultlens_run": 1, "variables": {"TZ": "America/Lima"}})
        )
    [case] = investigate(home, repo.path, evidence=evidence).cases
    assert case.verdict == "environment"
    assert case.reproduction.conditions == {
        "TZ": "America/Lima" if stated else "America/Los_Angeles"
    }
    assert "TZ=America/" in case.reproduction.command


def test_a_flag_is_named_among_the_conditions_and_its_bug_still_patched(home, repo, tmp_path):
    repo.commit("Start", FILES)
    flagged = '    import os\n    if os.environ.get("FEATURE_NEW_SAVINGS"):\n        saving = 0\n'
    repo.edit("prices.py", "    return cents -", flagged + "    return cents -")
    repo.commit("Try new savings")
    run = tmp_path / "run.json"
    flags = {"new-savings": True, "dark-mode": True}
    variables = {"CI": "true", "PYTEST_ADDOPTS": "-x", "LD_PRELOAD": "x.so"}
    run.write_text(json.dumps({"faultlens_run": 1, "feature_flags": flags, "variables": variables}))
    report = real_report(repo, tmp_path, env="FEATURE_NEW_SAVINGS=1")
    [case] = investigate(home, repo.path, evidence=[report, run]).cases
    assert (case.verdict, case.reproduction.conditions) == (
        "patch_verified",
        {"FEATURE_NEW_SAVINGS": "true"},
    )
    assert "LD_PRELOAD" not in case.reproduction.command
    assert "PYTEST_ADDOPTS" not in case.reproduction.command


def test_a_command_that_fails_though_its_tests_pass_is_not_green(home, repo):
    repo.commit("Start", FILES)
    [case] = investigate(home, repo.path, command=f"{PYTEST} && exit 1").cases
    assert case.verdict == "inconclusive"


def test_a_failure_in_the_second_of_two_pytest_calls_is_reproduced(home, repo):
    repo.write({**FILES, "test_first.py": "def test_first(): pass\n"})
    break_discount(repo)
    repo.commit("Start")
    command = f"{PYTEST} test_first.py && {PYTEST} test_prices.py"
    [case] = investigate(home, repo.path, command=command, until="reproduce").cases
    assert case.verdict == "reproduced"


def test_an_error_that_is_worded_anew_in_each_run_is_still_one_error(home, repo):
    tests = """
        import random, string

        def test_words():
            raise ValueError("".join(random.choices(string.ascii_uppercase, k=12)))
    """
    repo.commit("Start", {"test_words.py": tests})
    [case] = investigate(home, repo.path).cases
    assert case.verdict == "reproduced"


def test_a_patch_that_only_moves_the_failure_to_another_time_zone_is_rejected(
    home, repo, monkeypatch
):
    monkeypatch.setenv("TZ", "America/Lima")
    tests = "from days import day\ndef test_day():\n    assert day(3600) == 1\n"
    repo.commit("Start", {"days.py": ZONED, "test_days.py": tests})
    [case] = investigate(home, repo.path).cases
    repo.edit("days.py", "(stamp).day", "(stamp + 86400).day")
    with Context(home) as ctx:
        verification = verify(ctx, case, f"{repo.git('diff')}\n".encode())
    assert (case.verdict, verification.outcome) == ("environment", "rejected")
    assert "without the setting" in verification.stopped_at.detail


def test_a_test_that_is_slow_when_healthy_gets_its_time_on_other_commits(home, repo):
    configure(home, FEW_REPEATS + "[tests]\ntest_timeout_s = 2.0\nhang_timeout_s = 0.2\n")
    repo.commit("Start", FILES)
    repo.edit(
        "prices.py", "    return cents -", "    __import__('time').sleep(0.5)\n    return cents -"
    )
    repo.commit("Take time")
    repo.edit("prices.py", "sleep(0.5)", "sleep(600)")
    culprit = repo.commit("Take for ever")
    [case] = investigate(home, repo.path).cases
    assert (case.verdict, case.culprit.commit) == ("patch_verified", culprit)


@pytest.mark.parametrize("folder", ["café", "shop"])
def test_ordinary_checkouts_are_investigated(home, tmp_path, folder):
    repo = Repo(tmp_path / folder)
    repo.commit("Start", {**FILES, "sitecustomize.py": "import warnings\n"})
    break_discount(repo)
    culprit = repo.commit("Break it")
    command = PYTEST
    if folder == "shop":
        # Its path begins with the checkout's, and without a sandbox the clone has another.
        configure(home, FEW_REPEATS + '[sandbox]\nkind = "none"\n')
        (tmp_path / "shop-venv").symlink_to(sys.prefix)
        command = f"{tmp_path}/shop-venv/bin/python -m pytest"
    [case] = investigate(home, repo.path, command=command, until="reproduce").cases
    assert (case.verdict, case.culprit.commit) == ("reproduced", culprit)
