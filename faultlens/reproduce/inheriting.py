"""Gives the tests what a control run shows that they need of the user's shell.

A project may spell a variable's name nowhere, or leave the reading of a file to a library.
"""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from faultlens.cases.context import Context
from faultlens.cases.models import Subject
from faultlens.cases.withheld import Lack, listed
from faultlens.core.errors import CannotRunError
from faultlens.execution.executor import TestExecutor
from faultlens.execution.inheritance import is_of_a_toolchain
from faultlens.execution.results import RunResult
from faultlens.execution.runners.protocol import Selection
from faultlens.reproduce.sandbox_check import SandboxCheck
from faultlens.store.rows.tests import FAILING

# Tests that get further may need more.
ROUNDS = 4


def executor_as_in_the_shell(ctx: Context, subject: Subject) -> TestExecutor:
    """An executor whose run of the suite is as near to the user's as it can be without a grant."""
    for _ in range(ROUNDS):
        executor = ctx.executor(subject)
        if executor.workspace.project.needs is None:
            break
        # The case is checked again, and says so if this cannot be done.
        with suppress(CannotRunError):
            if inherit(ctx, subject, *_lacks_of_the_suite(ctx, subject, executor)):
                continue
        break
    return ctx.executor(subject)


def inherit(ctx: Context, subject: Subject, check: SandboxCheck, lacks: Sequence[Lack]) -> bool:
    """Remembers those of the lacks that need no grant. Returns whether any was new."""
    workspace = check.executor.workspace
    if (known := workspace.project.needs) is None:
        return False
    checkout = workspace.files.checkout
    new = [
        lack
        for lack in lacks
        if lack.name not in known
        if lack.kind in ("variable", "file")
        or (lack.kind == "path" and is_of_a_toolchain(Path(lack.name), check.grants, checkout))
    ]
    if new:
        ctx.memory.add(subject.repo, inherited=[lack.name for lack in new])
        ctx.progress.found(f"The tests also get {listed(new)}")
    return bool(new)


def _lacks_of_the_suite(
    ctx: Context, subject: Subject, executor: TestExecutor
) -> tuple[SandboxCheck, list[Lack]]:
    suite = RunResult({})
    with suppress(CannotRunError):
        suite = executor.run(executor.head, None, trace=True)
    ctx.progress.doing("Checking what the tests need of your shell")
    whole = SandboxCheck(subject, executor, None)
    if not suite.results:
        return whole, [] if suite.is_empty else whole.cause(())
    red = _failing(suite) or _failing(whole.control.run(executor.head, None))
    check = SandboxCheck(subject, executor, red)
    return check, check.cause(red) if red else []


def _failing(suite: RunResult) -> Selection:
    return {test: suite.results[test].scope for test in suite.having(*FAILING)}
