"""Runs any command. Its tests are those of the JUnit XML that it writes, or else it is the test."""

import dataclasses
import os
import posixpath
import re
import shlex
import tempfile
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from faultlens.core.errors import CannotRunError, InputError
from faultlens.core.git.repository import Tree
from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.core.stacks.parse import find_stacks
from faultlens.core.stacks.signature import Signature
from faultlens.execution.clone import Version
from faultlens.execution.missing_modules import missing_modules
from faultlens.execution.results import RunResult, TestResult
from faultlens.execution.runners import phrases, printed, reports
from faultlens.execution.runners.build_errors import diagnosed
from faultlens.execution.runners.crashes import Backtraces, with_frames
from faultlens.execution.runners.go import command as go
from faultlens.execution.runners.node import managers as node
from faultlens.execution.runners.programs import toolchain_of
from faultlens.execution.runners.protocol import RunSpec
from faultlens.execution.runners.recipes import spelled_out
from faultlens.execution.runners.script_checks import ScriptChecks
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
_CRASHES = ("SIGSEGV", "SIGABRT", "SIGFPE", "SIGILL", "SIGBUS")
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
        self._signature: Signature | None = None
        self._symptoms: Counter[str] | None = None
        self._checks: ScriptChecks | None = None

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
        try:
            results = reports.read_reports(files, tree, self._redactor)
        except InputError as error:
            self._settle(is_the_test=False)
            return RunResult({}, self._error(f"wrote a broken report, {error}", exit_), _RUNTIME)
        output = phrases.plain(exit_.output)
        is_unexplained = exit_.status and not any(result.failed for result in results.values())
        errors = self._diagnosed(output, tree) if is_unexplained else None
        self._settle(is_the_test=not files or bool(errors))
        spec.on_progress(len(results))
        if self._is_the_test:
            for result in self._as_tests(exit_.status, output, errors, version):
                reports.add(results, result)
        elif is_unexplained:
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

    def _diagnosed(self, output: str, tree: Tree) -> Stack | None:
        """A compiler's or a checker's errors in the repository, unless a test has failed too."""
        errors = diagnosed(output, tree, self._redactor, self._workspace.project.folder)
        if not errors or not errors.exceptions[0].frames[0].in_repo or find_stacks(output):
            return None
        # The error that the case is about leads, whichever others an older commit has.
        each = [Raised(r.type, r.message, r.frames) for r in errors.exceptions]
        same = [r for r in each if self._signature and Signature.of(Stack([r])) == self._signature]
        return errors if not same or same[0] == each[0] else Stack(same[:1])

    def _as_tests(
        self, status: int, output: str, errors: Stack | None, version: Version
    ) -> list[TestResult]:
        tree, folder = self._workspace.clone.tree(version.tree), self._workspace.project.folder
        named = (posixpath.normpath(posixpath.join(folder, word)) for word in self._words)
        test, script = (
            self._redactor.text(self.command),
            next(filter(tree.__contains__, named), None),
        )
        details = self._redactor.text(output)
        stack = (errors or self._failure(status, output, version)) if status else None
        if version == self._head and stack and not self._workspace.accesses:
            self._signature = Signature.of(stack)
        if not self._checks:
            is_plain = stack and version == self._head and not stack.exceptions[0].frames
            self._checks = ScriptChecks(test, script, status, details if is_plain else "")
            if self._checks.are_several:
                self.notes[:] = [
                    f"`{test}` wrote no JUnit XML, so each failure that it names counts as a test."
                ]
        checks = []
        if self._checks.are_several:
            checks = self._checks.results(status, details, spelled_out(tree, folder, self.command))
        if checks and (not stack or printed.named_failures(details)):
            return checks
        whole = TestResult(
            test,
            "failed" if stack else "passed",
            name=test,
            path=script,
            stack=stack,
            summary=phrases.summary(stack),
            details=details[-_DETAILS_KEPT:] if stack else None,
        )
        return [*checks, whole]

    def _failure(self, status: int, output: str, version: Version) -> Stack:
        tree = self._workspace.clone.tree(version.tree)
        resolver = Resolver(tree, self._redactor).stacks
        stacks = list(map(resolver.stack, find_stacks(output)))
        signal = phrases.signal_of(status)
        signal = signal if signal in _CRASHES else printed.crash_signal(output)
        if signal and not stacks:
            backtrace = resolver.frames(self._backtrace(version))
            stacks = [with_frames(phrases.died(signal=signal), backtrace)]
        stack = stacks[-1] if stacks else resolver.stack(printed.exit_failure(status, output))
        symptoms, known = printed.symptoms(output, stacks, tree), self._symptoms
        # One command can hold many failures. An older commit fails the same way only with all.
        is_alike = self._signature and Signature.of(stack).matches(self._signature)
        if version != self._head and is_alike and known and (absent := known - symptoms):
            message = f"it fails, but without {self._redactor.text(min(absent))}"
            return Stack([Raised("OtherFailure", message)])
        if version == self._head and not self._workspace.accesses:
            self._symptoms = symptoms & (symptoms if known is None else known)
        return stack

    def _backtrace(self, version: Version) -> list[Frame]:
        with tempfile.TemporaryDirectory(dir=self._workspace.files.exchange) as scratch:
            backtraces = Backtraces(Path(scratch))
            again = backtraces.around(0, shlex.join(["sh", "-c", self._job.command]))
            script = "\n".join([backtraces.set_up, backtraces.debug_builds, again])
            self._workspace.run(version, dataclasses.replace(self._job, command=script))
            return backtraces.frames(0)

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
