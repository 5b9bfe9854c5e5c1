"""Finds a Python that exists only in the sandbox: a set-up command's, or a container image's.

Neither is started outside, since an environment runs code of its own whenever its Python starts.
"""

import os
import shlex
from collections.abc import Collection
from pathlib import Path

from faultlens.execution.runners.programs import toolchain_of
from faultlens.execution.runners.python import layout
from faultlens.execution.runners.python.interpreter import (
    PYTHON,
    Interpreter,
    environments_for,
    find_interpreter,
    probe_arguments,
    read_probe,
    words_of,
)
from faultlens.execution.runners.python.launchers import Launchers
from faultlens.execution.sandboxes.container import Container
from faultlens.execution.sandboxes.job import Job
from faultlens.execution.untracked import is_virtualenv
from faultlens.execution.workspace import Workspace


class _Confined(Interpreter):
    shown: list[Path]

    @property
    def toolchain(self) -> list[Path]:
        """The folders to mount.

        The interpreter's own answer is not trusted to say which of the user's it may see.
        """
        return list(self.shown)


def python_of(
    workspace: Workspace, packages: Collection[str], launchers: Launchers | None = None
) -> Interpreter:
    """The Python that a workspace's tests are run with, wherever it is."""
    project, files = workspace.project, workspace.files
    mounted = [files.mount_source / path for path in files.mounted]
    managed = (launchers or Launchers(workspace, project.command)).environments[:1]
    environments = managed or environments_for(files.mount_source / project.folder, mounted)
    if isinstance(workspace.sandbox, Container) or (workspace.installed and environments):
        inside = [path for path in environments if path in mounted]
        return _probe_inside(workspace, inside, packages)
    tree = workspace.clone.tree(project.commit)
    return find_interpreter(
        files.checkout,
        files.checkout / project.folder,
        chosen=str(managed[0] / "bin/python") if managed else workspace.settings.tests.python,
        command=None if managed else project.command,
        mounted=[] if workspace.installed else mounted,
        packages=packages,
        needs_pytest=bool(project.command) or not layout.unittest_arguments(tree, project.folder),
    )


def _probe_inside(
    workspace: Workspace, environments: list[Path], packages: Collection[str]
) -> Interpreter:
    project, files = workspace.project, workspace.files
    # Without a sandbox the clone moves between investigations, and the mount source stays.
    root = workspace.root if workspace.sandbox.isolates else files.mount_source
    own = [root / path.relative_to(files.mount_source) / "bin" for path in environments[:1]]
    program = _named(workspace) or "python3"
    if "/" in program:
        path = Path(os.path.normpath(files.checkout / project.folder / Path(program).expanduser()))
        within = path.is_relative_to(files.checkout)
        program = str(root / path.relative_to(files.checkout) if within else path)

    # A set-up command's links are not followed: the workspace shows what they were made with.
    users = [] if workspace.installed else [path / "bin/python" for path in environments[:1]]
    if "/" in program and not Path(program).is_relative_to(root):
        users.append(Path(program))
    shown = [path for python in users for path in toolchain_of(str(python))]
    shown += filter(is_virtualenv, (python.parent.parent for python in users))

    search = os.pathsep.join([*map(str, own), *os.get_exec_path()])
    command = shlex.join([program, *probe_arguments(packages)])
    job = Job(command, project.folder, {"PATH": search}, shown)
    # Not through a subclass: the steps that a plan puts before the tests need this answer first.
    exit_ = Workspace.run(workspace, workspace.clone.version(project.commit), job)
    found = read_probe(f"{program} in the sandbox", exit_.output)
    return _Confined(**dict(found), shown=shown)


def _named(workspace: Workspace) -> str | None:
    """The Python that the test command names, or else the one that the settings do."""
    for word in words_of(workspace.project.command or ""):
        if PYTHON.fullmatch(Path(word).name):
            return word
        if "/" in word and Path(word).name in ("pytest", "py.test"):
            return str(Path(word).with_name("python3"))
    return workspace.settings.tests.python
