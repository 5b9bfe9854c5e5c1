"""Runs one test as an investigation would, to see what the tests are missing."""

from dataclasses import dataclass

from faultlens.cases.context import Context
from faultlens.cases.models import Subject
from faultlens.cases.withheld import Lack
from faultlens.core.errors import CannotRunError
from faultlens.execution.executor import TestExecutor
from faultlens.execution.results import RunResult, TestResult
from faultlens.reproduce.inheriting import ROUNDS, inherit
from faultlens.reproduce.ruling_out import servers_and_logins
from faultlens.reproduce.sandbox_check import SandboxCheck


@dataclass(frozen=True)
class Trial:
    executor: TestExecutor
    # None if no test ran, and then `error` may say why.
    result: TestResult | None
    error: str | None
    # What only a grant can give, and the secrets for which it had stand-ins.
    lacks: list[Lack]
    secrets: list[Lack]


def try_one_test(ctx: Context, subject: Subject) -> Trial:
    for _ in range(ROUNDS):
        executor = ctx.executor(subject)
        first = _first_test(executor)
        result = next(iter(first.results.values()), None)
        tests = {result.test: result.scope} if result else {}
        check = SandboxCheck(subject, executor, tests)
        if not inherit(ctx, subject, check, lacks := check.cause(tests)):
            break
    if result:
        result = executor.run(executor.head, tests).results.get(result.test, result)
    has_passed = result and result.outcome == "passed"
    # Many tools try the network in passing.
    lacks += (a for a in servers_and_logins(check) if a.kind != "network" or not has_passed)
    return Trial(executor, result, None if result else first.error, lacks, check.secrets())


def _first_test(executor: TestExecutor) -> RunResult:
    """The first file that cannot be loaded, or else the first test that is not skipped."""
    try:
        suite = executor.run_until_a_test_ends()
    except CannotRunError as error:
        return RunResult({}, str(error))
    order = sorted(
        suite.results.values(), key=lambda r: (r.outcome == "skipped", r.scope != "file")
    )
    return RunResult({result.test: result for result in order[:1]}, suite.error)
