"""The real sensors and jobs, with one step made to fail."""

import pytest

from faultlens.cases.context import Context
from faultlens.cases.models import Case, Failure, Subject
from faultlens.cases.ranking import Ranking
from faultlens.cases.reproduction import Reproduction
from faultlens.core.stacks.models import Raised, Stack
from faultlens.service.dashboard import Dashboard
from faultlens.service.intake.uploads import Upload, store_upload
from faultlens.service.tokens import Tokens
from faultlens_pipelines import sensors
from faultlens_pipelines.instance import open_instance
from support.sensing import Daemon
from support.serving import client, junit, routes
from support.shop import FAILING, FILES
from support.telemetry import TRACEBACK, event, span, traces

pytestmark = pytest.mark.slow


@pytest.fixture
def ctx(home, store, repo):
    repo.commit("Start", FILES)
    home.settings.write_text("[service]\nsettle_s = 0\n")
    with Context(home) as ctx:
        ctx.registry.add("shop", str(repo.path), None)
        yield ctx


@pytest.fixture
def exhaust(home, ctx, monkeypatch):
    """Ticks a sensor until it is quiet, while `step` raises. Gives the front page's one problem."""

    def fail(*_, **__):
        raise MemoryError("out of memory")

    def run(sensor, step):
        monkeypatch.setattr(step, fail)
        with open_instance(home) as instance:
            daemon = Daemon(ctx, instance)
            runs = sum(len(daemon.tick(sensor, raise_on_error=False)) for _ in range(6))
        [problem] = Dashboard(ctx.store.warehouse, ["shop"]).problems()
        assert runs == 3 and "3 times" in problem["text"] and "out of memory" in problem["text"]
        return problem

    return run


def report_of(ctx, problem):
    return ctx.cases.report_path(ctx.cases.load(problem["case_id"])).read_text()


@pytest.mark.parametrize(
    "step", ["faultlens.investigation.regroup", "faultlens.investigation.write_reports"]
)
def test_a_case_keeps_what_it_had_found(ctx, repo, exhaust, step):
    case = Case(
        id="case",
        subject=Subject(repo="shop", commit=repo.git("rev-parse", "HEAD"), unattended=True),
        run_id="run",
        failures=[Failure(test=FAILING, stack=Stack([Raised("AssertionError", "")]))],
        ranking=Ranking(suspects=[], basis=[]),
        reproduction=Reproduction(outcome="flaky", reason="it failed 3 of 10 times"),
    )
    ctx.cases.open(case)
    report = report_of(ctx, exhaust(sensors.localized_case, step))
    assert "3 of 10" in report and "gave up" in report
    assert (ctx.cases.load("case").verdict, ctx.cases.load("case").closed) == (
        "flaky",
        True,
    )


def test_a_run_that_cannot_be_triaged_gets_a_report(ctx, exhaust, tmp_path):
    (file := tmp_path / "junit.xml").write_text(junit(["test_discount"]))
    store_upload(ctx, Upload("shop", {file: file.name}))
    problem = exhaust(sensors.failed_run, "faultlens.localize.triage.service_triage.group")
    assert "out of memory" in report_of(ctx, problem)
    assert ctx.store.warehouse.rows("failed_runs_waiting", cursor=0) == []


def test_so_does_an_error_from_production(home, ctx, exhaust):
    raised = event("exception", {"exception.stacktrace": TRACEBACK})
    with routes(home) as address, client(address, Tokens(home).create()) as http:
        http.post("/v1/traces", json=traces(span(error=True, events=[raised])))
    problem = exhaust(sensors.production_error, "faultlens.localize.triage.production.new_case")
    assert "out of memory" in report_of(ctx, problem)
    assert ctx.store.warehouse.rows("new_signatures") == []


def test_a_run_that_cannot_be_read_leaves_the_inbox(home, exhaust, monkeypatch):
    monkeypatch.setattr("faultlens.service.intake.inbox._SETTLED_S", 0)
    (home.inbox / "shop").mkdir(parents=True)
    (home.inbox / "shop/junit.xml").write_text(junit(["test_discount"]))
    exhaust(sensors.new_evidence, "faultlens.service.intake.inbox.ingest")
    assert not list((home.inbox / ".taken").iterdir())
