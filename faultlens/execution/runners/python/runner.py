"""Runs a Python project's own test command with the collector on its path."""

import copy
import dataclasses
import os
import re
import shlex
import shutil
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Self

from faultlens.core.errors import CannotRunError
from faultlens.core.stacks.models import Stack
from faultlens.execution.clone import Version
from faultlens.execution.exchange import write_plan
from faultlens.execution.missing_modules import uninstalled_package
from faultlens.execution.results import RunResult, member_prefixes
from faultlens.execution.runners import phrases
from faultlens.execution.runners.fallback import FirstThatFits
from faultlens.execution.runners.protocol import Runner, RunSpec
from faultlens.execution.runners.python import layout
from faultlens.execution.runners.python.inside import python_of
from faultlens.execution.runners.python.journal import PythonJournal
from faultlens.execution.runners.python.launchers import Launchers
from faultlens.execution.runners.watchdog import Watchdog
from faultlens.execution.sandboxes.job import Job
from faultlens.execution.supervise import Exit
from faultlens.execution.workspace import Workspace
from faultlens.store.redaction.redactor import PLACEHOLDER_PREFIX, Redactor

_INJECTED = Path(__file__).parents[2] / "injected"
# A test that takes its process down must not hide the tests after it.
_MAX_RESTARTS = 5
# Beyond the collector's own limit, which cannot interrupt code that is stuck outside Python.
_GRACE_S = 10
# pytest's exit statuses: nothing was collected; it was interrupted, or failed within itself.
_NO_TESTS, _CUT_SHORT = 5, (2, 3)
_NOT_IMPORTED = re.compile(
    r"No module named '(?P<module>[\w.]+)'"
    r"|cannot import name '(?P<name>\w+)' from [a-z ]*'(?P<package>[\w.]+)'"
)
_ONLY_PYTEST = re.compile(
    r"(?:(?!PATH=)\w+=[\w./:,-]* )*"
    r"(?P<program>[\w./-]*(?:python[\d.]*(?= -m pytest)|pytest))(?: [\w ./:=,@%+'\"-]*)?"
)
_MAKE_ERROR = re.compile(r"^g?make\S*: \*\*\* .*Error (\d+)$", re.MULTILINE)


def python_runner(workspace: Workspace, redactor: Redactor) -> Runner | None:
    project = workspace.project
    if not any(path.endswith(".py") for path in workspace.clone.tree(project.commit).entries):
        return None
    launchers = Launchers(workspace, None)
    usual: list[str | None] = [] if project.command else list(launchers.usual_commands())
    if not usual:
        return PythonRunner(workspace, redactor, project.command)
    usual += [None] * (not launchers.tox_sets_variables)
    runners = [partial(PythonRunner, workspace, redactor, command) for command in usual]
    return FirstThatFits(workspace.clone.version(project.commit), runners)


