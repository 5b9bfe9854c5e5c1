"""The tools that start a Python project's tests in an environment of their own making."""

import base64
import hashlib
import os
import re
import shlex
import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import platformdirs

from faultlens.core.source.makefile import Makefile
from faultlens.execution.runners.programs import toolchain_of
from faultlens.execution.runners.python.interpreter import environments_for, own_environments
from faultlens.execution.runners.recipes import spelled_out
from faultlens.execution.untracked import is_virtualenv
from faultlens.execution.workspace import Workspace

TOOLS = "tox|nox|hatch|uv|poetry|pdm|pipenv"
_NAMED = re.compile(rf"(?<![\w.-])({TOOLS})(?![\w./-])")
_SHIMMED = ("tox", "nox", "uv", "poetry", "pdm")
_TOX_SETTINGS = ("tox.ini", "tox.toml", "pyproject.toml", "setup.cfg")
_BYPASSES_PATH = re.compile(r"(?<!\S)(\S*python\S* -m |\S+/)(?=(tox|nox)(\s|$))")
_RUNS_TESTS = re.compile(r"\b(py\.?test|unittest|tox|nox|(hatch|manage\.py|django\S*) test)\b")
# These would fail or slow each rerun, and a run of the tests alone does without them.
_OTHER_WORK = re.compile(
    r"\b(docker|podman|pip3?|venv |virtualenv|coverage|pre-commit|ruff|flake8|pylint|black|isort"
    r"|mypy|pyright|pycodestyle|pyflakes|bandit|sphinx\S*|npm|yarn|pnpm)\b"
)
_COVERAGE_RUN = re.compile(
    r"(\S*python\S* -m )?\S*coverage run( (--(source|rcfile|include|omit) \S+|-(?!m )\S+))* "
)
_BARE = re.compile(r"(python3? -m )?pytest( -[qv]+)*")


