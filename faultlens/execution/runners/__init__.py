"""The test runners that Faultlens can drive."""

from faultlens.errors import CannotRunError
from faultlens.execution.runners.protocol import Runner, RunnerFactory
from faultlens.execution.runners.python import layout as python_layout
from faultlens.execution.runners.python.runner import python_runner
from faultlens.execution.workspace import Workspace
from faultlens.redaction.redactor import Redactor

RUNNERS: tuple[RunnerFactory, ...] = (python_runner,)
# The files that mark the top of a project, which is where its tests are run from.
PROJECT_FILES = (*python_layout.PROJECT_FILES,)


def choose_runner(workspace: Workspace, redactor: Redactor) -> Runner:
    for factory in RUNNERS:
        if runner := factory(workspace, redactor):
            return runner
    raise CannotRunError(
        "this repository has no Python files, and Faultlens reruns only pytest and unittest suites"
    )