class PythonRunner:
    def __init__(self, workspace: Workspace, redactor: Redactor, command: str | None) -> None:
        self._workspace, self._redactor = workspace, redactor
        self._tree = workspace.clone.tree(workspace.project.commit)
        self._packages = layout.importable(self._tree)
        self._launchers = Launchers(workspace, command)
        self._python = python_of(workspace, self._packages, self._launchers)
        self.notes: list[str] = []
        self.command = command or self._default_command()
        self._kind = "pytest"
        self._job = self._make_job()
        self._is_bare = self._is_only_pytest()

    def run(self, version: Version, spec: RunSpec) -> RunResult:
        tree = self._workspace.clone.tree(version.tree)
        journal = PythonJournal(tree, self._redactor)
        limits = self._workspace.settings.tests
        only_hung = spec.tests is not None and set(spec.tests) <= set(spec.hung)
        silence_s = _GRACE_S + (limits.hang_timeout_s if only_hung else limits.test_timeout_s)
        silence_s += spec.trials.limit_s if spec.trials else 0
        watchdog = Watchdog(
            self._workspace, spec, restarts=_MAX_RESTARTS, grace_s=_GRACE_S, silence_s=silence_s
        )
        fork_key = (version.tree, frozenset(spec.tests)) if spec.tests and self._is_bare else None
        for folder in watchdog.attempts():
            env = {"FAULTLENS_PLAN": str(self._write_plan(version, spec, folder, journal.done))}
            if not self._python.has_bytecode:
                env["PYTHONPYCACHEPREFIX"] = str(self._workspace.bytecode)
            job = dataclasses.replace(self._job, env={**self._job.env, **env}, fork_key=fork_key)
            exit_ = watchdog.run(version, job, folder, journal)
            if not journal.conclude(exit_, watchdog.overdue):
                break
        # make ends with 2 whatever the status of the step that failed.
        if exit_.status == 2 and (step := _MAKE_ERROR.search(exit_.output)):
            exit_ = dataclasses.replace(exit_, status=int(step[1]))
        complete = journal.is_complete
        self._refuse_foreign_code(journal.foreign)
        self._kind = journal.runner or self._kind
        runtime = journal.python and f"Python {journal.python}"
        if spec.screen:
            return RunResult({}, runtime=runtime, screened=journal.screened)
        if spec.trials:
            trials = {n: RunResult({result.test: result}) for n, result in journal.trials.items()}
            return RunResult({}, runtime=runtime, trials=trials)
        if journal.runner and complete and not journal.results and exit_.status in (0, _NO_TESTS):
            return RunResult({}, f"`{self.command}` found no tests", runtime, is_empty=True)
        # Some other step of the command, or a plugin, can fail it while every test passes.
        explained = exit_.status in (0, _NO_TESTS) or any(
            r.failed for r in journal.results.values()
        )
        whole = complete and journal.results and explained and exit_.status not in _CUT_SHORT
        return RunResult(
            journal.results,
            None if whole else self._error(journal, exit_, watchdog.error),
            runtime,
            can_follow=True,
            can_record=True,
            can_screen=True,
            can_provoke=True,
        )

    def moved_to(self, workspace: Workspace) -> Self:
        other = copy.copy(self)
        other._workspace = workspace
        return other

    def command_for(self, tests: Collection[str]) -> str:
        project = self._workspace.project
        python = self._shown(self._python.executable)
        # A redacted parameter cannot be typed, and a conftest.py is reached through its folder.
        names = (test.partition("[")[0] if PLACEHOLDER_PREFIX in test else test for test in tests)
        names = (re.sub(r"(^|/)conftest\.py$", "", name) or "." for name in names)
        django = re.search(r"\S*manage\.py test", self.command)
        words = [python, *(django[0].split() if django else ["-m", self._kind])]
        words += dict.fromkeys(names)
        variables = re.findall(r"(?:^|\s)([A-Z_][A-Z\d_]*=\S+)", self.command)
        if start := re.search(r"unittest discover.* -s (\S+)", self.command):
            variables.append(f"PYTHONPATH={start[1]}")
        typed = " ".join([*variables, shlex.join(words)])
        return phrases.as_typed(self._workspace, project.folder, typed)

    def missing_dependency(self, stack: Stack) -> str | None:
        if built := self._only_installed(stack.exceptions[0].message or ""):
            return f"it imports {built}, which the project's build makes and the clone lacks"
        if not (missing := uninstalled_package(stack.exceptions[0].message or "")):
            return phrases.refused_by_sandbox(self._workspace, stack)
        module = missing.package
        if module in self._packages:
            why = "is part of this project, which is not installed"
        elif other := self._environment_with(module):
            why = f"is installed in {other} but not"
        elif listing := layout.declaring_file(self._tree, module):
            why = f"is required by {listing} but not installed"
        else:
            return None
        return (
            f"the module {module} {why} for {self._python.executable}; "
            "install it there, or name the right environment with --test-command"
        )

    def _only_installed(self, message: str) -> Path | None:
        """A module that the installed copy of the project has, and that no commit has had."""
        if not (found := _NOT_IMPORTED.match(message)):
            return None
        top, *inner = (found["module"] or f"{found['package']}.{found['name']}").split(".")
        stem = "/".join([top, *inner])
        for place in self._python.packages.get(top, ()) if inner else ():
            for file in place.parent.glob(f"{stem}.*") if "site-packages" in place.parts else ():
                paths = [f"{root}/{stem}.py" for root in self._packages[top]]
                log = ("rev-list", "-1", self._workspace.project.commit, "--", *paths)
                if not self._workspace.clone.git.text(*log):
                    return file
        return None

    def _environment_with(self, module: str) -> str | None:
        """Another environment of the checkout, such as one that tox or nox made."""
        top = self._workspace.files.checkout / self._workspace.project.folder
        for folder in ("*", ".tox/*", ".nox/*"):
            for found in top.glob(f"{folder}/lib/python*/site-packages/{module}*"):
                if found.name in (module, f"{module}.py"):
                    return str(found.parents[3].relative_to(top))
        return None

    def _default_command(self) -> str:
        tree, folder = self._tree, self._workspace.project.folder
        is_pytests = self._python.has_pytest and not layout.is_for_djangos_runner(tree, folder)
        arguments = ["-m", "pytest"] if is_pytests else layout.unittest_arguments(tree, folder)
        if not arguments:
            raise CannotRunError(
                f"the tests need pytest, which is not installed for {self._python.executable}"
            )
        return shlex.join([self._shown(self._python.executable), *arguments])

    def _is_only_pytest(self) -> bool:
        """Whether the command has no other step, and no word that the shell makes of files."""
        if not (found := _ONLY_PYTEST.fullmatch(self.command)) or self._launchers.environments:
            return False
        program, own = found["program"], self._python.executable.parent
        folder = self._workspace.files.checkout / self._workspace.project.folder
        file = Path(os.path.normpath((folder if "/" in program else own) / program))
        return file.parent == own and file.exists()

    def _shown(self, path: Path) -> str:
        folder = self._workspace.files.checkout / self._workspace.project.folder
        return str(path.relative_to(folder) if path.is_relative_to(folder) else path)

    def _make_job(self) -> Job:
        workspace, python = self._workspace, self._python
        exchange = workspace.files.exchange
        # A copy, so that its bytecode is kept between runs.
        shutil.copytree(_INJECTED, exchange / "injected", dirs_exist_ok=True)
        ours = os.pathsep.join(map(str, [exchange / "injected", *self._redirected_roots()]))
        stated = workspace.project.variables.get("PYTHONPATH", os.environ.get("PYTHONPATH"))
        theirs = workspace.relocated(stated or "")
        path = [*self._launchers.path(python.executable), os.environ.get("PATH", "")]
        env = {
            **self._launchers.variables(python.executable),
            "PATH": os.pathsep.join(map(str, path)),
            "PYTHONPATH": os.pathsep.join(filter(None, [ours, theirs])),
            "PYTHONUSERBASE": str(python.user_base),
            "PYTEST_PLUGINS": "faultlens_collector.pytest_plugin",
            "FAULTLENS_PYTHONPATH": ours,
            "FAULTLENS_PROJECT": str(workspace.root),
        }
        # A command that sets its own path would otherwise drop the collector from it.
        command = re.sub(r"\bPYTHONPATH=", 'PYTHONPATH="$FAULTLENS_PYTHONPATH":', self.command)
        command = self._launchers.through_shims(command)
        programs = filter(None, map(shutil.which, shlex.split(self.command)[:1]))
        toolchain = [*python.toolchain, *self._launchers.toolchain()]
        for program in map(Path, programs):
            if program.is_absolute() and not any(map(program.is_relative_to, toolchain)):
                toolchain.append(program)
        return Job(workspace.relocated(command), workspace.project.folder, env, toolchain)

    def _redirected_roots(self) -> list[Path]:
        """Folders of the clone that must come before an installed copy of the same code."""
        workspace, roots = self._workspace, dict[Path, None]()
        mounted = [workspace.root / path for path in workspace.files.mounted]
        for name, places in self._python.packages.items():
            for place in places:
                in_clone = place.is_relative_to(workspace.root) and not any(
                    map(place.is_relative_to, mounted)
                )
                for root, files in self._packages[name].items():
                    if not in_clone and any((place.parent / file).exists() for file in files):
                        roots[workspace.root / root] = None
                        self.notes.append(
                            f"{name} is installed from {place}, so the tests were pointed at "
                            "the version under test through PYTHONPATH"
                        )
        return list(roots)

    def _refuse_foreign_code(self, foreign: dict[str, str]) -> None:
        for module, file in foreign.items():
            stem = module.replace(".", "/")
            twins = [
                self._workspace.root / root / twin
                for root, files in self._packages[module.partition(".")[0]].items()
                for twin in files & {f"{stem}.py", f"{stem}/__init__.py"}
            ]
            # An older commit may lack a twin, and then have a mounted file in its place.
            if twins and Path(file) not in twins and file.endswith(".py"):
                raise CannotRunError(
                    f"the tests import {module} from {file} and not from the repository, "
                    "so no run of them would say anything about a commit or a patch"
                )

    def _write_plan(self, version: Version, spec: RunSpec, journal: Path, done: list[str]) -> Path:
        limits, tests = self._workspace.settings.tests, spec.tests or {}
        prefixes = [
            p for test, scope in tests.items() if scope == "file" for p in member_prefixes(test)
        ]
        # The runner knows a test with a secret in its id only by the part before the secret.
        prefixes += [
            test.partition(PLACEHOLDER_PREFIX)[0] for test in tests if PLACEHOLDER_PREFIX in test
        ]
        files = self._workspace.clone.tree(version.tree).entries
        plan = {
            "root": str(self._workspace.root),
            "journal": str(journal),
            "files": [path for path in files if path.endswith((".py", ".txt", ".rst", ".md"))],
            "packages": list(self._packages),
            "select": None if spec.tests is None else list(tests),
            "prefixes": prefixes,
            "done": done,
            "trace": spec.trace,
            "follow": spec.follow,
            "record": None if spec.record is None else list(spec.record),
            "screen": spec.screen and spec.screen.as_json(),
            "trials": spec.trials and spec.trials.as_json(),
            "timeout": limits.test_timeout_s,
            "hang_timeout": limits.hang_timeout_s,
            "hung": list(spec.hung),
        }
        return write_plan(self._workspace, plan)

    def _error(self, journal: PythonJournal, exit_: Exit, error: str | None) -> str:
        if error:
            what = error
        elif journal.runner is None:
            what = f"ended with status {exit_.status} without running pytest or unittest"
        elif journal.results:
            what = f"ended with status {exit_.status} for a cause other than a failing test"
        else:
            what = "could not start its tests"
        return self._redactor.text(phrases.error(self.command, what, exit_))
