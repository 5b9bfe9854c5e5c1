"""A moved clock, as real programs see it."""

import os
import shlex
import subprocess
import sys
import time

import pytest

from faultlens.core.errors import CannotRunError
from faultlens.execution import clock
from faultlens.execution.sandboxes.job import Job

PAST, FUTURE = "2012-06-30T12:00:00+00:00", "2093-06-30T12:00:00+00:00"
PYTHON = shlex.join([sys.executable, "-c"])


def run_at(when, command, folder, **variables):
    """What it printed, and the ways of reading the clock that were moved."""
    readers = set()
    with clock.moved(Job(command, ".", {clock.CLOCK: when}, []), folder, readers) as job:
        env = {**os.environ, "TZ": "UTC", **variables}
        done = subprocess.run(
            job.command,
            shell=True,
            cwd=folder,
            env=env,
            capture_output=True,
            text=True,
            timeout=300,
        )
    assert done.returncode == 0, done.stderr
    return done.stdout.split(), readers


@pytest.mark.slow("cc")
@pytest.mark.parametrize("when", [PAST, FUTURE])
def test_timed_waits_still_wait_and_a_cleared_environment_keeps_the_date(tmp_path, when):
    script = (
        "import datetime, multiprocessing, subprocess, time\n"
        "start = time.monotonic()\n"
        "multiprocessing.Semaphore(0).acquire(timeout=0.1)\n"
        "print(datetime.date.today(), time.monotonic() - start > 0.09, flush=True)\n"
        "subprocess.run(['/bin/date', '-u', '+%F'], env={})\n"
    )
    printed, readers = run_at(when, f"{PYTHON} {shlex.quote(script)}", tmp_path)
    assert (printed, readers) == ([when[:10], "True", when[:10]], {clock.LIBC})


@pytest.mark.slow("cc")
@pytest.mark.parametrize("when", [PAST, FUTURE])
def test_no_file_that_outlives_the_job_keeps_a_moved_time(tmp_path, when):
    (tmp_path / "old").touch()
    os.utime(tmp_path / "old", (1000, 1000))
    start = time.time()
    run_at(when, 'touch plain; touch -d "@$(date +%s)" stamped', tmp_path)
    times = {file.name: file.stat().st_mtime for file in tmp_path.iterdir()}
    assert times.pop("old") == 1000
    assert {name: start - 3 < it <= time.time() for name, it in times.items()} == {
        "plain": True,
        "stamped": True,
    }


@pytest.mark.slow("go")
def test_go_gets_the_date_although_it_asks_the_kernel(tmp_path):
    source = 'package main\nimport "time"\nfunc main() { println(time.Now().Year()) }\n'
    (tmp_path / "main.go").write_text(source)
    printed, readers = run_at(PAST, "go run main.go 2>&1", tmp_path, GOFLAGS="")
    assert printed == ["2012"]
    assert clock.GO in readers


@pytest.mark.slow("node")
def test_python_and_node_get_the_date_without_a_compiler_but_nothing_vouches_for_it(tmp_path):
    (tmp_path / "cc").write_text("#!/bin/sh\nexit 127\n")
    (tmp_path / "cc").chmod(0o755)
    script = (
        "import pickle, time; from datetime import date, datetime\n"
        "now = pickle.loads(pickle.dumps(datetime.now()))\n"
        "print(now.year, date.today().year, time.strftime('%Y'), isinstance(now, date))\n"
    )
    command = f"{PYTHON} {shlex.quote(script)}; node -p '`${{new Date().getFullYear()}}`'"
    printed, readers = run_at(PAST, command, tmp_path, PATH=f"{tmp_path}:{os.environ['PATH']}")
    assert (printed, readers) == (["2012", "2012", "2012", "True", "2012"], set())


def test_a_time_that_cannot_be_read_is_refused(tmp_path):
    with pytest.raises(CannotRunError, match="is not a time"):
        run_at("last week", "true", tmp_path)
