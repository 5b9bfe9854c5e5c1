"""What closes a case and what does not, and which case the service takes first."""

import json

import dagster as dg
import pytest

from faultlens.cases.context import Context
from faultlens.ingest.git_history.log import ingest_history
from faultlens.service.intake.uploads import Upload, store_upload
from faultlens.service.threads import standing_of
from faultlens_pipelines import sensors
from support.crowd import closed_case
from support.serving import junit
from support.shop import FAILING, FILES, idle


class Ci:
    def __init__(self, ctx, repo, folder):
        self.ctx, self.repo, self.file, self.runs = ctx, repo, folder / "junit.xml", 0

    def run(self, failing=(), passing=(), commit=None, **stated):
        self.runs += 1
        self.file.write_text(junit(failing, passing))
        commit = commit or self.repo.git("rev-parse", "HEAD")
        store_upload(self.ctx, Upload("shop", {self.file: "x"}, commit, str(self.runs), **stated))
        return commit

    def red(self, outcome="not_reproduced", commit=None, closed=True, **stated):
        commit = self.run(["test_discount"], commit=commit, **stated)
        case = closed_case("shop", commit, str(self.runs), FAILING, outcome, closed=closed)
        self.ctx.cases.open(case)
        return case

    def green(self, **stated):
        self.run([], ["test_discount"], **stated)

    def state(self, case):
        return standing_of(self.ctx.store.warehouse, case.id).state


@pytest.fixture
def ci(home, store, repo, tmp_path):
    repo.commit("Start", FILES)
    home.settings.write_text("[service]\nsettle_s = 0\n")
    with Context(home) as ctx:
        ctx.registry.add("shop", str(repo.path), None)
        yield Ci(ctx, repo, tmp_path)


def test_only_its_own_tests_job_and_branch_close_a_case(ci, repo):
    before, own = idle(repo), {"branch": "main", "job": "unit"}
    idle(repo)
    case = ci.red(**own)
    ci.green(commit=before, **own)
    idle(repo)
    ci.run([], ["test_other"], **own)
    ci.green(branch="main", job="windows")
    repo.git("switch", "-qc", "topic")
    idle(repo)
    ci.green(branch="topic", job="unit")
    ci.green(job="unit")
    ci.green(pull_request=3, **own)
    assert ci.state(case) == "open"
    repo.git("switch", "-q", "main")
    ci.green(branch="refs/heads/main", job="unit")
    assert ci.state(case) == "green"
    ci.run(["test_discount"], **own)
    assert ci.state(case) == "open"


@pytest.mark.parametrize(
    ("outcome", "job", "state"),
    [
        ("not_reproduced", "unit", "passed_on_rerun"),
        ("flaky", None, "passed_on_rerun"),
        ("not_reproduced", None, "open"),
        ("reproduced", "unit", "open"),
    ],
)
def test_a_pass_at_the_same_commit_is_at_most_a_flake(ci, sql, outcome, job, state):
    case = ci.red(outcome, job=job)
    ci.green(job=job)
    assert ci.state(case) == state and sql("SELECT green_commit FROM case_outcomes") == [(None,)]
    ci.run(["test_discount"], job=job)
    assert ci.state(case) == "open"


def test_the_sensor_closes_what_no_upload_did(ci, repo, ingest, tmp_path):
    def tick(cursor):
        context = dg.build_sensor_context(cursor=cursor, resources={"ctx": ci.ctx})
        return sensors.passed_run(context).cursor

    red = ci.run(["test_discount"])
    idle(repo)
    ci.green()
    cursor = tick(None)
    ci.ctx.cases.open(late := closed_case("shop", red, "1", FAILING))
    cursor = tick(cursor)
    assert ci.state(late) == "green"

    idle(repo)
    case = ci.red(job="unit")
    cursor = tick(cursor)
    idle(repo)
    ci.file.write_text(junit([], ["test_discount"]))
    (tmp_path / "run.json").write_text(json.dumps({"faultlens_run": 1, "job": "unit"}))
    ingest(ci.file, tmp_path / "run.json", repo=repo)
    assert ci.state(case) == "open" and tick(cursor) > cursor and ci.state(case) == "green"


def test_the_newest_commit_of_each_branch_goes_first(ci, repo):
    first, second, third, topic = (idle(repo) for _ in range(4))
    ingest_history(ci.ctx.store, ci.ctx.registry.named("shop"), topic, 10)
    # An old commit's run may well end last.
    arrivals = {second: "main", third: "main", first: "main", topic: "topic"}
    cases = {c: ci.red(commit=c, branch=branch, closed=False) for c, branch in arrivals.items()}
    waiting = ci.ctx.store.warehouse.rows("cases_waiting", stage="localized", cursor=0)
    assert [row["key"] for row in waiting] == [cases[c].id for c in (third, topic, second, first)]
    assert standing_of(ci.ctx.store.warehouse, cases[third].id).first_commit == first
