"""One patch on its way through the gates."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

from faultlens.cases.context import Context
from faultlens.cases.models import Case
from faultlens.cases.reproduction import Target
from faultlens.cases.verification import ChangedTest, Gate, Hazard, Risk
from faultlens.core.errors import CannotRunError, GitError
from faultlens.execution.clock import CLOCK
from faultlens.execution.clone import Version
from faultlens.execution.executor import TestExecutor
from faultlens.execution.flakes.provocation import SWEEP
from faultlens.execution.flakes.sweep import Sweep
from faultlens.execution.results import RunResult, Scope
from faultlens.repair.verify.changes import ChangedFile
from faultlens.repair.verify.dependencies import new_dependencies
from faultlens.repair.verify.errors import AdvisedError, RejectedError
from faultlens.repair.verify.moves import Moves
from faultlens.repair.verify.oracle import Oracle
from faultlens.repair.verify.reach import Reach
from faultlens.repair.verify.successors import by_new_ids, successors
from faultlens.repair.verify.suites import OtherSuites
from faultlens.reproduce.targets import as_seen_here, find_targets
from faultlens.reproduce.test_outcomes import selection


class GateContext:
    def __init__(
        self, ctx: Context, case: Case, diff: bytes, source: str, *, tests_may_change: bool = False
    ) -> None:
        self.tests_may_change = tests_may_change
        self.case, self._diff, self._source = case, diff, source
        self.ctx = ctx.sealed() if self.is_a_models else ctx
        self.policy = ctx.settings.policy
        self.times = ctx.settings.repeats.verify
        # What the gates have found so far.
        self.gates: list[Gate] = []
        self.fixed: list[str] = []
        self.hazards: list[Hazard] = []
        self.gaps: list[str] = []
        self.differences: list[str] = []
        self.risk: Risk | None = None
        self.test_changes: list[ChangedTest] = []

    @property
    def is_generated(self) -> bool:
        return self._source != "user"

    @property
    def is_a_models(self) -> bool:
        return self._source in ("model", "agent")

    @property
    def is_a_revert(self) -> bool:
        return self._source == "revert"

    @property
    def is_written_anew(self) -> bool:
        """By a model or a template, and not put together from code that people wrote."""
        return self.is_a_models or self._source == "template"

    def objection(self, why: str) -> Exception:
        """One that binds a generated patch, and only advises on a person's."""
        return RejectedError(why) if self.is_generated else AdvisedError(why)

    def objection_to_invention(self, why: str) -> Exception:
        """One that only advises also where the patch repeats what a person's own commit did."""
        return AdvisedError(why) if self._source == "completion" else self.objection(why)

    @cached_property
    def executor(self) -> TestExecutor:
        executor = self.ctx.executor_for(self.case)
        if SWEEP not in executor.pinned:
            return executor
        return executor.with_env(Sweep.in_effect(executor.pinned).for_a_patch().variables)

    @cached_property
    def patched(self) -> Version:
        try:
            return self.executor.clone.with_patch(self.executor.head, self._diff)
        except GitError as error:
            causes = str(error).partition(" failed: ")[2].replace("error: ", "").splitlines()
            raise RejectedError(f"git apply refuses it: {'; '.join(causes)}") from None

    @cached_property
    def changed(self) -> list[str]:
        return self.executor.clone.changed_paths(self.executor.head, self.patched)

    @cached_property
    def changes(self) -> list[ChangedFile]:
        clone, good = self.executor.clone, self.case.bisection and self.case.bisection.good
        trees = [
            clone.tree(tree) for tree in (self.executor.head.tree, self.patched.tree, good) if tree
        ]
        for tree in trees:
            tree.prefetch(self.changed)
        changes = [ChangedFile(path, *(tree.read(path) for tree in trees)) for path in self.changed]
        # A file that the last good commit lacked is known, and empty.
        return [replace(change, good=change.good or b"") for change in changes] if good else changes

    @property
    def code(self) -> list[ChangedFile]:
        return [change for change in self.changes if change.is_code]

    @cached_property
    def reach(self) -> Reach:
        warehouse = self.ctx.store.warehouse
        return Reach(warehouse, self.case, self.executor, self.patched, self.code, self.selection)

    @cached_property
    def dependencies(self) -> dict[str, list[str]]:
        """The new ones, by the file that declares or imports them."""
        clone = self.executor.clone
        trees = clone.tree(self.executor.head.tree), clone.tree(self.patched.tree)
        found = {c.path: new_dependencies(c, clone.git, *trees) for c in self.changes}
        return {path: names for path, names in found.items() if names}

    @cached_property
    def oracle(self) -> Oracle:
        executor = self.executor
        results = executor.run(executor.head, None).results.values()
        tree = executor.clone.tree(executor.head.tree)
        return Oracle(tree, results, executor.runner.command, self.case.subject.folder)

    @cached_property
    def moves(self) -> Moves:
        return Moves(self.changes)

    @cached_property
    def others(self) -> OtherSuites:
        return OtherSuites(self.ctx, self.case, self.executor, self.changed)

    @cached_property
    def versions(self) -> list[Version]:
        """The patch, and if it adds tests, the patch without them.

        An added test file runs code when it is imported. So the tests must pass without it too,
        or it may be what makes them pass.
        """
        if self.tests_may_change:
            return [self.patched]
        clone, moves = self.executor.clone, self.moves
        before, after = clone.tree(self.executor.head.tree), clone.tree(self.patched.tree)
        tests = [change for change in self.changes if self.oracle.is_test(change.path)]
        restored = {c.path: before.entries.get(c.path) for c in tests if c.path not in moves.files}
        # The old tests must still find a module that was moved.
        followed = {
            path: moves.followed(path, change.old, after.read(path) or b"")
            for change in tests
            if change.old is not None and moves.files
            for path in [moves.files.get(change.path, change.path)]
        }
        bare = clone.with_files(self.patched, restored) if tests else self.patched
        bare = clone.with_contents(bare, followed) if followed else bare
        return list(dict.fromkeys([self.patched, bare]))

    @cached_property
    def targets(self) -> list[Target]:
        if not self.case.tests:
            raise CannotRunError("the case has no failing test to judge a patch by")
        if self.case.targets:
            return self.case.targets
        found = find_targets(self.case, self.executor)
        suite = self.executor.run(self.executor.head, selection(found))
        return [as_seen_here(t, suite, self.executor, self.ctx.store.redactor) for t in found]

    @cached_property
    def successors(self) -> dict[str, list[str]]:
        """Where tests may change, those that run in place of each one that is gone."""
        if not self.tests_may_change:
            return {}
        before, after = (self.executor.run(v, None) for v in (self.executor.head, self.patched))
        return successors(before, after, self.changed)

    def targets_in(self, version: Version) -> list[Target]:
        """The failing tests, by the ids that they have in this version."""
        return by_new_ids(self.targets, self.successors if version == self.patched else {})

    @cached_property
    def control(self) -> "GateContext | None":
        """The same patch without the setting that makes it fail, which it must not have swapped."""
        found = self.case.reproduction
        if not found:
            return None
        control, dates = found.control, self.case.dates
        # A person may replace expired data with what was not valid then. A generated patch that
        # fails then has most likely turned a comparison round.
        if control is None and dates and self.is_generated and CLOCK not in found.variables:
            control = found.variables | {CLOCK: dates.green_at}
        if control is None:
            return None
        other = found.model_copy(update={"variables": control, "control": None})
        case = self.case.model_copy(update={"reproduction": other})
        return GateContext(
            self.ctx, case, self._diff, self._source, tests_may_change=self.tests_may_change
        )

    @property
    def selection(self) -> dict[str, Scope]:
        """The failing tests, with whatever they need before them in order to fail."""
        return self._selection_in(self.executor.head)

    def runs(self, version: Version) -> Iterator[RunResult]:
        return self.executor.runs(version, self._selection_in(version))

    def _selection_in(self, version: Version) -> dict[str, Scope]:
        polluters = self.case.reproduction.polluters if self.case.reproduction else []
        return selection(self.targets_in(version), polluters)


def and_without_the_setting(context: GateContext, gate: Callable[[GateContext], str]) -> str:
    """Holds the gate under the control settings too. Returns words to add to what it saw."""
    if not context.control:
        return ""
    how = (
        "where it passed before"
        if context.case.flake
        else "without the setting that the failure needs"
    )
    try:
        gate(context.control)
    except RejectedError as why:
        raise RejectedError(f"{how}, {why}") from None
    return f", also {how}"
