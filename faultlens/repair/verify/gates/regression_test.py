"""A test that the patch adds fails every time without the rest of it, and passes with it."""

from itertools import islice

from faultlens.core.source.roles import is_test_path
from faultlens.core.text import count, every_time, some
from faultlens.execution.results import RunResult, Scope, member_prefixes
from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.errors import InapplicableError, RejectedError


def regression_test(context: GateContext) -> str:
    if not (tests := added_tests(context)):
        raise InapplicableError("the patch adds no test of its own")
    executor = context.executor
    entries = executor.clone.tree(context.patched.tree).entries
    files = {path: entries.get(path) for path in context.changed if is_test_path(path)}
    for number, suite in enumerate(islice(executor.runs(context.patched, tests), context.times), 1):
        if failing := [test for test in tests if not suite.passes([test])]:
            raise RejectedError(
                f"it adds a test that fails in run {number} with it: {some(failing)}"
            )
    telling = list(tests)
    for suite in islice(
        executor.runs(executor.clone.with_files(executor.head, files), tests), context.times
    ):
        if not (telling := [test for test in telling if _fails(suite, test)]):
            raise context.objection(
                f"no test that it adds fails every time without the fix: {some(list(tests))}"
            )
    times = every_time(context.times)
    return (
        f"{count(len(telling), 'new test')} failed {times} without the fix and passed {times} "
        f"with it: {some(telling)}"
    )


def added_tests(context: GateContext) -> dict[str, Scope]:
    """The tests that pass in the suite with the patch, and are absent without its test files."""
    if len(context.versions) == 1:
        return {}
    whole, without = (context.executor.run(version, None) for version in context.versions)
    new = (test for test in whole.having("passed") if test not in without.results)
    return dict.fromkeys(new, "test")


def _fails(suite: RunResult, test: str) -> bool:
    """Also where it cannot be loaded or compiled, since it uses what the fix brings."""
    return any(
        name == test or (result.scope == "file" and test.startswith(member_prefixes(name)))
        for name, result in suite.results.items()
        if result.failed
    )
