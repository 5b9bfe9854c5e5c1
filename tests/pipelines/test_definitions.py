from pathlib import Path

import dagster as dg
import pytest
import yaml

import faultlens_pipelines
from faultlens.cases.context import Context
from faultlens.cases.models import Case, Subject
from faultlens.service.dashboard import Dashboard
from faultlens.service.decisions import decide
from faultlens.service.intake.inbox import Inbox
from faultlens.service.tokens import Role, Tokens
from faultlens_pipelines import jobs, sensors
from faultlens_pipelines.definitions import make_definitions
from faultlens_pipelines.instance import open_instance
from support.crowd import closed_case
from support.shop import FILES

ROOT = Path(__file__).parents[2]


def test_the_lineage_graph():
    definitions = make_definitions()
    dg.Definitions.validate_loadable(definitions)
    specs = definitions.resolve_all_asset_specs()
    edges = {s.key.path[-1]: sorted(dep.asset_key.path[-1] for dep in s.deps) for s in specs}
    graph = "".join(" ".join([f"{asset}:", *edges[asset]]) + "\n" for asset in sorted(edges))
    assert graph == Path(__file__).with_name("graph.txt").read_text()


def test_the_checkout_and_the_wheel_configure_dagster_alike():
    packaged = Path(faultlens_pipelines.__file__).with_name("dagster.yaml")
    assert (ROOT / "dagster.yaml").read_text() == packaged.read_text()
    [location] = yaml.safe_load((ROOT / "workspace.yaml").read_text())["load_from"]
    assert location["python_module"]["module_name"] == make_definitions.__module__


@pytest.fixture
def ctx(home):
    with Context(home) as ctx:
        yield ctx


@pytest.fixture
def instance(home, ctx):
    with open_instance(home) as instance:
        yield instance


@pytest.mark.slow
def test_the_nightly_refresh_fetches_a_mirror_past_a_broken_one(ctx, instance, repo, sql):
    def problems():
        return Dashboard(ctx.store.warehouse).problems()

    repo.commit("Start", FILES)
    ctx.registry.add("org/prices", f"file://{repo.path}", None)
    repo.commit("Later")
    entry = ctx.registry.all()["org/prices"]
    gone = entry.model_copy(update={"path": entry.path.with_name("gone")})
    for name, one in {"org/prices": gone, "z/prices": entry}.items():
        ctx.registry.put(name, one)
    job = make_definitions(ctx).resolve_job_def(jobs.refresh.name)
    [indexed] = job.execute_in_process(instance=instance).asset_materializations_for_node(
        "search_index"
    )
    assert indexed.metadata["new commits"].value == 2
    assert sql("SELECT repo, subject FROM commits ORDER BY ts") == [
        ("z/prices", "Start"),
        ("z/prices", "Later"),
    ]
    assert [row["repo"] for row in problems()] == ["org/prices"] * 3
    ctx.registry.put("org/prices", entry)
    assert job.execute_in_process(instance=instance).success and not problems()


@pytest.mark.slow
@pytest.mark.parametrize("schedule", jobs.SCHEDULES, ids=lambda schedule: schedule.name)
def test_scheduled_upkeep_leaves_an_open_case_alone(ctx, instance, schedule):
    subject = Subject(repo="gone", commit="0" * 40, unattended=True)
    ctx.cases.open(Case(id="open", subject=subject, run_id="r", failures=[]))
    job = make_definitions(ctx).resolve_job_def(schedule.job_name)
    assert job.execute_in_process(instance=instance).success
    assert not ctx.cases.load("open").closed


def test_a_sensor_loses_nothing_of_a_burst_and_gives_up_after_three_failures(ctx, instance):
    subject = Subject(repo="gone", commit="0" * 40, unattended=True)
    ctx.cases.open(
        *(Case(id=f"case{n}", subject=subject, run_id="r", failures=[]) for n in range(3))
    )
    definitions, cursor, asked = make_definitions(ctx), None, []
    job = definitions.resolve_job_def(jobs.localize_case.name)
    for _ in range(8):
        context = dg.build_sensor_context(
            instance, cursor, resources={"ctx": ctx}, definitions=definitions
        )
        result = sensors.opened_case(context)
        cursor = result.cursor
        assert len(result.run_requests) <= 2
        for request in result.run_requests:
            asked.append(request.run_key)
            instance.create_run_for_job(job, tags=request.tags, status=dg.DagsterRunStatus.FAILURE)
    assert sorted(asked) == [f"case{n}/{attempt}" for n in range(3) for attempt in (1, 2, 3)]


def test_a_case_that_was_given_up_gets_new_attempts_when_someone_asks(ctx, instance):
    ctx.cases.open(case := closed_case("gone", "0" * 40, "r", "t", closed=False))
    definitions = make_definitions(ctx)
    job = definitions.resolve_job_def(jobs.repair_case.name)

    def tick():
        context = dg.build_sensor_context(instance, resources={"ctx": ctx}, definitions=definitions)
        return sensors.localized_case(context).run_requests

    for _ in range(3):
        instance.create_run_for_job(job, tags=tick()[0].tags, status=dg.DagsterRunStatus.FAILURE)
    assert tick() == [] and ctx.cases.load(case.id).closed
    tokens = Tokens(ctx.store.home)
    decide(ctx, case.id, "rerun", tokens.check(tokens.create([Role.TRIAGE])))
    [request] = tick()
    assert (
        request.partition_key == case.id and dg.AssetKey("reproduction") in request.asset_selection
    )


def test_the_inbox_keeps_files_that_it_cannot_place(ctx, home, monkeypatch):
    inbox = Inbox(ctx)
    home.inbox.mkdir()
    (home.inbox / "junit.xml").write_text("<testsuite/>")
    assert inbox.take() == []
    monkeypatch.setattr("faultlens.service.intake.inbox._SETTLED_S", 0)
    [key] = inbox.take()
    assert "faultlens repo add" in inbox.read(key).problems[0]
    assert [path.read_text() for path in inbox.refused.rglob("junit.xml")] == ["<testsuite/>"]
    assert inbox.take() == []
