"""The run of a whole suite that an investigation without evidence starts from.

It is a plain run, so it is also the baseline for each patch. What must follow it is made at the
same time where a core is idle: the control run of a green suite, and the trace of a red one.
"""

import uuid
from collections.abc import Callable
from contextlib import suppress

from faultlens.cases.context import Context
from faultlens.cases.models import Subject
from faultlens.cases.withheld import Lack
from faultlens.core.errors import CannotRunError
from faultlens.execution.executor import TestExecutor
from faultlens.execution.lanes import ahead
from faultlens.execution.results import RunResult
from faultlens.execution.runners.protocol import Selection
from faultlens.reproduce.collect import Collected, collect_first, trace_first
from faultlens.reproduce.inheriting import ROUNDS, inherit
from faultlens.reproduce.sandbox_check import SandboxCheck
from faultlens.store.rows.tests import FAILING


def first_run(
    ctx: Context, subject: Subject, meanwhile: Callable[[], object] = lambda: None
) -> Collected:
    """`meanwhile` is called once, when there is nothing left to do but wait for the tests."""
    ctx.progress.doing("Running the tests")
    try:
        try:
            ctx.executor(subject)
        finally:
            meanwhile()
        return collect_first(ctx.store, _executor_as_in_the_shell(ctx, subject))
    except CannotRunError as error:
        return Collected(uuid.uuid4().hex[:16], {}, ctx.store.redactor.text(str(error)))


def _executor_as_in_the_shell(ctx: Context, subject: Subject) -> TestExecutor:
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


def _lacks_of_the_suite(
    ctx: Context, subject: Subject, executor: TestExecutor
) -> tuple[SandboxCheck, list[Lack]]:
    suite = RunResult({})
    with (
        ahead(executor, lambda it: SandboxCheck(subject, it, None).grants) as take,
        suppress(CannotRunError),
    ):
        if _is_green(suite := executor.run(executor.head, None)):
            take(_is_green)
    ctx.progress.doing("Checking what the tests need of your shell")
    whole = SandboxCheck(subject, executor, None)
    if not suite.results:
        return whole, [] if suite.is_empty else whole.cause(())
    red = _failing(suite) or _failing(whole.control.run(executor.head, None))
    check = SandboxCheck(subject, executor, red)
    if not red:
        return check, []
    with ahead(executor, trace_first) as take:
        if not (lacks := check.cause(red)):
            take(lambda traced: bool(traced.results))
    return check, lacks


def _is_green(suite: RunResult) -> bool:
    return bool(suite.results) and not suite.error and not suite.having(*FAILING)


def _failing(suite: RunResult) -> Selection:
    return {test: suite.results[test].scope for test in suite.having(*FAILING)}