class Launchers:
    def __init__(self, workspace: Workspace, command: str | None) -> None:
        self._workspace, self._command = workspace, command
        self._tree = workspace.clone.tree(workspace.project.commit)
        self._folder = workspace.files.mount_source / workspace.project.folder
        self._mounted = [workspace.files.mount_source / path for path in workspace.files.mounted]
        self._script = spelled_out(self._tree, workspace.project.folder, command or "")
        self._named = set(_NAMED.findall(self._script))

    @cached_property
    def environments(self) -> list[Path]:
        """Those of tox, nox or Hatch that the tests run in, the likeliest first."""
        tools = [tool for tool in self._made if tool in self._named]
        if not tools and not self._command and not self._has_own_pytest:
            tools = [tool for tool, made in self._made.items() if made][:1]
        words = {re.sub(r"\W", "-", word) for word in re.findall(r"[\w.-]+", self._script)}

        def likelihood(path: Path) -> tuple[bool, bool, float]:
            name = re.sub(r"\W", "-", path.name)
            is_named = any(f"{name}-".startswith((f"{word}-", f"hatch-{word}-")) for word in words)
            return _has_pytest(path), is_named, path.stat().st_mtime

        found = (path for tool in tools for path in self._made[tool])
        return sorted(found, key=likelihood, reverse=True)

    def usual_commands(self) -> Iterator[str]:
        """The project's own ways to run its tests, for a user who has named none."""
        makefile = Makefile.of(self._tree, self._workspace.project.folder)
        if target := makefile.test_target:
            recipe = "\n".join(makefile.commands([target]))
            if _RUNS_TESTS.search(recipe) and not _OTHER_WORK.search(recipe):
                yield f"make {target}"
            elif steps := _test_steps(makefile, target):
                yield steps
        environments = list(filter(_has_pytest, self.environments)) or self.environments
        names = sorted(path.name for path in environments)
        if environments and environments[0] in self._made["tox"]:
            yield shlex.join(["tox", "-e", ",".join(names)])
        elif environments and environments[0] in self._made["nox"]:
            sessions = (re.sub(r"-3-(\d+)$", r"-3.\1", name) for name in names)
            yield shlex.join(["nox", "-s", *sessions])
        elif any(name.startswith("hatch-test") for name in names):
            yield "hatch test"

    @property
    def tox_sets_variables(self) -> bool:
        """Then its environment's pytest, started without tox, may fail where tox would not."""
        names = (str(Path(self._workspace.project.folder, name)) for name in _TOX_SETTINGS)
        settings = "\n".join(self._tree.text(name) for name in names if name in self._tree)
        is_toxs = any(path in self._made["tox"] for path in self.environments)
        return is_toxs and bool(re.search(r"(?m)^\s*set_?env\b", settings))

    def through_shims(self, command: str) -> str:
        return _BYPASSES_PATH.sub("", command)

    def path(self, python: Path) -> list[Path]:
        """The folders to put first on PATH. Writes the shims that the command needs."""
        workspace = self._workspace
        tools = [tool for tool in _SHIMMED if tool in self._named]
        # A recipe that sets its own PYTHONPATH would drop the collector from it.
        if "PYTHONPATH" in self._script.removeprefix(self._command or ""):
            tools += ("python", "python3", "pytest")
        if not tools:
            return [python.parent]
        folder = Path(tempfile.mkdtemp(dir=workspace.files.exchange), "bin")
        folder.mkdir()
        script = shutil.copy(Path(__file__).with_name("shim.py"), folder.parent)
        for tool in tools:
            start = shlex.join([str(python), "-IS", str(script), tool])
            (folder / tool).write_text(f'#!/bin/sh\nexec {start} "$@"\n')
            (folder / tool).chmod(0o755)
        own = (path.relative_to(workspace.files.mount_source) for path in self._own)
        return [
            folder,
            python.parent,
            *(workspace.root / path / "bin" for path in own),
            *self._beside,
        ]

    def variables(self, python: Path) -> dict[str, str]:
        # `uv run` would otherwise try to install into the read-only environment.
        env = {"UV_NO_SYNC": "1"}
        if self._named:
            env |= {"UV_OFFLINE": "1", "UV_PYTHON_DOWNLOADS": "never", "PIP_NO_INDEX": "1"}
            # The user's caches are of no use here, and must not seem to be what a test lacks.
            app_data = self._workspace.files.exchange / "virtualenv"
            env |= {"UV_NO_CACHE": "1", "VIRTUALENV_OVERRIDE_APP_DATA": str(app_data)}
        if self._named & {"uv", "poetry", "pdm", "pipenv"} and not self.environments:
            prefix = python.parent.parent
            names = ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT") if is_virtualenv(prefix) else ()
            env |= dict.fromkeys(names, str(prefix))
        if "hatch" in self._named and self._workspace.sandbox.isolates:
            env["HATCH_DATA_DIR"] = str(_hatch_data())
            # Hatch cannot be told to leave dependencies alone, but it can be given an installer.
            env["HATCH_ENV_TYPE_VIRTUAL_UV_PATH"] = shutil.which("true") or "true"
        return env

    def toolchain(self) -> list[Path]:
        """What the tools and their environments need. A set-up command's links are not followed."""
        search = os.pathsep.join([*map(str, self._beside), *os.get_exec_path()])
        programs = [Path(p) for tool in self._named if (p := shutil.which(tool, path=search))]
        pythons = [program.resolve().with_name("python") for program in programs]
        if self._named and not self._workspace.installed:
            pythons += (path / "bin" / "python" for path in (*self._own, *self.environments))
        found = [path for program in (*programs, *pythons) for path in toolchain_of(str(program))]
        # Where `pip install --user` puts a tool's packages.
        is_users = any(p.resolve().parent == Path.home() / ".local/bin" for p in programs)
        return found + [*Path.home().glob(".local/lib/python*")] * is_users

    @cached_property
    def _beside(self) -> list[Path]:
        """The folders outside the checkout of the tools that the command names by a path."""
        starts = (found[1].split()[0] for found in _BYPASSES_PATH.finditer(self._command or ""))
        return [Path(f"{start}x").parent for start in starts if start.startswith("/")]

    @cached_property
    def _own(self) -> list[Path]:
        return environments_for(self._folder, self._mounted)

    @cached_property
    def _has_own_pytest(self) -> bool:
        if not any(self._made.values()) or self._workspace.settings.tests.python:
            return True
        pythons = [] if self._workspace.installed else own_environments(self._folder, self._mounted)
        own = [*self._own, *(Path(python).parent.parent for python in pythons)]
        active = [Path(prefix) for prefix in [os.environ.get("VIRTUAL_ENV")] if prefix]
        return any(map(_has_pytest, (own or active)[:1]))

    @cached_property
    def _made(self) -> dict[str, list[Path]]:
        """Each tool's environments, less its private ones and those of too old a Python."""
        made = {
            tool: [path for path in self._mounted if path.parent == self._folder / f".{tool}"]
            for tool in ("tox", "nox", "hatch")
        }
        if not self._workspace.installed:
            # Hatch files a project's environments under a hash of its path.
            place = str(self._folder).casefold() if sys.platform == "darwin" else str(self._folder)
            key = base64.urlsafe_b64encode(hashlib.sha256(os.fsencode(place)).digest())[:8]
            made["hatch"] += _hatch_data().glob(f"env/virtual/*/{key.decode()}/*")
        return {tool: list(filter(_is_for_tests, paths)) for tool, paths in made.items()}


def _test_steps(makefile: Makefile, target: str) -> str | None:
    """A target's tests without its other work, if it gives them variables or arguments."""
    steps = [step.strip() for line in makefile.commands([target]) for step in line.split("&&")]
    tests = [step for step in steps if _RUNS_TESTS.search(step) and "install" not in step.split()]
    if not tests or any(step.startswith("cd ") for step in steps):
        return None
    exports = (f"export {name}={shlex.quote(it)}" for name, it in makefile.exported.items())
    command = _COVERAGE_RUN.sub("python ", " && ".join([*exports, *tests]))
    is_plain = "$" not in command and not _OTHER_WORK.search(command)
    return command if is_plain and not _BARE.fullmatch(command) else None


def _hatch_data() -> Path:
    return Path(os.environ.get("HATCH_DATA_DIR") or platformdirs.user_data_dir("hatch", False))


def _is_for_tests(path: Path) -> bool:
    is_old = any(path.glob("lib/python2.*")) or any(path.glob("lib/python3.[0-6]"))
    is_private = path.name.startswith(".") or path.name.endswith("-build")
    return is_virtualenv(path) and not is_old and not is_private


def _has_pytest(environment: Path) -> bool:
    return any(environment.glob("lib/*/site-packages/_pytest"))
