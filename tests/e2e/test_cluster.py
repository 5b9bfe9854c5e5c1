"""Real PostgreSQL, Redis and workers, set up as docs/reference/cluster.md says."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import dagster as dg
import psutil
import pytest

from faultlens.service.tokens import Tokens
from faultlens_pipelines.instance import open_instance
from support.databases import postgres, redis
from support.projects import PYTEST, configure
from support.serving import Service, client, junit, upload
from support.shop import FILES, break_discount

ROOT = Path(__file__).parents[2]
FAULTLENS = Path(sys.executable).with_name("faultlens")


@pytest.fixture
def cluster(home, monkeypatch):
    configure(home)
    home.dagster.mkdir()
    [added] = re.findall(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/reference/cluster.md").read_text())
    (home.dagster / "dagster.yaml").write_text((ROOT / "dagster.yaml").read_text() + added)
    with postgres() as database, redis() as broker:
        monkeypatch.setenv("FAULTLENS_POSTGRES", database)
        monkeypatch.setenv("FAULTLENS_REDIS", broker)
        with open_instance(home) as instance:
            yield instance


@contextmanager
def worker(folder):
    folder.mkdir()
    variables = os.environ | {"TMPDIR": str(folder)}
    with subprocess.Popen([FAULTLENS, "worker"], env=variables, start_new_session=True) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def is_at_work(process):
    with suppress(psutil.Error):
        files = (
            f.path for child in psutil.Process(process.pid).children() for f in child.open_files()
        )
        return any("/locks/runs/" in path for path in files)


def findings(printed):
    keys = ("bug", "faulty", "ranks", "baseline", "failing", "passing")
    return sorted(([bug[key] for key in keys] for bug in printed["bugs"]), key=str)


def test_an_evaluation_outlives_a_killed_worker_with_the_same_results(cluster, repo, cli, tmp_path):
    repo.commit("Start", FILES)
    command = ["eval", "mutants", "--repo", repo.path, "--test-command", PYTEST]
    command += ["--limit", "3", "--json"]
    with ExitStack() as stack:
        doomed, _ = (stack.enter_context(worker(tmp_path / name)) for name in ("one", "two"))
        alone = cli(*command, env={"FAULTLENS_HOME": str(tmp_path / "alone")}).json
        spread = subprocess.Popen([FAULTLENS, *command, "--workers", "2"], stdout=subprocess.PIPE)
        stack.callback(spread.kill)
        while not is_at_work(doomed):
            assert spread.poll() is None
            time.sleep(0.05)
        os.killpg(doomed.pid, signal.SIGKILL)
        printed = json.loads(spread.communicate(timeout=500)[0])
    assert len(alone["bugs"]) == 3 and findings(printed) == findings(alone)
    runs = cluster.get_runs(dg.RunsFilter(job_name="evaluate_bug"))
    assert all("dagster-celery/task_id" in run.tags for run in runs)
    assert [run.tags.get("faultlens/interrupted") for run in runs if not run.is_success] == ["true"]


def test_the_service_has_a_worker_repair_from_its_replica(cluster, home, repo, cli, tmp_path):
    repo.commit("Start", FILES)
    break_discount(repo)
    repo.commit("Break it")
    cli("repo", "add", "shop", repo.path, "--test-command", PYTEST)
    with worker(tmp_path / "one"), Service() as service:
        http = client(service.http, Tokens(home).create())
        upload(http, junit(["test_discount"]), repo="shop")
        [case] = service.wait_for(
            lambda: [c for c in http.get("/cases").json()["cases"] if c["stage"] == "closed"]
        )
    assert case["verdict"] == "patch_verified"
    sent = {run.job_name for run in cluster.get_runs() if "dagster-celery/task_id" in run.tags}
    assert sent == {"repair_case"}
    assert len(list((tmp_path / "one").glob("*/warehouse.duckdb"))) == 1


def test_a_store_that_is_no_cluster_says_so(cli):
    assert "docs/reference/cluster.md" in cli("worker", status=2).stderr
