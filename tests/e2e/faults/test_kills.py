"""Kills each stage at seeded random moments. `make faults` does so 100 times for each."""

import multiprocessing
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from signal import SIGINT

import psutil
import pytest

from faultlens.cases.context import Context
from faultlens.core.settings.retention import Retention
from faultlens.service.retention.pruning import prune
from faultlens.store.registry import Registry
from support import stages
from support.projects import PYTEST, configure
from support.shop import FILES, break_discount

KILLS = int(os.environ.get("FAULTLENS_TESTS_KILLS", "1"))
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(stages.PRELOADED)


@pytest.fixture
def temporary(home, repo, tmp_path):
    """The folder for scratch clones, of a store whose one repository is broken."""
    configure(home)
    repo.commit("Start", FILES)
    break_discount(repo)
    repo.commit("Break it")
    Registry(home).add("shop", str(repo.path), PYTEST)
    (folder := tmp_path / "temporary").mkdir()
    return folder


def attempt(name, home, temporary, kill_after=None):
    """Returns how long it ran, and whether it got to its end."""
    heard, told = PROCESSES.Pipe()
    process = PROCESSES.Process(target=stages.run, args=(name, home.root, str(temporary), told))
    process.start()
    heard.recv()
    started = time.monotonic()
    process.join(kill_after)
    process.kill()
    process.join()
    assert process.exitcode in (0, -9), f"{name} failed by itself"
    return time.monotonic() - started, process.exitcode == 0


def held(home):
    with Context(home) as ctx:
        ask = ctx.store.warehouse.ask
        facts = [
            ask(f"SELECT * FROM {source} ORDER BY ALL")[1]
            for source in (
                "(SELECT test_name, outcome FROM test_records WHERE run_id = 'run')",
                "(SELECT test_name, path, line FROM covered_lines WHERE run_id = 'run')",
                "(SELECT subject FROM commits)",
            )
        ]
        cases = [
            (c.id, c.stage, c.verdict, c.culprit, [a.patch.diff for a in c.attempts])
            for c in ctx.cases.listed()
        ]
    return facts, cases, sorted(path.name for path in home.reports.glob("[!.]*"))


def left_running(folder):
    def mentions(process):
        with suppress(psutil.Error):
            return str(folder) in " ".join([*process.cmdline(), process.cwd()])

    return psutil.wait_procs(list(filter(mentions, psutil.process_iter())), timeout=30)[1]


def put(source, target):
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target)


def test_a_stage_that_is_killed_ends_as_one_that_was_not(
    home, repo, temporary, tmp_path, monkeypatch
):
    options = f"-p pytest_cov --cov=. --cov-context=test --junitxml={tmp_path}/evidence/junit.xml"
    (tmp_path / "evidence").mkdir()
    command = f"COVERAGE_FILE={tmp_path}/evidence/.coverage {PYTEST} {options}"
    subprocess.run(command, shell=True, cwd=repo.path, capture_output=True)
    before, after, chance = tmp_path / "before", tmp_path / "after", random.Random(0)
    verdicts = set()
    for name in stages.STAGES:
        put(home.root, before)
        seconds, _ = attempt(name, home, temporary)
        put(home.root, after)
        expected = held(home)
        verdicts |= {case[2] for case in expected[1]}
        kills = 0
        while kills < KILLS:
            put(before, home.root)
            # Up to five in a row, so that a recovery is killed too.
            for _ in range(min(5, KILLS - kills)):
                if has_ended := attempt(name, home, temporary, chance.uniform(0, seconds))[1]:
                    break
                kills += 1
            if not has_ended:
                attempt(name, home, temporary)
            assert held(home) == expected, f"{name}, after {kills} kills"
        put(after, home.root)
    assert "patch_verified" in verdicts and expected == ([[], [], expected[0][2]], [], [])

    assert left_running(temporary) == []
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    with Context(home) as ctx:
        prune(ctx.store, Retention(), is_dry=False)
    assert list(temporary.iterdir()) == []


def test_ctrl_c_leaves_no_process_and_no_clone(repo, temporary, cli):
    repo.commit("Dawdle", {"conftest.py": "import time\ntime.sleep(600)\n"})
    command = [Path(sys.executable).with_name("faultlens"), "investigate"]
    variables = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, cwd=repo.path, env=variables, stderr=subprocess.PIPE) as process:
        while not is_testing(process):
            assert process.poll() is None
            time.sleep(0.1)
        process.send_signal(SIGINT)
        assert b"Traceback" not in process.communicate(timeout=120)[1]
    assert (process.returncode, left_running(temporary)) == (130, [])
    assert list(temporary.iterdir()) == []
    assert cli("cases", "--json").json["cases"] == []


def is_testing(process):
    with suppress(psutil.Error):
        return any("pytest" in str(c.cmdline()) for c in psutil.Process(process.pid).children())
