"""For a command that runs a linter or a type checker as well as a test tool."""

import re
from collections.abc import Callable, Collection

from faultlens.core.errors import CannotRunError
from faultlens.core.stacks.diagnostics import is_diagnostic
from faultlens.core.stacks.models import Stack
from faultlens.execution.clone import Version
from faultlens.execution.results import RunResult
from faultlens.execution.runners.protocol import Runner, RunSpec, runner_in
from faultlens.execution.workspace import Workspace

CHECKERS = "mypy|pyright|ruff|flake8|pyflakes|pylint|tsc|eslint|shellcheck|vet"
names_a_checker = re.compile(rf"\b({CHECKERS})\b").search


class TestsOrChecks:
    """The test tool's runner, unless the commit under investigation is red from a diagnostic.

    The whole command is then the test, since the test tool may never start.
    """

    def __init__(self, head: Version, tests: Runner, whole: Callable[[], Runner]) -> None:
        self._head, self._runner = head, tests
        self._whole: Callable[[], Runner] | None = whole
        self.command, self.notes = tests.command, list(tests.notes)

    def run(self, version: Version, spec: RunSpec) -> RunResult:
        # A rerun of some tests may leave the checkers out, so only the whole suite can tell.
        if self._whole and any(test.startswith(self.command) for test in spec.tests or ()):
            self.run(self._head, RunSpec())
        suite = self._runner.run(version, spec)
        if (whole := self._whole) and version == self._head and spec.tests is None:
            self._whole = None
            if suite.error and not any(result.failed for result in suite.results.values()):
                suite = self._diagnosed(whole(), spec) or suite
        self.notes[:] = self._runner.notes
        return suite

    def moved_to(self, workspace: Workspace) -> Runner | None:
        return runner_in(self._runner, workspace)

    def command_for(self, tests: Collection[str]) -> str:
        return self._runner.command_for(tests)

    def missing_dependency(self, stack: Stack) -> str | None:
        return self._runner.missing_dependency(stack)

    def _diagnosed(self, runner: Runner, spec: RunSpec) -> RunResult | None:
        try:
            suite = runner.run(self._head, spec)
        except CannotRunError:
            return None
        stacks = (result.stack for result in suite.results.values() if result.stack)
        if not any(is_diagnostic(stack.exceptions[0]) for stack in stacks):
            return None
        self._runner = runner
        return suite
