"""Suspect commits, and what they save a bisection."""

import pytest

from faultlens import investigation
from faultlens.cases.context import Context
from faultlens.cases.report.as_json import case_json
from faultlens.cases.report.markdown import markdown
from faultlens.cases.subject import subject_of_checkout
from faultlens.core.git.repository import Repository
from faultlens.evaluation.bisecting import bisected
from faultlens.localize.triage.opening import open_cases
from faultlens.reproduce.collect import collect
from support.projects import PYTEST, configure
from support.shop import FILES, TESTS, break_discount, idle

pytestmark = pytest.mark.slow


def only_case(home, repo, good, until):
    """The stages themselves, without the cost of Dagster's jobs."""
    configure(home, "[repeats]\nfailures = 1\nconfirm = 1\n")
    with Context(home, checkout=repo.path, command=PYTEST) as ctx:
        terms = {"commit": None, "good": good, "until": until, "evidence": ()}
        subject = subject_of_checkout(ctx, repo.path, **terms)
        run_id = collect(ctx.store, ctx.executor(subject)).run_id
        [case] = open_cases(ctx, subject, run_id)
        for stage in investigation.planned(until):
            if stage.name in ("suspects", "reproduction", "culprit"):
                [case] = stage.work(ctx, [case])
        return case


def test_commits_are_suspects_before_any_rerun_and_never_culprits(home, repo):
    repo.commit("Start", FILES)
    repo.edit("prices.py", "cents * percent", "percent * cents")
    good = repo.commit("Before the good commit")
    break_discount(repo)
    culprit = repo.commit("Break <b>*it*</b>")
    repo.edit("prices.py", "cents + saving", "cents+saving  # less the saving")
    repo.commit("Only layout")
    repo.edit("prices.py", "percent):", "percent=0):")
    case = only_case(home, repo, good, "localize")

    shown = case_json(case, repo.path)
    assert [suspect["commit"] for suspect in shown["suspect_commits"]] == [culprit, "uncommitted"]
    assert shown["suspect_commits"][0]["reasons"] == [
        "changed discount (prices.py:10), and 1 commit did since"
    ]
    assert shown["culprit"] is None
    assert r"Break \<b\>\*it\*\</b\>" in markdown(case).partition("## Suspect commits")[2]


def test_bisection_tries_only_the_commits_that_change_what_the_test_reads(home, repo):
    weaker = TESTS.replace("(250, 10) == 225", "(250, 0) == 250")
    good = repo.commit("Start", {**FILES, "test_prices.py": weaker})
    idle(repo, 10)
    break_discount(repo)
    culprit = repo.commit("Break it")
    idle(repo, 20)
    # No older commit can load this fixture file, so the test must be carried back without it.
    repo.commit("Test more", {"shop.py": "", "conftest.py": "import shop", "test_prices.py": TESTS})
    case = only_case(home, repo, good, "reproduce")

    found = bisected(Repository(repo.path, "shop"), good, culprit, case)
    assert (found.commits, found.is_right, found.git_steps) == (32, True, 5)
    assert (found.steps, found.checks) == (5, 2)
    assert [suspect.commit for suspect in case.ranking.commits] == [culprit]
    assert "Suspect commits" not in markdown(case)
