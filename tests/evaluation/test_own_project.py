"""The suites that search the user's repository, and the comparison with `git bisect`."""

from contextlib import contextmanager

import pytest

from faultlens.cases.context import Context
from faultlens.cases.subject import subject_of_checkout
from faultlens.core.errors import CannotRunError
from faultlens.core.git.repository import Repository
from faultlens.evaluation.bisecting import git_bisect
from faultlens.evaluation.bugs import NoBugError
from faultlens.evaluation.suites.mutants import Mutants
from faultlens.evaluation.suites.own_fixes import OwnFixes
from support.projects import PYTEST, configure
from support.shop import FILES, PRICES, TESTS, break_discount, idle
from support.tools import need

pytestmark = pytest.mark.slow

NO_TEST_OF_DISCOUNTS = TESTS.replace("def test_discount", "def check_discount")


@contextmanager
def opened(home, repo, command=PYTEST):
    with Context(home, checkout=repo.path, command=command) as ctx:
        terms = {"commit": "HEAD", "good": None, "until": "localize", "evidence": ()}
        yield ctx, subject_of_checkout(ctx, repo.path, **terms)


def outcome(suite, listing):
    try:
        return suite.bug(listing)
    except NoBugError as error:
        return str(error)


def test_mutants_are_measured_by_the_real_command(cli, repo):
    repo.commit("Start", FILES)
    options = ("--repo", repo.path, "--test-command", PYTEST, "--limit", 2, "--json")
    bugs = cli("eval", "mutants", *options).json["bugs"]
    assert sorted(bug["faulty"] for bug in bugs) == [["prices.py::discount"], ["prices.py::net"]]
    assert [bug["ranks"]["function"] for bug in bugs] == [1, 1]
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_a_mutant_is_on_a_line_that_runs_and_counts_only_if_a_test_fails(home, repo):
    configure(home, "[tests]\nhang_timeout_s = 0.5\n")
    code = """
        def spin(n):
            while n is None: pass
        def unchecked(n):
            return n + n
        def checked(n):
            return n + n
        def unused(n):
            return n + n
    """
    tests = "from lib import *\ndef test(): spin(1); unchecked(1); assert checked(1) == 2\n"
    head = repo.commit("Start", {"lib.py": code, "test_lib.py": tests})
    with opened(home, repo) as place:
        suite = Mutants(*place, seed=0)
        found = [outcome(suite, listing) for listing in suite.listings()]
        orders = {tuple(Mutants(*place, seed).listings()) for seed in (0, 0, 1, 2, 3)}
    [bug] = (each for each in found if not isinstance(each, str))
    found.remove(bug)
    assert sorted(found) == ["it makes a test hang", "no test that runs its line fails"]
    original = (repo.path / "lib.py").read_bytes()
    assert (bug.base, bug.fix, bug.checkout) == (head, {"lib.py": original}, repo.path)
    assert bug.changes == {"lib.py": original.replace(b"+ n\ndef unused", b"- n\ndef unused")}
    assert 1 < len(orders) < 5


def test_history_tells_a_regression_from_an_old_fault_and_from_a_feature(home, repo):
    never_worked = PRICES.replace(".strip()", "")
    untested = NO_TEST_OF_DISCOUNTS.replace("def test_label", "def check_label")
    good = repo.commit("Start", {**FILES, "prices.py": never_worked, "test_prices.py": untested})
    idle(repo)
    break_discount(repo)
    culprit = repo.commit("Simplify")
    repo.edit("prices.py", "name.title", "name.strip().title")
    repo.commit("Fix labels", {"test_prices.py": NO_TEST_OF_DISCOUNTS})
    parent = idle(repo)
    repo.commit("Fix a regression", FILES)
    repo.edit("prices.py", "TAX = 20", "TAX = 20\nNEW = 1")
    repo.commit("Add", {"test_new.py": "import prices\ndef test(): assert prices.NEW\n"})
    with opened(home, repo) as place:
        suite = OwnFixes(*place, regressions_only=False)
        listings = list(suite.listings())
        regression, fault, feature = (outcome(suite, listing) for listing in listings)
        assert outcome(OwnFixes(*place, regressions_only=True), listings[1]) == feature
    assert (regression.base, regression.good, regression.culprit) == (parent, good, culprit)
    assert (list(regression.changes), list(regression.fix)) == (["test_prices.py"], ["prices.py"])
    assert (fault.base, fault.good, fault.culprit) == (culprit, None, None)
    assert feature == f"its tests fail as far back as they run, to {good[:10]}"


