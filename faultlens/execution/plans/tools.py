"""Finds the programs that a plan's commands need, so that the sandbox can show them."""

import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import normpath

from faultlens.core.errors import CannotRunError
from faultlens.core.git.repository import Tree
from faultlens.execution.plans.models import Call, Check, Postgres, Run, Start, Step
from faultlens.execution.runners.go import command as go
from faultlens.execution.runners.programs import toolchain_of
from faultlens.execution.runners.python import layout
from faultlens.execution.runners.python.inside import python_of
from faultlens.execution.runners.python.interpreter import Interpreter
from faultlens.execution.workspace import Workspace

# A word at the start of a command, after any variables that are set for it.
_PROGRAM = re.compile(r"(?:^|[;&|(\n])\s*(?:exec\s+|\w+=\S*\s+)*([\w./+-]+)")
_NODE = {"node", "npm", "npx", "yarn", "pnpm"}
_FOR_PYTHON = (*layout.PROJECT_FILES, "requirements.txt")
_SCRIPT = re.compile(r"\.[cm]?js:")
_DJANGO = re.compile(r"""["']DJANGO_SETTINGS_MODULE["'],\s*["']([\w.]+)["']""")
# Debian and Red Hat keep the server's programs off the path.
_POSTGRES = ("lib/postgresql/*/bin/initdb", "pgsql-*/bin/initdb")


@dataclass
class StepTools:
    """The programs that a plan's steps need, and where they are."""

    # The interpreter of the driver, which is ours and needs none of our packages.
    driver: Path = field(default_factory=lambda: Path(sys.executable).resolve())
    mounted: list[Path] = field(default_factory=lambda: [Path(sys.base_prefix)])
    # Folders to put first on PATH, and on PYTHONPATH.
    path: list[Path] = field(default_factory=list)
    python_path: list[Path] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    # More of them, for a service that is started under instrumentation.
    for_spans: dict[str, str] = field(default_factory=dict)
    python: Interpreter | None = None
    has_node: bool = False


def is_for_node(call: Call) -> bool:
    return bool(_SCRIPT.search(call.call))


def find_tools(workspace: Workspace, steps: Sequence[Step]) -> StepTools:
    tools, folder = StepTools(), workspace.project.folder
    tools.mounted.append(tools.driver)
    tree = workspace.clone.tree(workspace.project.commit)
    commands = [command for step in steps if (command := _command(step))]
    programs = {program for command in commands for program in _PROGRAM.findall(command)}
    top = {name for name in (*_FOR_PYTHON, "package.json") if normpath(f"{folder}/{name}") in tree}
    # A command such as `gunicorn` or `next` does not show its language, but the project does.
    has_python = any(path.endswith(".py") for path in tree.entries) and top != {"package.json"}
    needs_python = "python" in " ".join(programs) or (has_python and not programs & _NODE)
    if "package.json" in top or programs & _NODE:
        programs.add("node")
        tools.has_node = True
        tools.path += (workspace.root / place / "node_modules" / ".bin" for place in (folder, "."))
    if needs_python:
        _add_python(tools, workspace, layout.importable(tree))
        tools.for_spans = django_settings(tree, folder)
    if any(path.endswith("go.mod") for path in tree.entries):
        tools.variables, for_go = go.offline(workspace)
        tools.mounted += for_go
    if any(isinstance(step, Postgres) for step in steps):
        tools.path.append((initdb := _initdb()).parent)
        programs.add(str(initdb))
    tools.mounted += (path for program in sorted(programs) for path in toolchain_of(program))
    return tools


def _command(step: Step) -> str | None:
    match step:
        case Run(run=command) | Start(start=command) | Check(check=command):
            return command
        case Call():
            return "node" if is_for_node(step) else "python"
    return None


def _add_python(
    tools: StepTools, workspace: Workspace, packages: dict[str, dict[str, set[str]]]
) -> None:
    python = tools.python = python_of(workspace, packages)
    tools.mounted += python.toolchain
    tools.path.append(python.executable.parent)
    # An installed copy of the project must not run in place of the version under test.
    roots = {root for name, found in python.packages.items() if found for root in packages[name]}
    tools.python_path += (workspace.root / root for root in sorted(roots))


def django_settings(tree: Tree, folder: str) -> dict[str, str]:
    """The instrumentation loads before the project names them, and would leave Django with none."""
    inside = (path for path in tree.entries if folder == "." or path.startswith(f"{folder}/"))
    texts = (tree.text(path) for path in inside if path.endswith(("/wsgi.py", "/asgi.py")))
    named = {module for text in texts for module in _DJANGO.findall(text)}
    return {"DJANGO_SETTINGS_MODULE": named.pop()} if len(named) == 1 else {}


def _initdb() -> Path:
    if found := shutil.which("initdb"):
        return Path(found).resolve()
    installed = [path for pattern in _POSTGRES for path in Path("/usr").glob(pattern)]
    if not installed:
        raise CannotRunError(
            "the plan starts PostgreSQL, whose `initdb` is not installed "
            "(on Debian and Ubuntu: `apt install postgresql`)"
        )
    return max(installed, key=lambda path: list(map(int, re.findall(r"\d+", str(path)))))
