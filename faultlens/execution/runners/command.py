"""Runs any command. Its tests are those of the JUnit XML that it writes, or else it is the test."""

import os
import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from faultlens.core.errors import CannotRunError, InputError
from faultlens.core.git.repository import Tree
from faultlens.core.source.roles import is_test_path
from faultlens.core.stacks.models import Raised, Stack
from faultlens.core.stacks.parse import find_stacks
from faultlens.core.stacks.signature import Signature
from faultlens.execution.clone import Version
from faultlens.execution.missing_modules import missing_modules
from faultlens.execution.results import RunResult, TestResult
from faultlens.execution.runners import phrases, reports
from faultlens.execution.runners.go import command as go
from faultlens.execution.runners.node import managers as node
from faultlens.execution.runners.programs import toolchain_of
from faultlens.execution.runners.protocol import RunSpec
from faultlens.execution.sandboxes.job import Job
from faultlens.execution.supervise import Exit
from faultlens.execution.untracked import is_virtualenv
from faultlens.execution.workspace import Workspace
from faultlens.ingest.resolve import Resolver
from faultlens.store.redaction.redactor import Redactor

_RUNTIME = "the shell"
# What a script may call without the command naming it.
_LIKELY_PROGRAMS = ("python3", "java", *node.PROGRAMS)
# The shell's statuses for a program that is not executable or not there, and make's word of them.
_NOT_STARTED = (126, 127)
_MAKE_NOT_STARTED = re.compile(r"^g?make\S*: \*\*\* (.*Error 12[67]$|No (rule|targets))", re.M)
_ERROR = re.compile(r"error|fail|fatal|panic|assert|exception|expected|not ok|differ", re.I)
# Lines that are the same whatever went wrong: a wrapper's last words, and totals.
_SAYS_NOTHING = re.compile(
    r"g?make\S*: |npm (ERR!|error|notice)|.*\b(ELIFECYCLE|exit (code|status))\b|\W*FAIL(ED)?\W*$"
    r"|.*(\b\d+ (\w+ )?(fail|error|pass)|\b(fail|error|pass)\w*[:=]? ?\d+(\W*$|[,;)]))",
    re.IGNORECASE,
)
_FAILURE = re.compile(
    r"\b(FAIL(ED|URE)?|Failed|not ok|panicked|(Assertion|[A-Z]\w+)(Error|Exception)|error\b)|[✗✖✘]"
)
_PASS = re.compile(r"[✓✔]|^ok\b|\bok$|\bPASS(ED)?\b|\bPassed\b")
_DETAILS_KEPT = 8000


