"""A test that the patch adds fails every time without the rest of it, and passes with it."""

from itertools import islice

from faultlens.code.roles import is_test_path
from faultlens.execution.results import Scope, Suite, member_prefixes
from faultlens.verify.objections import InapplicableError, RejectedError
from faultlens.verify.trial import Trial
from faultlens.wording import count, every_time, some


def regression_test(trial: Trial) -> str:
    if not (tests := added_tests(trial)):
        raise InapplicableError("the patch adds no test of its own")
    bench = trial.bench
    entries = bench.clone.tree(trial.patched.tree).entries
    files = {path: entries.get(path) for path in trial.changed if is_test_path(path)}
    for number, suite in enumerate(islice(bench.runs(trial.patched, tests), trial.times), 1):
        if failing := [test for test in tests if not suite.passes([test])]:
            raise RejectedError(
                f"it adds a test that fails in run {number} with it: {some(failing)}"
            )
    telling = list(tests)
    for suite in islice(bench.runs(bench.clone.with_files(bench.head, files), tests), trial.times):
        if not (telling := [test for test in telling if _fails(suite, test)]):
            raise trial.objection(
                f"no test that it adds fails every time without the fix: {some(list(tests))}"
            )
    times = every_time(trial.times)
    return (
        f"{count(len(telling), 'new test')} failed {times} without the fix and passed {times} "
        f"with it: {some(telling)}"
    )


def added_tests(trial: Trial) -> dict[str, Scope]:
    """Those that pass in the whole suite with the patch, and are absent without its test files."""
    if len(trial.versions) == 1:
        return {}
    whole, without = (trial.bench.run(version, None) for version in trial.versions)
    new = (test for test in whole.having("passed") if test not in without.results)
    return dict.fromkeys(new, "test")


def _fails(suite: Suite, test: str) -> bool:
    """Also where it cannot be loaded or compiled, since it uses what the fix brings."""
    return any(
        name == test or (result.scope == "file" and test.startswith(member_prefixes(name)))
        for name, result in suite.results.items()
        if result.failed
    )
