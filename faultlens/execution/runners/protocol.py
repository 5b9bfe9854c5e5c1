"""The interface of a test runner."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

from faultlens.core.stacks.models import Stack
from faultlens.execution.clone import Version
from faultlens.execution.flakes.provocation import Trials
from faultlens.execution.results import RunResult, Scope, TestResult, member_prefixes
from faultlens.execution.screening import Screening
from faultlens.execution.workspace import Workspace
from faultlens.store.redaction.redactor import Redactor

# Test ids with their scope. None stands for the whole suite.
Selection = Mapping[str, Scope] | None


@dataclass(frozen=True)
class RunSpec:
    """What a runner is asked to run, and what to record."""

    tests: Selection = None
    # Record the lines that each test runs.
    trace: bool = False
    # An untraced run of the same, for a runner that would otherwise make one before it traces.
    plain: RunResult | None = field(default=None, kw_only=True)
    # Tests that are known to hang, and so get the short time limit.
    hung: Collection[str] = ()
    # Told the number of tests finished so far.
    on_progress: Callable[[int], None] = lambda _: None
    # In place of the lines of a trace, record the order in which they ran.
    follow: bool = False
    # Record each test's calls with their values, and those of a failure's frames. The functions of
    # these files are recorded however often they are called.
    record: Collection[str] | None = None
    # In place of running the tests as they are, try these edits on them.
    screen: Screening | None = None
    # In place of running the tests once, make these trials of the provoked one.
    trials: Trials | None = None
    # End the run as soon as a test has ended, where the runner can.
    is_a_sample: bool = False

    def chosen(self, results: dict[str, TestResult]) -> dict[str, TestResult]:
        """The results that were asked for, of a tool that ran more tests than that.

        An error of a whole file stays, since it may be why a chosen test is missing.
        """
        if self.tests is None:
            return results
        files = [test for test, scope in self.tests.items() if scope == "file"]
        prefixes = tuple(prefix for file in files for prefix in member_prefixes(file))
        return {
            test: result
            for test, result in results.items()
            if test in self.tests or test.startswith(prefixes) or result.scope == "file"
        }


class Runner(Protocol):
    # The test command, as given or as found.
    command: str
    # What the user should know about how their tests are run.
    notes: list[str]

    def run(self, version: Version, spec: RunSpec) -> RunResult:
        """Runs tests on a version.

        Raises `CannotRunError` where the results would be untrue, not where they are few.
        """

    def command_for(self, tests: Collection[str]) -> str:
        """What a user would type to run these tests."""

    def missing_dependency(self, stack: Stack) -> str | None:
        """What this machine is missing, if that is why a test failed."""


@runtime_checkable
class Movable(Protocol):
    """A runner of which several copies can run at once."""

    def moved_to(self, workspace: Workspace) -> Runner | None:
        """The same runner, with all that it has learnt, in a copy of its workspace."""


def runner_in(runner: Runner, workspace: Workspace) -> Runner | None:
    return runner.moved_to(workspace) if isinstance(runner, Movable) else None


# Returns None for a project that is not of its kind.
RunnerFactory = Callable[[Workspace, Redactor], Runner | None]
