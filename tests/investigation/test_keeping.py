"""What was found stays found."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from faultlens import investigation
from faultlens.cases.context import Context
from faultlens.repair.attempts import submit_patch
from support.projects import PYTEST, configure, investigate
from support.shop import FILES, break_discount, changed_lines

pytestmark = pytest.mark.slow


def broken(repo):
    repo.commit("Start", FILES)
    break_discount(repo)
    return repo.commit("Break it")


def test_results_outlast_shorter_reruns_and_other_processes(home, repo, cli):
    culprit = broken(repo)
    [first] = investigate(home, repo.path).cases
    for until in ("localize", "reproduce"):
        [again] = investigate(home, repo.path, until=until).cases
        assert (again.verdict, again.culprit.commit) == ("patch_verified", culprit)
        assert again.verified == first.verified

    repo.edit("prices.py", "cents + saving", "-saving + cents")
    mine = f"{repo.git('diff')}\n"
    repo.git("checkout", ".")
    with Context(home, command=PYTEST) as ctx:
        stale = ctx.cases.load(first.id)
        submit_patch(ctx, stale, mine.encode(), "mine.diff")
        # As a stage that began before that would, or a click on the asset in Dagster.
        case = investigation.localize(ctx, stale)
    assert (case.closed, case.verified.patch.diff) == (True, mine)

    assert "Submitted as mine.diff" in cli("apply", first.id).stdout
    applied = repo.git("diff", f"HEAD..faultlens/{first.id[:8]}")
    assert changed_lines(applied) == changed_lines(mine)


def test_two_investigations_at_once_both_report_the_failure(home, repo, cli):
    broken(repo)
    configure(home)
    arguments = ("investigate", "--until=localize", f"--test-command={PYTEST}", "--json")
    with ThreadPoolExecutor() as pool:
        both = list(pool.map(lambda _: cli(*arguments, cwd=repo.path).json, range(2)))
    assert [len(found["cases"]) for found in both] == [1, 1]
