"""Runs a command of the project's, other than its tests, in the sandbox that its tests have."""

import math
import os
import re
import shlex
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from faultlens.core.errors import CannotRunError
from faultlens.execution.clone import Version
from faultlens.execution.executor import TestExecutor
from faultlens.execution.plans.models import Run
from faultlens.execution.plans.workspace import PlanWorkspace
from faultlens.execution.runners import phrases
from faultlens.execution.runners.go.command import offline
from faultlens.execution.runners.jvm.command import program_in, with_program
from faultlens.execution.runners.jvm.gradle import Gradle
from faultlens.execution.runners.jvm.maven import Maven
from faultlens.execution.runners.node import managers
from faultlens.execution.sandboxes.job import Job
from faultlens.execution.workspace import Workspace

# The shell's statuses for a program that is not executable or not there.
_NOT_STARTED = (126, 127)
_MISSING = re.compile(
    r"(?m)^\S*(python|pypy)\S*: No module named \S+$"
    r"|^npm (error|ERR!) (code ENOTCACHED|.*missing packages)"
)
_MOST_OUTPUT = 1 << 24


@dataclass(frozen=True)
class CommandResult:
    status: int
    # With paths relative to the repository.
    output: str
    seconds: float

    def tail(self, lines: int = 6) -> str:
        return "\n".join(self.output.strip().splitlines()[-lines:])[-1000:]


def run_command(
    executor: TestExecutor,
    version: Version,
    command: str,
    shown: str | None = None,
    limit_s: float = math.inf,
) -> CommandResult:
    """Runs a command in the tests' sandbox.

    Raises `CannotRunError` if it cannot be started, or is ended at a limit.
    """
    workspace, shown = executor.workspace, shown or command
    assert isinstance(workspace, PlanWorkspace)
    executor.set_conditions()
    with tempfile.TemporaryDirectory(
        dir=workspace.files.exchange, ignore_cleanup_errors=True
    ) as made:
        file = Path(made, "output")
        job = _job(workspace, command, file)
        started = time.perf_counter()
        exit_ = workspace.run(version, job, lambda: time.perf_counter() - started > limit_s)
        seconds = time.perf_counter() - started
        # The command can write here too, so a link is not followed.
        output = exit_.output
        if file.resolve() == file and file.is_file():
            with file.open(errors="replace") as written:
                output = written.read(_MOST_OUTPUT)
    if exit_.status is None:
        raise CannotRunError(f"`{shown}` {exit_.limit or 'was ended'}")
    ran = CommandResult(
        exit_.status, phrases.plain(output).replace(f"{workspace.root}/", ""), seconds
    )
    not_cached = any(tool.NOT_CACHED.search(output) for tool in (Maven, Gradle))
    if ran.status in _NOT_STARTED or (ran.status and (not_cached or _MISSING.search(output))):
        raise CannotRunError(f"`{shown}` is not installed where the tests run")
    return ran


def _job(workspace: PlanWorkspace, command: str, output: Path) -> Job:
    # Commands that start with the same word share what was found for it.
    is_simple = not re.search(r"[;&|(\n=]", command)
    tools = workspace.tools([Run(run=command.split()[0] if is_simple else command)])
    env, toolchain = managers.offline(workspace)
    toolchain += tools.mounted
    tree = workspace.clone.tree(workspace.project.commit)
    if any(path.endswith("go.mod") for path in tree.entries):
        for_go, folders = offline(workspace)
        env, toolchain = env | for_go, toolchain + folders
    if tools.python:
        env["PYTHONUSERBASE"] = str(tools.python.user_base)
        env["PYTHONPATH"] = os.pathsep.join(map(str, tools.python_path))
    env["PATH"] = os.pathsep.join([*map(str, tools.path), *os.get_exec_path()])
    command = workspace.relocated(command)
    job = Job(command, workspace.project.folder, env, toolchain)
    job = _offline_on_the_jvm(workspace, job, output.parent)
    return Job(
        f"exec > {shlex.quote(str(output))} 2>&1\n{job.command}", job.folder, job.env, job.toolchain
    )


def _offline_on_the_jvm(workspace: Workspace, job: Job, scratch: Path) -> Job:
    """Maven and Gradle need the same options as for the tests, to work from a read-only cache."""
    for kind in (Maven, Gradle):
        tested_by = workspace.project.command
        if program_in(job.command, kind.PROGRAM) and program_in(
            tested_by or kind.PROGRAM, kind.PROGRAM
        ):
            tool = kind(workspace)
            invocation = tool.invocation(scratch, None, "")
            ours = shlex.join([str(tool.program), *invocation.arguments])
            env = {**job.env, **invocation.env, "JAVA_HOME": str(tool.java_home)}
            command = with_program(job.command, kind.PROGRAM, ours)
            return Job(command, job.folder, env, [*job.toolchain, *tool.toolchain()])
    return job
