"""A workspace in which steps can come before a command, all in one sandbox."""

import copy
import dataclasses
import json
import os
import shlex
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel, JsonValue, ValidationError

from faultlens.core.errors import CannotRunError
from faultlens.core.home import Home
from faultlens.core.settings import Settings
from faultlens.execution.builds.output import BuildOutput
from faultlens.execution.clone import Version
from faultlens.execution.executor import TestExecutor
from faultlens.execution.plans.models import Expect, Input, Plan, Postgres, StandIn, Step
from faultlens.execution.plans.orders import order_for, watch_for, with_known_trace
from faultlens.execution.plans.tools import StepTools, find_tools
from faultlens.execution.sandboxes.job import Job, Sandbox
from faultlens.execution.supervise import Exit
from faultlens.execution.workspace import Project, Workspace

_DRIVER = Path(__file__).with_name("driver")
_START = (
    "import sys, pathlib; sys.path.insert(0, sys.argv[1]); import driver; "
    "sys.exit(driver.main(pathlib.Path(sys.argv[1])))"
)
_TRIALS_S = 60
_Model = TypeVar("_Model", bound=BaseModel)


class Seen(BaseModel):
    """What the driver wrote down. Nothing in it is redacted."""

    # Why the last step was not reached.
    error: str | None = None
    # How the last step ended: with a response, an exit status, or neither.
    status: int | None = None
    exit: int | None = None
    silence: str | None = None
    # The body of the response, or what the command printed.
    answer: str = ""
    # What the services and the database printed, and what was exported, from the last step on.
    output: str = ""
    database: str = ""
    exports: list[str] = []
    took_ms: float | None = None
    # It failed and told no error, and the project has instrumentation that was not used.
    needs_spans: bool = False
    # The stand-ins that it had to call, and did not.
    uncalled: list[str] = []
    # The columns of each table that was seeded, with the value that each got.
    columns: dict[str, dict[str, JsonValue]] = {}
    trials: list["Seen"] = []


