"""What was found stays found."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from faultlens.cases.context import Context
from faultlens.repair.attempts import submit_patch
from support.localizing import localize
from support.projects import PYTEST, configure, investigate
from support.repos import Repo
from support.serving import junit
from support.shop import FILES, break_discount, changed_lines, idle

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
        case = localize(ctx, stale)
    assert (case.closed, case.verified.patch.diff) == (True, mine)

    assert "Submitted as mine.diff" in cli("apply", first.id).stdout
    applied = repo.git("diff", f"HEAD..faultlens/{first.id[:8]}")
    assert changed_lines(applied) == changed_lines(mine)


def test_an_earlier_guess_gives_way_to_the_revert_that_it_turns_out_to_be(home, repo, tmp_path):
    culprit = broken(repo)
    idle(repo, 2)
    repo.git("clone", "-q", "--depth=2", f"file://{repo.path}", str(tmp_path / "shallow"))
    shallow = Repo(tmp_path / "shallow")
    [first] = investigate(home, shallow.path).cases
    [guess] = first.suggestions
    assert first.verdict == "reproduced"

    shallow.git("fetch", "-q", "--unshallow")
    [case] = investigate(home, shallow.path).cases
    assert (case.id, case.verdict, case.culprit.commit) == (first.id, "patch_verified", culprit)
    assert (case.verified.patch.diff, case.suggestions) == (guess.patch.diff, [])


def test_two_investigations_at_once_both_report_the_failure(home, repo, cli):
    broken(repo)
    configure(home)
    arguments = ("investigate", "--until=localize", f"--test-command={PYTEST}", "--json")
    with ThreadPoolExecutor() as pool:
        both = list(pool.map(lambda _: cli(*arguments, cwd=repo.path).json, range(2)))
    assert [len(found["cases"]) for found in both] == [1, 1]


def test_new_evidence_counts_for_a_case_that_was_measured(home, repo, tmp_path):
    on_a_gpu = "import pytest, prices\ndef test_gpu():\n    pytest.skip('no GPU')\n"
    repo.write({"test_gpu.py": on_a_gpu})
    broken(repo)
    (report := tmp_path / "junit.xml").write_text(junit(["test_discount"]))
    [first] = investigate(home, repo.path, evidence=[report]).cases
    assert first.verdict == "patch_verified"

    passed = '<testcase classname="test_gpu" name="test_gpu"/></testsuite>'
    report.write_text(report.read_text().replace("</testsuite>", passed))
    [case] = investigate(home, repo.path, evidence=[report]).cases
    assert (case.verdict, case.attempts[0].verification.outcome) == ("reproduced", "undecided")


def test_a_case_that_could_not_be_run_is_ranked_by_new_evidence(home, repo, tmp_path):
    broken(repo)
    (report := tmp_path / "junit.xml").write_text(junit(["test_discount"]))
    (lines := tmp_path / "lcov.info").write_text("SF:prices.py\nDA:10,1\nend_of_record\n")
    investigate(home, repo.path, command="no-such-runner", evidence=[report])
    [case] = investigate(home, repo.path, evidence=[report, lines], until="localize").cases
    assert (case.verdict, case.ranking.confidence) == ("inconclusive", None)
    assert "not per test" in case.ranking.basis[0]
