import pytest

from faultlens.cases.context import Context
from faultlens.localize.triage.service_triage import triage_unattended
from faultlens.service.forges.fetching import fetch
from faultlens.service.forges.queue import Task
from faultlens.service.outcomes.closing import close_by_news
from faultlens.service.publish.commit_status import commit_status_of
from faultlens.service.threads import standing_of
from support.serving import junit
from support.shop import idle


@pytest.mark.slow
def test_a_green_build_closes_the_cases_whose_tests_it_reports(home, forge, repo, sql):
    home.settings.write_text("[service]\nsettle_s = 0\n")

    def build(failing=(), passing=(), **how):
        head, files = idle(repo), {"junit.xml": junit(failing, passing)}
        forge.push(repo, "main")
        cases = [
            {"status": status, "classname": "test_prices", "name": name}
            for status, names in (("failed", failing), ("success", passing))
            for name in names
        ]
        number = forge.finish_build(head, files=files, cases=cases, **how)["number"]
        fetch(ctx, Task("shop", "build", str(number)))
        close_by_news(ctx, 0)

    with Context(home) as ctx:
        build(["test_discount"], passed=False)
        [case] = triage_unattended(ctx, *sql("SELECT run_id FROM runs")[0])
        build([], ["test_discount"], passed=True, event="schedule")
        build(["test_allowed_to_fail"], passed=True)
        assert len(sql("FROM runs")) == 1
        build([], ["test_other"], passed=True)
        # Another leg passes it, and the one that it failed in is cut short.
        build([], ["test_discount"], passed=False)
        assert standing_of(ctx.store.warehouse, case.id).state == "open"
        build([], ["test_discount"], passed=True)
        standing = standing_of(ctx.store.warehouse, case.id)
        assert (standing.state, standing.branch) == ("green", "main")


@pytest.mark.slow
def test_a_forks_request_turns_green_once_its_base_is_mended(home, forge, repo, sql):
    home.settings.write_text("[service]\nsettle_s = 0\n")
    repo.git("checkout", "-qb", "topic")
    repo.commit("Add", {"theirs.py": ""})
    pull = forge.open_pull(repo, "topic", from_fork=True)

    def build(*tests, passed):
        repo.git("checkout", "-q", "main")
        repo.commit("Move on", {f"{passed}.py": ""})
        forge.push(repo, "main")
        forge.trial_merge(repo, pull)
        files = {"junit.xml": junit(*tests)}
        done = forge.finish_build(pull.head, passed=passed, files=files, pull=pull)
        fetch(ctx, Task("shop", "build", str(done["number"])))
        return pull.merge_commit

    with Context(home) as ctx:
        merge = build(["test_discount"], passed=False)
        triage_unattended(ctx, *sql("SELECT run_id FROM runs")[0])
        assert commit_status_of(ctx, "shop", pull.head).is_red
        build([], ["test_discount"], passed=True)
        assert all(commit_status_of(ctx, "shop", it).is_green for it in (merge, pull.head))
        assert sql("SELECT DISTINCT pull_request FROM runs") == [(pull.number,)]


@pytest.mark.slow
@pytest.mark.parametrize("forge", ["github"], indirect=True)
def test_a_green_build_without_the_leg_that_failed_closes_nothing(home, forge, repo, sql):
    home.settings.write_text("[service]\nsettle_s = 0\n")

    def build(passed, **legs):
        head = idle(repo)
        forge.push(repo, "main")
        files = {f"{leg}.xml": f"<!-- {leg} -->{report}" for leg, report in legs.items()}
        number = forge.finish_build(head, passed=passed, files=files)["number"]
        fetch(ctx, Task("shop", "build", str(number)))
        close_by_news(ctx, 0)

    passes = junit([], ["test_discount"])
    with Context(home) as ctx:
        build(False, old=passes, new=junit(["test_discount"]))
        [case] = triage_unattended(ctx, *sql("SELECT run_id FROM runs")[0])
        build(True, old=passes)
        assert standing_of(ctx.store.warehouse, case.id).state == "open"
        build(True, old=passes, new=passes)
        assert standing_of(ctx.store.warehouse, case.id).state == "green"
