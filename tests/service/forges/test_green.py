"""A commit is green only once what was red has passed."""

import json

import pytest

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Failure, Subject
from faultlens.cases.reproduction import Reproduction
from faultlens.core.settings.publishing import Publishing
from faultlens.core.stacks.models import Raised, Stack
from faultlens.service.forges.fetching import fetch
from faultlens.service.forges.queue import Task
from faultlens.service.intake.uploads import Upload, store_upload
from faultlens.service.outcomes.following import follow_outcomes
from faultlens.service.publish.commit_status import CiJob, commit_status_of
from faultlens.service.publish.sarif import sarif
from faultlens.service.publish.sending import publish
from faultlens.service.publish.texts import overview
from faultlens.store.test_history import last_greens
from support.serving import junit
from support.shop import idle

pytestmark = pytest.mark.slow

only_github = pytest.mark.parametrize("forge", ["github"], indirect=True)
TEST = "test_prices.py::test_discount"


class Ci:
    """A pull request, and what CI reports of its head."""

    def __init__(self, ctx, forge, repo, folder):
        self.ctx, self.forge, self.repo, self.folder = ctx, forge, repo, folder
        self.head, self.pull, self.runs = idle(repo), forge.open_pull(repo, "topic"), 0
        ctx.registry.fetch("shop")

    def push(self):
        self.head = idle(self.repo)
        self.forge.push(self.repo, "topic")
        self.ctx.registry.fetch("shop")

    def build(self, **how):
        number = self.forge.finish_build(self.head, **how)["number"]
        fetch(self.ctx, Task("shop", "build", str(number)))
        return number

    def upload(self, failing=(), passing=(), run_id=None, shard=None, **described):
        self.runs += 1
        texts = {
            "junit.xml": junit(failing, passing),
            "run.json": json.dumps({"faultlens_run": 1, **described}),
        }
        for name, text in texts.items():
            (self.folder / name).write_text(text)
        files = {self.folder / name: name for name in texts}
        sent = Upload("shop", files, self.head, run_id or f"run-{self.runs}", shard)
        return store_upload(self.ctx, sent).run_id

    def open_case(self, run_id="run"):
        case = Case(
            id=self.head[:16],
            subject=Subject(repo="shop", commit=self.head),
            run_id=run_id,
            failures=[Failure(test=TEST, stack=Stack([Raised("AssertionError", "")]))],
            reproduction=Reproduction(outcome="reproduced", reason="it failed"),
            closed=True,
        )
        self.ctx.cases.open(case)

    def standing(self, job=None):
        return commit_status_of(self.ctx, "shop", self.head, job=job)

    def says_green(self, job=None):
        publish(self.ctx, self.standing(job), Publishing(comment=True))
        return "green" in self.pull.comments[0]["body"]


@pytest.fixture
def ci(home, forge, repo, tmp_path):
    with Context(home) as ctx:
        yield Ci(ctx, forge, repo, tmp_path)


def test_only_the_build_that_was_red_ends_it_and_only_once_all_have_ended(ci):
    ci.build(passed=False, files={"junit.xml": junit(["test_discount"])})
    ci.open_case()
    assert not ci.says_green()
    ci.repo.git("reset", "-q", "--hard", "HEAD^")
    ci.repo.commit("Another way")
    ci.push()
    ci.build(passed=True, name="labeler")
    ci.build(passed=True, event="schedule")
    assert not ci.says_green()
    slow = ci.build(passed=False, name="browsers", state="running")
    ci.build(passed=True)
    assert not ci.says_green()
    ci.build(passed=True, name="browsers", again={"number": slow})
    assert ci.says_green()


def test_a_build_that_ran_out_of_time_is_red_and_gives_its_evidence(ci, sql):
    ci.build(passed=True, name="labeler")
    ci.build(passed=False, state="cancelled", files={"junit.xml": junit(["test_discount"])})
    assert ci.standing().is_red and sql("SELECT outcome FROM test_results") == [("failed",)]
    ci.push()
    ci.build(passed=True, name="labeler")
    assert ci.standing().awaited == ["tests (on push)"]
    assert "green" not in overview(ci.standing())
    [run] = json.loads(sarif(ci.standing()))["runs"]
    assert run["invocations"] == [{"executionSuccessful": False}]


