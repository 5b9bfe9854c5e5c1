"""Runs a project's build steps in the sandbox, once for each content of their inputs."""

import copy
import filecmp
import os
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from faultlens.core.errors import CannotRunError
from faultlens.core.hashing import digest
from faultlens.execution.accesses import Accesses
from faultlens.execution.builds.node import node_steps
from faultlens.execution.builds.output import BuildOutput, copy_within
from faultlens.execution.builds.python import extension_steps, make_steps, own_setuptools
from faultlens.execution.builds.step import BuildStep
from faultlens.execution.clone import Version
from faultlens.execution.plans.models import Run
from faultlens.execution.plans.tools import find_tools
from faultlens.execution.runners.node import managers
from faultlens.execution.sandboxes.job import Job
from faultlens.execution.supervise import Exit
from faultlens.execution.workspace import Workspace


@dataclass(frozen=True)
class _Built:
    step: BuildStep
    # Outside the sandbox's reach, so that one version cannot change another's output.
    folder: Path
    files: list[str]
    exit: Exit


class Builder:
    """A step that does not work at the commit under investigation is left out for every version.

    The user's own output then stands in, and `reproduce.stale_output` keeps claims off it.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._jobs: dict[BuildStep, Job] = {}
        self._built: dict[str, _Built] = {}
        self._outputs: dict[Version, BuildOutput] = {}
        self.notes: list[str] = []
        # What the first build of each step asked for, which shows the compilers that it ran.
        self.accesses = Accesses()

    def output(self, version: Version) -> BuildOutput:
        if version not in self._outputs:
            done: list[_Built] = []
            for step in self.steps:
                if (version_built := self._build(step, version, done, self.steps)).exit.status != 0:
                    said = f"{version_built.exit.output}\n`{step.command}` failed in {step.folder}"
                    return BuildOutput(failure=Exit(1, said, version_built.exit.limit))
                done.append(version_built)
            self._outputs[version] = self._joined(done, self.steps)
        return self._outputs[version]

    def outdated(self, head: Version) -> list[BuildStep]:
        """The steps whose output in the user's checkout is not what they make of this version."""
        checkout, made = self._workspace.files.mount_source, self.output(head).made
        return [
            step
            for step, folder in zip(self.steps, made, strict=False)
            if any(
                not users.is_file() or not filecmp.cmp(file, users, shallow=False)
                for file in filter(Path.is_file, folder.rglob("*"))
                for users in [checkout / file.relative_to(folder)]
            )
        ]

    @cached_property
    def steps(self) -> list[BuildStep]:
        workspace, done = self._workspace, list[_Built]()
        bare = self._bare(lambda _: BuildOutput())
        found = [*make_steps(bare), *extension_steps(bare), *node_steps(bare)]
        for step in found:
            made = ", ".join(step.outputs)
            if any(set(step.outputs) <= set(earlier.step.outputs) for earlier in done):
                continue
            try:
                head = workspace.clone.version(workspace.project.commit)
                built = self._build(step, head, done, [*(each.step for each in done), step])
            except CannotRunError:
                built = None
            if built and built.exit.status == 0 and all(_witness(built, o) for o in step.outputs):
                done.append(built)
                self.notes.append(f"`{step.command}` built {made} again for each version.")
            else:
                self.notes.append(f"`{step.command}` does not build {made} in the sandbox.")
        return [built.step for built in done]

    def _build(
        self, step: BuildStep, version: Version, earlier: list[_Built], hidden: list[BuildStep]
    ) -> _Built:
        tree = self._workspace.clone.tree(version.tree)
        inputs = {path: tree.entries[path] for path in step.inputs(tree)}
        key = digest(step.folder, step.command, inputs, version.overlay, length=32)
        if key not in self._built:
            folder = Path(tempfile.mkdtemp(prefix="built-", dir=self._workspace.scratch))
            if step.folder != "." and not any(p.startswith(f"{step.folder}/") for p in inputs):
                # The package is younger than this version.
                return _Built(step, folder, [], Exit(0, ""))
            bare = self._bare(lambda _: self._joined(earlier, hidden))
            bare.accesses = None if step in self._jobs else self.accesses
            exit_ = Workspace.run(bare, version, self._job(step))
            given = {file for built in earlier for file in built.files}
            files = [file for file in self._written(step) if file not in given]
            files = [file for file in files if file in inputs or file not in tree]
            for file in files:
                copy_within(bare.clone.root, folder, PurePosixPath(file))
            self._built[key] = _Built(step, folder, files, exit_)
        return self._built[key]

    def _bare(self, build: Callable[[Version], BuildOutput]) -> Workspace:
        """The workspace with only this output, whose jobs are no part of a recorded run."""
        bare = copy.copy(self._workspace)
        bare.build, bare.accesses, bare.trial_grants = build, None, ()
        # An earlier build's folders are read-only, and its records would make a tool skip work.
        bare.inherited = [
            grant
            for grant in bare.inherited
            if grant.kind != "path"
            or not Path(grant.name).is_relative_to(bare.files.checkout)
            or not (Path(grant.value).is_dir() or grant.name.endswith(".tsbuildinfo"))
        ]
        return bare

    def _job(self, step: BuildStep) -> Job:
        if step not in self._jobs:
            bare = self._bare(lambda _: BuildOutput())
            tools = find_tools(bare, [Run(run=f"{step.command}\n{step.recipe}")])
            env, toolchain = managers.offline(bare)
            path = [*tools.path, managers.links(bare), *os.get_exec_path()]
            env["PATH"] = os.pathsep.join(map(str, path))
            if tools.python:
                env["PYTHONUSERBASE"] = str(tools.python.user_base)
            theirs = tools.python.folders if tools.python else []
            if step.needs_setuptools and not any((f / "setuptools").is_dir() for f in theirs):
                env["PYTHONPATH"] = tempfile.mkdtemp(dir=bare.files.exchange)
                toolchain += own_setuptools(Path(env["PYTHONPATH"]))
            self._jobs[step] = Job(step.command, step.folder, env, [*tools.mounted, *toolchain])
        return self._jobs[step]

    def _written(self, step: BuildStep) -> list[str]:
        """The files that the last job left in the clone, apart from what it was given."""
        workspace, checkout = self._workspace, self._workspace.files.checkout
        grants = (*workspace.inherited, *workspace.project.allowed)
        given = {checkout / path for path in workspace.files.mounted}
        given |= {Path(grant.name) for grant in grants if grant.kind == "path"}
        own = BuildOutput(replaced=step.outputs)
        return [
            file
            for file in workspace.clone.git.names("ls-files", "-z", "--others", "--modified")
            if not {"__pycache__", "node_modules"}.intersection(file.split("/"))
            if own.replaces(file, checkout)
            or given.isdisjoint([checkout / file, *(checkout / file).parents])
        ]

    def _joined(self, done: list[_Built], hidden: list[BuildStep]) -> BuildOutput:
        workspace, env = self._workspace, {}
        scripts = [
            f"{workspace.root / step.folder}\t{step.script}\t{workspace.root / file}"
            for built in done
            if (step := built.step).script and (file := _witness(built, step.outputs[0]))
        ]
        if scripts and self._script_shell:
            env["FAULTLENS_BUILT"] = "\n".join(scripts)
            env["npm_config_script_shell"] = env["pnpm_config_script_shell"] = self._script_shell
        replaced = [output for step in hidden for output in step.outputs]
        return BuildOutput([built.folder for built in done], replaced, env)

    @cached_property
    def _script_shell(self) -> str | None:
        """None for a project that chooses its own."""
        workspace = self._workspace
        tree = workspace.clone.tree(workspace.project.commit)
        settings = (p for p in tree.entries if p.endswith((".npmrc", "pnpm-workspace.yaml")))
        if any("shell" in tree.text(path).lower() for path in settings):
            return None
        shell = Path(tempfile.mkdtemp(dir=workspace.files.exchange), "script-shell")
        shutil.copy(Path(__file__).with_name(shell.name), shell)
        shell.chmod(0o755)
        return str(shell)


def _witness(built: _Built, output: str) -> str | None:
    """A file which shows that the step made this output."""
    return next((file for file in built.files if PurePosixPath(file).is_relative_to(output)), None)
