"""Each command here is bounded in itself, so that a limit that fails harms nothing."""

import os
import subprocess
import sys
import time
import uuid

import psutil
import pytest

pytestmark = pytest.mark.slow

every_sandbox = pytest.mark.parametrize("kind", ["bubblewrap", "podman", "none"])
FILL = "head -c 30000000 /dev/zero"


@pytest.fixture
def nap():
    """A `sleep` that can be told from every other on this machine."""
    return f"sleep 30.{uuid.uuid4().int % 10**9}"


def napping(nap):
    return [p for p in psutil.process_iter(["cmdline"]) if p.info["cmdline"] == nap.split()]


def eventually(condition):
    for _ in range(200):
        if condition():
            return True
        time.sleep(0.1)
    return False


def containers():
    return subprocess.run(["podman", "ps", "-aq"], capture_output=True, check=True).stdout


@every_sandbox
@pytest.mark.parametrize(
    ("setting", "value", "command"),
    [
        ("memory_mb", 60, "{ head -c 120000000 /dev/zero; sleep 20; } | tail"),
        ("processes", 20, "bash -c 'for i in {1..40}; do sleep 20 & done; wait'"),
        ("output_mb", 1, "head -c 3000000 /dev/zero; sleep 20"),
        ("disk_mb", 20, f"{FILL} > big; sleep 20"),
        ("disk_mb", 50, f"{FILL} > ${{TMPDIR:-/tmp}}/big; {FILL} > ~/big; sleep 20"),
    ],
    ids=["memory", "processes", "output", "clone", "temporary"],
)
def test_a_limit_ends_the_run_and_is_named(kind, setting, value, command, workspace, project):
    exit_ = workspace(project.path, kind, **{setting: value}).sh(command)

    assert exit_.status is None
    assert f"more than {value} " in exit_.limit
    assert f"`{setting}` under [sandbox]" in exit_.limit
    assert exit_.limit in exit_.output


@every_sandbox
def test_the_time_limit_holds_whatever_the_runner_says(kind, workspace, project):
    exit_ = workspace(project.path, kind, tests={"suite_timeout_s": 0.3}).sh("sleep 20")
    assert (exit_.status, "`suite_timeout_s` under [tests]" in exit_.limit) == (None, True)


@every_sandbox
def test_nothing_outlives_a_deadline(kind, workspace, project, nap):
    command = f"trap '' TERM; {nap} & setsid {nap} & ({nap} &); {nap}"

    exit_ = workspace(project.path, kind).sh(command, give_up=lambda: len(napping(nap)) == 4)

    assert (exit_.status, exit_.limit) == (None, None)
    assert eventually(lambda: not napping(nap))
    assert kind != "podman" or not containers()


@every_sandbox
def test_an_ordinary_failure_is_no_limit_and_leaves_no_child(kind, workspace, project, nap):
    exit_ = workspace(project.path, kind).sh(f"{nap} & cat; echo out; echo err >&2; exit 3")

    assert (exit_.status, exit_.limit) == (3, None)
    assert sorted(exit_.output.split()) == ["err", "out"]
    assert eventually(lambda: not napping(nap))
    assert kind != "podman" or not containers()


@pytest.mark.parametrize("kind", ["bubblewrap", "podman"])
def test_nothing_outlives_faultlens_itself(kind, workspace, project, nap):
    box = workspace(project.path, kind)
    script = f"""
from pathlib import PosixPath
from faultlens.execution.launching import run_job
from faultlens.execution.sandboxes import choose_sandbox
from faultlens.execution.sandboxes.job import Job, JobFiles
from faultlens.core.settings import Settings
settings = Settings.model_validate({box.settings.model_dump()!r})
sandbox = choose_sandbox({kind!r}, unattended=True)
run_job(sandbox, Job({nap!r}, ".", {{}}, []), {box.files!r}, settings, bool)
"""
    with subprocess.Popen([sys.executable, "-c", script]) as faultlens:
        assert eventually(lambda: napping(nap))
        faultlens.kill()

    assert eventually(lambda: not napping(nap))
    assert kind != "podman" or eventually(lambda: not containers())


def test_reserved_and_shared_memory_is_not_counted_as_used(workspace, project):
    project.commit(
        "Reserve 4 GB, and share 40 MB among six",
        {
            "hold.py": """
            import mmap, os, time
            reserved = mmap.mmap(-1, 4 << 30, prot=0)
            shared = b"x" * (40 << 20)
            for _ in range(5):
                if os.fork() == 0:
                    break
            time.sleep(0.7)
            """
        },
    )
    exit_ = workspace(project.path, "none", memory_mb=150).sh(f"{sys.executable} -S hold.py")
    assert (exit_.status, exit_.output) == (0, "")


@every_sandbox
def test_an_unprivileged_job_is_a_named_user_who_can_write(kind, workspace, project):
    box = workspace(project.path, kind)
    write = f"for f in app.txt new ~/new {box.files.exchange}/new; do echo >> $f || exit; done"

    exit_ = box.sh(f"{write}; id -un && id -u", unprivileged=True)

    assert exit_.status == 0, exit_.output
    assert exit_.output.split()[1] != "0"
    assert box.sh(f"{write}; id -u").output == f"{os.geteuid()}\n"