class CommandRunner:
    def __init__(self, workspace: Workspace, redactor: Redactor, command: str) -> None:
        self._workspace, self._redactor = workspace, redactor
        self.command = command
        self.notes: list[str] = []
        self._head = workspace.clone.version(workspace.project.commit)
        self._words = re.findall(r"[\w./~+-]+", command)
        self._job = self._make_job()
        # Whether it writes no report at the commit under investigation. None until that has run.
        self._is_the_test: bool | None = None
        # What it printed of its failures in every run at that commit.
        self._signature = Signature("", "", None, None, None)
        self._symptoms: Counter[str] | None = None

    def run(self, version: Version, spec: RunSpec) -> RunResult:
        if self._is_the_test is None and version != self._head:
            self.run(self._head, RunSpec())
        exit_ = self._workspace.run(version, self._job)
        if exit_.status in _NOT_STARTED or (
            exit_.status and _MAKE_NOT_STARTED.search(exit_.output)
        ):
            raise CannotRunError(self._error("could not be started", exit_))
        if exit_.status is None:
            return RunResult({}, self._error(exit_.limit or "was ended", exit_), _RUNTIME)
        tree, run_error = self._workspace.clone.tree(version.tree), None
        files = reports.written_reports(self._workspace.clone)
        self._settle(is_the_test=not files)
        try:
            results = reports.read_reports(files, tree, self._redactor)
        except InputError as error:
            return RunResult({}, self._error(f"wrote a broken report, {error}", exit_), _RUNTIME)
        spec.on_progress(len(results))
        if self._is_the_test:
            reports.add(results, self._as_a_test(exit_, version, tree))
        elif exit_.status and not any(result.failed for result in results.values()):
            what = f"ended with status {exit_.status}, though no report shows a failure"
            run_error = self._error(what, exit_)
        elif not results:
            return RunResult(
                {}, f"`{self.command}` reported no tests", _RUNTIME, is_empty=bool(files)
            )
        return RunResult(spec.chosen(results), run_error, _RUNTIME, is_selective=False)

    def command_for(self, tests: Collection[str]) -> str:
        return phrases.as_typed(self._workspace, self._workspace.project.folder, self.command)

    def missing_dependency(self, stack: Stack) -> str | None:
        raised = stack.exceptions[0]
        is_ours = any(frame.in_repo for frame in raised.frames)
        if (raised.message or "").startswith("Cannot find module '.") and not is_ours:
            return "a program that the command starts cannot find its own files in the sandbox"
        for missing in missing_modules(raised.message or ""):
            if not missing.is_among(self._workspace.clone.tree(self._head.tree).entries):
                return f"the module {missing.package} is not installed"
        return phrases.refused_by_sandbox(self._workspace, stack)

    def _settle(self, *, is_the_test: bool) -> None:
        if self._is_the_test is not None:
            return
        self._is_the_test = is_the_test
        command = self._redactor.text(self.command)
        self.notes.append(
            f"`{command}` wrote no JUnit XML, so it counts as one test. Reruns know only its "
            "exit status and what it prints."
            if is_the_test
            else f"`{command}` cannot be asked for single tests, so every rerun ran all of them."
        )

    def _as_a_test(self, exit_: Exit, version: Version, tree: Tree) -> TestResult:
        output, folder = phrases.plain(exit_.output), self._workspace.project.folder
        named = (posixpath.normpath(posixpath.join(folder, word)) for word in self._words)
        test = self._redactor.text(self.command)
        script = next(filter(tree.__contains__, named), None)
        if not exit_.status:
            return TestResult(test, "passed", name=test, path=script)
        told = Stack([Raised(f"ExitStatus{exit_.status}", _last_error(output))])
        resolve = Resolver(tree, self._redactor).stacks.stack
        stacks = list(map(resolve, [told, *find_stacks(output)]))
        stack, symptoms = stacks[-1], _symptoms(output, stacks, tree)
        # One command can hold many failures. An older commit fails the same way only with all.
        is_alike = version != self._head and Signature.of(stack).matches(self._signature)
        if is_alike and self._symptoms and (absent := self._symptoms - symptoms):
            message = f"it fails, but without {self._redactor.text(min(absent))}"
            stack = Stack([Raised("OtherFailure", message)])
        elif version == self._head and not self._workspace.accesses:
            self._signature = Signature.of(stack)
            self._symptoms = symptoms & (symptoms if self._symptoms is None else self._symptoms)
        return TestResult(
            test,
            "failed",
            name=test,
            path=script,
            stack=stack,
            summary=(stack.exceptions[0].message or "").partition("\n")[0],
            details=self._redactor.text(output)[-_DETAILS_KEPT:],
        )

    def _make_job(self) -> Job:
        workspace, files = self._workspace, self._workspace.files
        folder = Path(workspace.project.folder)
        near = [path for path in files.mounted if folder.is_relative_to(Path(path).parent)]
        environments = [path for path in near if is_virtualenv(files.mount_source / path)]
        path = [workspace.root / path / "bin" for path in environments]
        path += (workspace.root / p / ".bin" for p in near if Path(p).name == "node_modules")
        programs = [
            *_LIKELY_PROGRAMS,
            *self._words,
            *(str(files.mount_source / path / "bin" / "python") for path in environments),
        ]
        env, toolchain = dict(node.OFFLINE), list[Path]()
        if any(file.endswith("go.mod") for file in workspace.clone.tree(self._head.tree).entries):
            for_go, toolchain = go.offline(workspace)
            env |= for_go
        toolchain += (folder for program in programs for folder in toolchain_of(program))
        command = workspace.relocated(self.command)
        first = shlex.quote("".join(f"{folder}{os.pathsep}" for folder in path))
        return Job(f'PATH={first}"$PATH"\n{command}', workspace.project.folder, env, toolchain)

    def _error(self, what: str, exit_: Exit) -> str:
        return self._redactor.text(phrases.error(self.command, what, exit_))


def _symptoms(output: str, stacks: list[Stack], tree: Tree) -> Counter[str]:
    """The lines that tell of a failure, without numbers, and the statements that failed."""
    lines = (line.strip() for line in output.splitlines())
    told = (line for line in lines if _FAILURE.search(line) and not _PASS.search(line))
    masked = (Signature.of(Stack([Raised(None, line)])).message for line in told)
    frames = (frame for stack in stacks for frame in stack.exceptions[0].frames)
    # Of the tests only: the product's statements change from commit to commit.
    places = ((f.path, f.line) for f in frames if f.in_repo and f.line and is_test_path(f.path))
    statements = ("".join(tree.lines(path)[line - 1 : line]).strip() for path, line in places)
    return Counter([*(line for line in masked if not _SAYS_NOTHING.match(line)), *statements])


def _last_error(output: str) -> str:
    lines = [line.strip()[:1000] for line in output.splitlines() if line.strip()]
    telling = [line for line in lines if not _SAYS_NOTHING.match(line) and not _PASS.search(line)]
    errors = list(filter(_ERROR.search, telling))
    return (errors or telling or lines or ["it printed nothing"])[-1]
