"""Runs of a case's failing tests on versions that may fix them, within the case's budget."""

from itertools import islice

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.reproduction import Target
from faultlens.core.errors import CannotRunError
from faultlens.core.source.roles import is_test_path
from faultlens.core.text import count, some
from faultlens.execution.clone import Version
from faultlens.execution.results import RunResult
from faultlens.repair.verify.successors import by_new_ids, successors
from faultlens.reproduce.targets import failing_members
from faultlens.reproduce.test_outcomes import TestOutcome, outcome_of, selection

IF_MEANT = "It is right only if the change was meant, which no run can show."
# A second run shows a value that is new each time. A suggestion claims no more than that.
_TIMES = 2


class Trials:
    def __init__(self, ctx: Context, case: Case, doing: str) -> None:
        self.case, self.executor = case, ctx.executor_for(case)
        self._progress, self._doing = ctx.progress, doing
        self._budget = ctx.settings.search.max_patch_trials
        self._tried: set[Version] = set()

    @property
    def are_used_up(self) -> bool:
        return len(self._tried) >= self._budget

    def run(self, version: Version) -> RunResult | None:
        """None if they cannot be run, or may be no more."""
        if version not in self._tried and self.are_used_up:
            return None
        self._tried.add(version)
        self._progress.doing(f"{self._doing}: trial {len(self._tried)}")
        try:
            return self.executor.run(version, selection(self.targets_in(version)))
        except CannotRunError:
            return None

    def fixes(self, version: Version) -> bool:
        suite = self.run(version) if version != self.executor.head else None
        return bool(suite and self._all_pass(version, suite))

    def targets_in(self, version: Version) -> list[Target]:
        """The failing tests, by the ids that they have there: a row's id holds what it expects."""
        executor, targets = self.executor, self.case.targets
        suite = executor.run(version, selection(targets))
        is_missing = any(t.scope == "test" and t.test not in suite.results for t in targets)
        return by_new_ids(targets, self._successors(version) if is_missing else {})

    def measure(self, version: Version, *, may_break: bool = False) -> str | None:
        """What the tests do with a suggestion, in words. None unless they bear it out."""
        executor, targets = self.executor, self.targets_in(version)
        runs = islice(executor.runs(version, selection(targets)), _TIMES)
        if not all(self._all_pass(version, suite) for suite in runs):
            return None
        self._progress.doing(f"{self._doing}: the whole suite")
        before, after = executor.run(executor.head, None), executor.run(version, None)
        if after.error or not self._all_pass(version, after):
            return None
        renamed = self._successors(version)
        broken = [t for t in before.having("passed") if not after.passes(renamed.get(t, [t]))]
        if broken:
            return (
                f"With it the failure is gone, but {some(broken)} no longer passes" * may_break
                or None
            )
        if red := [test for test, result in after.results.items() if result.failed]:
            return (
                f"With it the failure is gone, and {count(len(red), 'other test')} would still fail"
            )
        return f"With it no test fails under {executor.label}"

    def _all_pass(self, version: Version, suite: RunResult) -> bool:
        return all(
            outcome_of(suite, target) == TestOutcome.PASSED
            and not failing_members(self.case, self.executor, suite, target)
            for target in self.targets_in(version)
        )

    def _successors(self, version: Version) -> dict[str, list[str]]:
        executor = self.executor
        changed = executor.clone.changed_paths(executor.head, version)
        if not any(map(is_test_path, changed)):
            return {}
        return successors(executor.run(executor.head, None), executor.run(version, None), changed)
