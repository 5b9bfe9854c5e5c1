"""Work that is done outside Dagster answers first, and then shows in Dagster as it happened."""

import subprocess
import sys
import threading
import time

import dagster as dg
import pytest

from faultlens.cases.context import Context
from faultlens.localize.ranking.ranker import rank_each
from faultlens.service.tokens import Tokens
from faultlens.store import job_log
from faultlens_pipelines import daemon as paced
from faultlens_pipelines import first_attempts, sensors
from faultlens_pipelines.instance import open_instance
from faultlens_pipelines.recording import record_jobs
from support import blanks
from support.projects import FEW_REPEATS, PYTEST, configure, investigate
from support.sensing import Daemon
from support.serving import client, junit, routes, upload
from support.shop import FILES, break_discount


@pytest.fixture
def ctx(home, repo):
    configure(home, FEW_REPEATS + "[service]\nsettle_s = 0\n")
    blanks.add_warehouse(home)
    blanks.add_dagster(home)
    repo.commit("Start", FILES)
    break_discount(repo)
    repo.commit("Break it")
    with Context(home) as ctx:
        yield ctx


@pytest.fixture
def daemon(ctx, home):
    with open_instance(home) as instance:
        yield Daemon(ctx, instance)


@pytest.fixture
def uploaded(ctx, home, repo):
    ctx.registry.add("shop", str(repo.path), PYTEST)
    with routes(home) as address, client(address, Tokens(home).create()) as http:
        upload(http, junit(["test_discount"]), repo="shop")
    with job_log.recording(home):
        yield


def recorded(ctx, daemon):
    record_jobs(daemon.instance, ctx.store, daemon.definitions)
    assert job_log.files(ctx.store.home) == []
    return [(run.job_name, run.is_success) for run in reversed(daemon.instance.get_runs())]


def test_an_investigation_is_recorded_later_with_its_own_times(ctx, daemon, home, repo):
    [case] = investigate(home, repo.path).cases
    ended, audit = time.time(), (home.root / "audit.jsonl").read_text()
    assert daemon.instance.get_runs() == []

    jobs = ["run_tests", "triage_run", "localize_case", "repair_case"]
    assert recorded(ctx, daemon) == [(job, True) for job in jobs]
    assert daemon.latest("report")["verdict"] == case.verdict == "patch_verified"
    assert daemon.latest("culprit")["culprit"] == case.culprit.commit
    assert daemon.instance.get_latest_materialization_event(dg.AssetKey("report")).timestamp < ended
    assert (home.root / "audit.jsonl").read_text() == audit
    assert ctx.cases.load(case.id) == case


def test_the_command_ranks_without_loading_dagster(ctx, repo):
    script = "import sys; sys.modules['dagster'] = None\n"
    script += "from faultlens_pipelines.cli import main; main()"
    options = ["investigate", "--until=localize", f"--test-command={PYTEST}"]
    done = subprocess.run(
        [sys.executable, "-c", script, *options], cwd=repo.path, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    assert b"prices.py" in done.stdout


def test_sensors_make_the_first_attempt_themselves(ctx, daemon, uploaded):
    for sensor in (sensors.failed_run, sensors.opened_case) * 2:
        assert daemon.tick(sensor) == []
    [case] = ctx.cases.listed()
    assert case.ranking.suspects[0].symbol == "discount"
    assert recorded(ctx, daemon) == [("triage_run", True), ("localize_case", True)]


def test_a_first_attempt_that_fails_is_followed_by_a_run(ctx, daemon, uploaded, monkeypatch):
    monkeypatch.setattr(first_attempts, "triage_runs", lambda *_: 1 / 0)
    assert daemon.tick(sensors.failed_run) == daemon.tick(sensors.failed_run) == []
    assert recorded(ctx, daemon) == [("triage_run", False)]
    [run] = daemon.tick(sensors.failed_run)
    assert run.success and len(ctx.cases.listed()) == 1


def test_cases_that_are_ranked_together_are_ranked_as_each_alone(ctx, home, repo):
    repo.commit(
        "Break more", {"prices.py": (repo.path / "prices.py").read_text().replace("TAX)", "VAT)")}
    )
    cases = investigate(home, repo.path, until="localize").cases
    assert [case.ranking.suspects[0].symbol for case in cases] in (
        ["net", "discount"],
        ["discount", "net"],
    )
    assert rank_each(ctx, cases) == [rank_each(ctx, [case])[0] for case in cases]


def test_idle_sensors_are_woken_by_news(ctx, daemon, home, monkeypatch):
    monkeypatch.setattr(paced, "_AWAKE_S", 0)
    monkeypatch.setattr(paced, "_AWAKE_PAUSE_S", 0.5)
    (home.inbox / "shop").mkdir(parents=True)
    pace = paced.Pace(daemon.instance, home, shutdown := threading.Event())
    time.sleep(0.5)
    (waiting := threading.Thread(target=pace.wait)).start()
    try:
        waiting.join(0.6)
        assert waiting.is_alive()
        (home.inbox / "shop" / "junit.xml").touch()
        waiting.join(30)
        assert not waiting.is_alive()
    finally:
        shutdown.set()
