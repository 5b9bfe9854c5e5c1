"""The lines, calls and values of a plan's last step, in its Python and Node processes.

A collector waits in each of them, and they share a folder with the driver. That makes `begin`
before the step, and `end` after it. A process that has run the project's code since then has a
file `PID.running`, which it fills and renames to `PID.seen`.
"""

import dataclasses
import json
import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from faultlens.core.stacks.models import Stack
from faultlens.execution.clone import Version
from faultlens.execution.plans.models import Plan
from faultlens.execution.plans.workspace import PlanWorkspace, Seen, written
from faultlens.execution.recording import FrameValues, Recording
from faultlens.execution.runners.node.instrumenting import Function, with_recording
from faultlens.execution.runners.recordings import Unwinding, failure_values

_EXECUTION = Path(__file__).parents[1]


class _Process(BaseModel):
    lines: dict[str, list[int]] = {}
    events: list[list[Any]] = []
    unwindings: list[dict[str, Any]] = []

    @property
    def all_lines(self) -> list[tuple[str, int]]:
        calls = Recording(self.events).tree().walk()
        stepped = [(c.path, step.line) for c in calls if c.has_lines for step in c.steps]
        return [*stepped, *((path, line) for path, ran in self.lines.items() for line in ran)]


@dataclasses.dataclass(frozen=True)
class Traced:
    seen: Seen
    processes: list[_Process]

    @property
    def lines(self) -> dict[str, list[int]]:
        lines = defaultdict[str, set[int]](set)
        for path, line in (place for process in self.processes for place in process.all_lines):
            lines[path].add(line)
        return {path: sorted(numbers) for path, numbers in lines.items()}

    def recorded(self, stack: Stack | None) -> tuple[Recording | None, list[FrameValues]]:
        """Of the process that did most of the work."""
        busiest = max(self.processes, key=lambda it: len(it.events), default=None)
        if not busiest or not busiest.events:
            return None, []
        recording = Recording(busiest.events)
        unwindings = list(map(Unwinding.of, busiest.unwindings))
        return recording, failure_values(stack, unwindings, recording)


class PlanTracer:
    def __init__(self, workspace: PlanWorkspace, plan: Plan) -> None:
        self._workspace, self._plan = workspace, plan
        self._files_run: list[str] | None = None

    @property
    def can_record(self) -> bool:
        tools = self._workspace.tools(self._plan.steps)
        return bool(tools.python) or tools.has_node

    def trace(self, version: Version) -> Traced:
        traced = self._perform(version, (), None)
        self._files_run = self._files_run or list(traced.lines)
        return traced

    def record(self, version: Version, focus: Collection[str]) -> Traced:
        """Node's code is rewritten for that, so it must be known which files run."""
        if not self._workspace.tools(self._plan.steps).has_node:
            return self._perform(version, focus, [])
        if self._files_run is None:
            self.trace(self._workspace.clone.version(self._workspace.project.commit))
        paths = {*focus, *(self._files_run or ())}
        rewritten, functions = with_recording(self._workspace.clone, version, paths)
        return self._perform(rewritten, focus, functions)

    def _perform(
        self, version: Version, focus: Collection[str], functions: list[Function] | None
    ) -> Traced:
        workspace = self._workspace
        folder = Path(tempfile.mkdtemp(dir=workspace.files.exchange))
        orders: dict[str, object] = {
            "root": str(workspace.root),
            "files": [p for p in workspace.clone.tree(version.tree).entries if p.endswith(".py")],
            "focus": list(focus),
            "functions": functions and [dataclasses.astuple(each) for each in functions],
        }
        (folder / "plan.json").write_text(json.dumps(orders))
        python, node = self._collectors / "python", self._collectors / "node" / "serving.cjs"
        # Each with what joins it to a value that the variable has already.
        variables = {
            "PYTHONPATH": (os.pathsep, str(python)),
            "PYTHONWARNINGS": (",", "ignore::faultlens_collector.serving.Hook"),
            "NODE_OPTIONS": (" ", f"--require {json.dumps(str(node), ensure_ascii=False)}"),
        }
        try:
            seen = workspace.perform(version, self._plan, {"folder": str(folder), "add": variables})
            processes = (written(file, _Process) for file in sorted(folder.glob("*.seen")))
            return Traced(seen, list(filter(None, processes)))
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    @cached_property
    def _collectors(self) -> Path:
        folder, package = (
            Path(tempfile.mkdtemp(dir=self._workspace.files.exchange)),
            "faultlens_collector",
        )
        shutil.copytree(_EXECUTION / "injected" / package, folder / "python" / package)
        shutil.copytree(_EXECUTION / "runners" / "node" / "collector", folder / "node")
        return folder