@pytest.mark.parametrize("forge", ["gitlab"], indirect=True)
def test_a_pipeline_and_its_children_are_one_build(ci, sql):
    parent = ci.forge.finish_build(ci.head, passed=True)["number"]
    slow = ci.build(passed=True, parent=parent, state="running")
    ci.build(passed=False, parent=parent, files={"junit.xml": junit(["test_discount"])})
    assert sql("FROM builds") == []
    ci.build(passed=True, parent=parent, again={"number": slow})
    assert sql("SELECT build_id, passed FROM builds") == [(parent, False)]
    assert sql("SELECT outcome FROM test_results") == [("failed",)]


@only_github
def test_a_red_test_waits_for_its_own_leg_and_for_every_shard(ci):
    ci.upload(["test_discount"], job="unit", runtime="python 3.13")
    ci.upload([], ["test_discount"], job="unit", runtime="python 3.12")
    assert ci.standing().is_red
    ci.push()
    ci.build(passed=True, name="labeler")
    ci.upload([], ["test_discount"], job="unit", runtime="python 3.12")
    ci.upload([], ["test_other"], job="unit", runtime="python 3.13")
    assert ci.standing().awaited == [TEST]
    ci.upload([], ["test_discount"], "sharded", "1/2", job="unit", runtime="python 3.13")
    assert not ci.standing().is_green
    ci.upload([], ["test_more"], "sharded", "2/2")
    assert ci.standing().is_green


@only_github
def test_a_report_that_was_cut_short_is_not_green(ci):
    for planned, is_green in ((2, False), (1, True)):
        ci.push()
        (file := ci.folder / "report.tap").write_text(
            f"TAP version 14\n1..{planned}\nok 1 - adds\n"
        )
        store_upload(ci.ctx, Upload("shop", {file: file.name}, ci.head))
        assert ci.standing().is_green == is_green


@only_github
def test_a_removed_test_is_not_awaited(ci):
    ci.repo.write({"test_old.py": "def test_old(): assert False\n"})
    ci.repo.commit("Add a test")
    ci.push()
    ci.upload(["test_old"])
    ci.repo.git("rm", "-q", "test_old.py")
    ci.push()
    ci.upload([], ["test_discount"])
    assert ci.standing().is_green


@only_github
def test_a_case_stays_open_until_no_leg_fails(ci, sql):
    def is_closed():
        follow_outcomes(ci.ctx)
        return sql("SELECT green_commit FROM case_outcomes") == [(ci.head,)]

    ci.open_case(ci.upload(["test_discount"]))
    ci.upload([], ["test_discount"])
    ci.push()
    for expected in (False, True):
        ci.upload([], ["test_discount"])
        assert is_closed() == ci.standing().is_green == expected
    ci.upload(["test_discount"])
    assert not is_closed()


@only_github
def test_another_legs_pass_is_not_the_last_green(ci):
    good = ci.head
    ci.upload([], ["test_discount"], runtime="new")
    for _ in range(2):
        ci.push()
        ci.upload([], ["test_discount"], runtime="old")
    ci.upload(["test_discount"], runtime="new")
    repository = ci.ctx.registry.named("shop")
    assert last_greens(ci.ctx.store.warehouse, repository, ci.head, [[TEST]], None) == [good]


@only_github
def test_a_store_that_did_not_see_the_red_leaves_the_comment(ci, home, tmp_path):
    ci.open_case(ci.upload(["test_discount"]))
    assert not ci.says_green()
    entry = ci.ctx.registry.all()["shop"]
    with Context(type(home)(tmp_path / "other-leg")) as ci.ctx:
        ci.ctx.registry.put("shop", entry)
        ci.upload([], ["test_discount"])
        assert not ci.says_green() and not ci.says_green(CiJob("other", True))
        ci.head = idle(ci.repo)
        ci.forge.push(ci.repo, "topic")
        ci.upload([], ["test_discount"])
        assert not ci.says_green()
        assert ci.standing(CiJob("other", False)).is_red


@only_github
def test_a_red_commit_without_suspects_closes_no_alert(ci):
    ci.open_case(ci.upload(["test_discount"]))
    publish(ci.ctx, ci.standing(), Publishing(code_scanning=True))
    assert ci.forge.sarifs == []
