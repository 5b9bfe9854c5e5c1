"""For a command such as `make test`, of which only a run shows what test tool it starts."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from faultlens.core.errors import CannotRunError
from faultlens.core.stacks.models import Stack
from faultlens.execution.clone import Version
from faultlens.execution.results import RunResult
from faultlens.execution.runners.protocol import Runner, RunSpec, runner_in
from faultlens.execution.workspace import Workspace


class FirstThatFits:
    """Keeps the first runner that sees its tool start, or else the last.

    That is judged once, at the commit under investigation. An old commit that does not build
    must not change how all the others are run.
    """

    def __init__(self, head: Version, candidates: Sequence[Callable[[], Runner | None]]) -> None:
        self._head, self._untried = head, list(candidates)
        self._next()

    def run(self, version: Version, spec: RunSpec) -> RunResult:
        while self._untried:
            suite = self._runner.run(self._head, spec if version == self._head else RunSpec({}))
            if not suite.runtime:
                self._next()
                continue
            self._untried.clear()
            if version == self._head:
                return suite
        return self._runner.run(version, spec)

    def moved_to(self, workspace: Workspace) -> Runner | None:
        return runner_in(self._runner, workspace)

    def command_for(self, tests: Collection[str]) -> str:
        return self._runner.command_for(tests)

    def missing_dependency(self, stack: Stack) -> str | None:
        return self._runner.missing_dependency(stack)

    def _next(self) -> None:
        runner = None
        while not runner and len(self._untried) > 1:
            # It may lack its interpreter, which the command may never need.
            with suppress(CannotRunError):
                runner = self._untried.pop(0)()
        runner = runner or self._untried.pop()()
        assert runner
        self._runner: Runner = runner
        self.command, self.notes = runner.command, runner.notes