@pytest.mark.parametrize("way_out", ["pytest.skip()", "return"])
def test_a_test_that_did_not_run_long_ago_did_not_pass_then(home, repo, way_out):
    test = f"""
        import pytest, lib
        def test():
            if not hasattr(lib, "one"): {way_out}
            assert lib.one() == 1
    """
    repo.commit("Start", {"lib.py": ""})
    repo.commit("Add", {"lib.py": "def one():\n    return 2\n"})
    repo.commit("Fix", {"lib.py": "def one():\n    return 1\n", "test_lib.py": test})
    with opened(home, repo) as place:
        suite = OwnFixes(*place, regressions_only=False)
        assert suite.bug(next(suite.listings())).culprit is None


def test_history_says_when_the_command_leaves_out_the_tests_of_a_fix(home, repo):
    repo.commit("Start", {**FILES, "lib.py": "ONE = 2\n"})
    test = "import lib\ndef test(): assert lib.ONE == 1\n"
    repo.commit("Fix", {"lib.py": "ONE = 1\n", "test_lib.py": test})
    with opened(home, repo, f"{PYTEST} test_prices.py") as place:
        suite = OwnFixes(*place, regressions_only=False)
        assert "runs no test in the files" in outcome(suite, next(suite.listings()))


def test_a_command_that_runs_no_tests_is_an_error_and_not_an_empty_suite(home, repo):
    repo.commit("Start", {"prices.py": ""})
    repo.commit("Fix", FILES)
    with opened(home, repo, f"{PYTEST}_misspelt") as place:
        for suite in (Mutants(*place, seed=0), OwnFixes(*place, regressions_only=False)):
            with pytest.raises(CannotRunError, match="misspelt"):
                suite.bug(next(suite.listings()))


def test_the_steps_are_those_of_the_real_git_bisect(repo):
    good = repo.commit("Start")
    repo.git("checkout", "-qb", "topic")
    commits = [repo.commit(f"Topic {number}") for number in range(4)]
    repo.git("checkout", "-q", "main")
    commits += [repo.commit(f"Main {number}") for number in range(5)]
    repo.git("merge", "-q", "topic", "-m", "Merge")
    commits += [repo.git("rev-parse", "HEAD"), bad := repo.commit("Last")]
    repository = Repository(repo.path, "shop")
    for culprit in commits:
        repo.git("bisect", "start", "--no-checkout", bad, good)
        oracle = f"! git merge-base --is-ancestor {culprit} BISECT_HEAD"
        steps = repo.git("bisect", "run", "sh", "-c", oracle).count("running ")

        def mark(commit, culprit=culprit):
            return "bad" if repository.is_ancestor(culprit, commit) else "good"

        assert git_bisect(repository, good, bad, mark) == (culprit, steps)
    hidden = git_bisect(repository, commits[4], commits[8], lambda _: "skipped")
    assert hidden == (None, 3)


def test_a_runner_that_traces_only_around_failures_still_gives_lines(home, repo):
    need("node")
    test = """
        const { add } = require("./lib");
        require("node:test")("add", () => require("node:assert").equal(add(1, 1), 2));
    """
    code = "exports.add = function (a, b) {\n  return a + b;\n};\n"
    repo.commit("Start", {"package.json": "{}", "lib.js": code, "lib.test.js": test})
    with opened(home, repo, "node --test") as place:
        suite = Mutants(*place, seed=0)
        [bug] = map(suite.bug, suite.listings())
    assert bug.changes == {"lib.js": code.replace("+", "-").encode()}
