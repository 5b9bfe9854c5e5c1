"""Starts a job in a sandbox, with a clean environment and under the user's limits."""

import contextlib
import dataclasses
import os
import shlex
import threading
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path

from faultlens.core.errors import CannotRunError
from faultlens.core.home import Home
from faultlens.core.settings import Settings
from faultlens.execution.clone import Version
from faultlens.execution.fork_servers import ForkServers
from faultlens.execution.limits import Limits
from faultlens.execution.sandboxes.job import Job, JobFiles, Launch, Sandbox
from faultlens.execution.supervise import Exit, Running, supervise
from faultlens.execution.variables import LIBRARIES
from faultlens.store import audit


def record_job(home: Home, sandbox: Sandbox, job: Job, repo: str, version: Version) -> None:
    audit.record(
        home,
        "sandbox_run",
        {"command": job.command},
        repo=repo,
        commit=version.commit,
        tree=version.tree,
        sandbox=sandbox.name,
        network=job.is_setup or not sandbox.isolates,
    )


def run_job(
    sandbox: Sandbox,
    job: Job,
    files: JobFiles,
    settings: Settings,
    give_up: Callable[[], bool],
    wrap: Callable[[Launch], Launch] = lambda launch: launch,
    cancelled: threading.Event | None = None,
    servers: ForkServers | None = None,
) -> Exit:
    if not (files.clone / job.folder).is_dir():
        return Exit(1, f"the folder {job.folder} does not exist in this commit")
    isolation = settings.sandbox
    passed = ["USER", *isolation.pass_env]
    written = [files.clone, files.exchange]
    timeout = ("suite_timeout_s", settings.tests.suite_timeout_s)
    if job.is_setup and files.setup_home:
        passed += isolation.setup_env
        written.append(files.setup_home)
        timeout = ("setup_timeout_s", settings.tests.setup_timeout_s)
    env = {
        "HOME": str(Path.home()),
        "PATH": os.environ.get("PATH", os.defpath),
        **{name: os.environ[name] for name in passed if name in os.environ},
        **job.env,
    }
    toolchain = [*job.toolchain, *(Path(path).expanduser() for path in isolation.read_only)]
    # An interpreter that was moved since it was built finds its own library only by this.
    libraries = map(Path, os.environ.get(LIBRARIES, "").split(os.pathsep))
    if own := [str(it) for it in libraries if any(map(it.is_relative_to, toolchain))]:
        env.setdefault(LIBRARIES, os.pathsep.join(own))
    job = dataclasses.replace(job, env=env, toolchain=toolchain)
    limits = Limits(isolation, timeout, written)
    watch = partial(supervise, limits=limits, give_up=give_up, cancelled=cancelled)
    if servers is not None and (
        forked := servers.run(sandbox.prepare(job, files, isolation), job.fork_key, watch)
    ):
        return forked
    # A sandbox that fails to start exits as a failing test does. This file tells the two apart.
    started = files.exchange / f"started-{uuid.uuid4().hex}"
    job = dataclasses.replace(job, command=f": > {shlex.quote(str(started))}\n{job.command}")
    with contextlib.closing(Running(wrap(sandbox.prepare(job, files, isolation)))) as running:
        exit_ = watch(running)
    if exit_.status and not started.exists():
        said = exit_.output.strip().rpartition("\n")[2]
        raise CannotRunError(f"the sandbox did not start the command: {said}")
    with contextlib.suppress(OSError):
        started.unlink()
    return exit_
