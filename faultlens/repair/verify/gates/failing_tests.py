"""The failing tests fail every time without the patch, and pass every time with it."""

from collections.abc import Iterator
from itertools import islice

from faultlens.cases.reproduction import Target
from faultlens.core.errors import CannotRunError
from faultlens.core.text import count
from faultlens.execution.clone import Version
from faultlens.execution.flakes.provocation import SWEEP
from faultlens.execution.flakes.sweep import Sweep
from faultlens.execution.results import RunResult
from faultlens.repair.verify.context import GateContext, and_without_the_setting
from faultlens.repair.verify.errors import RejectedError, UndecidedError
from faultlens.repair.verify.shell import (
    require_fresh_build,
    require_no_inheritance,
    require_users_failure,
)
from faultlens.reproduce.targets import failing_members
from faultlens.reproduce.test_outcomes import TestOutcome, describe, outcome_of


def fails_before(context: GateContext) -> str:
    require_no_inheritance(context)
    for number, suite, target in _outcomes(context, context.executor.head, "without the patch"):
        result = suite.results.get(target.test)
        if result and result.stack and (lack := context.executor.missing_dependency(result.stack)):
            raise CannotRunError(f"{target.test} cannot run here: {lack}")
        if not suite.results and suite.error:
            raise CannotRunError(suite.error)
        if outcome_of(suite, target) != TestOutcome.FAILED:
            raise UndecidedError(
                f"{target.test} does not fail as reported even without the patch: "
                f"in run {number} {describe(suite, target)}"
            )
    require_users_failure(context)
    return f"{_tests(context)} failed {context.times} of {context.times} times without the patch"


def passes_after(context: GateContext) -> str:
    require_fresh_build(context)
    for version in context.versions:
        setting = (
            "with the patch" if version == context.patched else "without the tests that it adds"
        )
        for number, suite, target in _outcomes(context, version, setting):
            if outcome_of(suite, target) != TestOutcome.PASSED:
                raise RejectedError(
                    f"{target.test}, in run {number} {setting}: {describe(suite, target)}"
                )
            if still := failing_members(context.case, context.executor, suite, target):
                raise RejectedError(f"{target.test} loads {setting}, but {still[0]} fails")
    if (flake := context.case.flake) and SWEEP in context.executor.pinned:
        seeds = Sweep.in_effect(context.executor.pinned).seeds_in(context.times)
        # With none in N, the rate is under 3 in N, at 95% confidence.
        rarer = f"rarer than 1 in {seeds // 3:,}" if seeds > 0 else "much rarer than this one"
        context.gaps.append(
            f"It passed under the provocations of one kind ({flake.cause}). A failure that is "
            f"{rarer}, or has another cause, would not show."
        )
    both = and_without_the_setting(context, passes_after)
    return f"{_tests(context)} passed {context.times} of {context.times} times with the patch{both}"


def _outcomes(
    context: GateContext, version: Version, setting: str
) -> Iterator[tuple[int, RunResult, Target]]:
    for number, suite in enumerate(islice(context.runs(version), context.times), 1):
        context.ctx.progress.doing(f"Verifying: {setting}, {number} of {context.times}")
        yield from ((number, suite, target) for target in context.targets_in(version))


def _tests(context: GateContext) -> str:
    return count(len(context.targets), "test")