class PlanWorkspace(Workspace):
    def __init__(
        self,
        project: Project,
        sandbox: Sandbox,
        settings: Settings,
        home: Home,
        before_tests: Sequence[Step],
    ) -> None:
        super().__init__(project, sandbox, settings, home)
        self._before_tests = before_tests
        self._tools: dict[tuple[str, ...], StepTools] = {}
        # Set once the service is seen to tell its errors only to its spans, as Django does.
        self._needs_spans = False
        # The steps are written for this folder, wherever the tests after them are run.
        self._steps_folder: str | None = None
        # Of other folders and commands, kept so that their runs are made once for all patches.
        self.other_executors: dict[object, TestExecutor] = {}

    @property
    def may_be_copied(self) -> bool:
        return super().may_be_copied and not self._before_tests

    def without_the_project(self) -> Self:
        other = super().without_the_project()
        other._before_tests = ()
        return other

    def beside(self, folder: str, command: str | None) -> "PlanWorkspace":
        """The same clone and sandbox, for the tests of another folder or command."""
        other = copy.copy(self)
        other.project = dataclasses.replace(self.project, folder=folder, command=command)
        exchange = Path(tempfile.mkdtemp(dir=self.scratch))
        other.files = dataclasses.replace(self.files, exchange=exchange)
        other.bytecode, other._tools = exchange / "bytecode", {}
        other._steps_folder, other.build = self.project.folder, lambda _: BuildOutput()
        return other

    def run(self, version: Version, job: Job, give_up: Callable[[], bool] = lambda: False) -> Exit:
        """Runs any runner's command, after the set-up that the tests need."""
        if not self._before_tests or job.is_setup:
            return super().run(version, job, give_up)
        if self._steps_folder:
            command = f"cd {shlex.quote(str(self.root / job.folder))} || exit\n{job.command}"
            job = dataclasses.replace(job, folder=self._steps_folder, command=command)
        last = [{"kind": "tests", "command": job.command}]
        exit_, seen = self._drive(version, job, self._before_tests, last, None, give_up)
        return Exit(1, seen.error) if seen and seen.error else exit_

    def perform(self, version: Version, plan: Plan, tracing: dict[str, Any] | None = None) -> Seen:
        watch = watch_for(plan.expect) | {"tracing": tracing}
        if self._needs_spans and plan.expect.error:
            watch["spans"] = True
        seen = self._watch(version, with_known_trace(plan).steps, [], watch)
        if seen.needs_spans and plan.expect.error and not self._needs_spans:
            self._needs_spans = True
            return self.perform(version, plan, tracing)
        return seen

    def try_each(
        self, version: Version, setup: Sequence[Step], trials: Sequence[Sequence[Step]]
    ) -> list[Seen]:
        """The trials that one start of the service lives for, so each sees what others left."""
        tools, exchange = self.tools(setup), self.files.exchange
        each = [[order_for(step, tools, exchange) for step in steps] for steps in trials]
        # The service learns of stand-ins as it starts.
        told = [step for step in trials[0] if isinstance(step, StandIn)]
        last = {"kind": "trials", "each": each, "seconds": _TRIALS_S}
        seen = self._watch(version, [*setup, *told], [last], watch_for(Expect()))
        if seen.error:
            raise CannotRunError(seen.error)
        return seen.trials

    def _watch(
        self,
        version: Version,
        steps: Sequence[Step],
        more: list[dict[str, Any]],
        watch: dict[str, Any],
    ) -> Seen:
        job = Job("", self.project.folder, {"PYTHONUNBUFFERED": "1"}, [])
        exit_, seen = self._drive(version, job, steps, more, watch, lambda: False)
        if seen and not exit_.limit:
            return seen
        return Seen(error=f"the plan was cut short: {exit_.output.strip()[-600:]}")

    def tools(self, steps: Sequence[Step]) -> StepTools:
        """Finding them starts programs, so it is done once for all requests to one service."""
        key = tuple(step.model_dump_json() for step in steps if not isinstance(step, Input))
        if key not in self._tools:
            self._tools[key] = find_tools(self, steps)
        return self._tools[key]

    def _drive(
        self,
        version: Version,
        job: Job,
        steps: Sequence[Step],
        more: list[dict[str, Any]],
        watch: dict[str, Any] | None,
        give_up: Callable[[], bool],
    ) -> tuple[Exit, Seen | None]:
        tools, exchange = self.tools(steps), self.files.exchange
        folder = Path(tempfile.mkdtemp(dir=exchange))
        orders = [*(order_for(step, tools, exchange) for step in steps), *more]
        (folder / "orders.json").write_text(json.dumps({"steps": orders, "watch": watch}))
        shutil.copytree(_DRIVER, folder / "driver", ignore=shutil.ignore_patterns("__pycache__"))
        command = shlex.join(map(str, [tools.driver, "-ISB", "-Xutf8", "-c", _START, folder]))
        job = dataclasses.replace(
            job,
            command=f'FAULTLENS_LC_CTYPE="$LC_CTYPE" exec {command}',
            env=self._environment(job, tools),
            toolchain=[*job.toolchain, *tools.mounted],
            unprivileged=job.unprivileged or any(isinstance(step, Postgres) for step in steps),
        )
        try:
            return super().run(version, job, give_up), written(folder / "seen.json", Seen)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _environment(self, job: Job, tools: StepTools) -> dict[str, str]:
        env = tools.variables | dict(job.env)
        for name, first in (("PATH", tools.path), ("PYTHONPATH", tools.python_path)):
            if first:
                rest = env.get(name) or self.pinned.get(name) or os.environ.get(name)
                env[name] = os.pathsep.join(map(str, filter(None, [*first, rest])))
        if tools.python:
            env.setdefault("PYTHONUSERBASE", str(tools.python.user_base))
        return env


def written(file: Path, model: type[_Model]) -> _Model | None:
    # The tested code can write here too, so a link is not followed.
    if file.resolve() != file or not file.is_file():
        return None
    try:
        return model.model_validate_json(file.read_bytes())
    except ValidationError:
        return None
