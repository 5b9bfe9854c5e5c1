"""One patch on its way through the gates."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property

from faultlens.cases.model import Case, Target
from faultlens.cases.verification import Gate, Hazard, Risk
from faultlens.errors import CannotRunError, GitError
from faultlens.execution.bench import Bench
from faultlens.execution.clone import Version
from faultlens.execution.results import Scope, Suite
from faultlens.reproduce.sightings import selection
from faultlens.reproduce.targets import as_seen_here, find_targets
from faultlens.verify.changes import Change
from faultlens.verify.dependencies import new_dependencies
from faultlens.verify.moves import Moves
from faultlens.verify.objections import AdvisedError, RejectedError
from faultlens.verify.oracle import Oracle
from faultlens.verify.reach import Reach
from faultlens.verify.suites import OtherSuites
from faultlens.workbench import Workbench


class Trial:
    def __init__(self, workbench: Workbench, case: Case, diff: bytes, source: str) -> None:
        self.workbench, self.case, self._diff, self._source = workbench, case, diff, source
        self.policy = workbench.settings.policy
        self.times = workbench.settings.repeats.verify
        # What the gates have found so far.
        self.gates: list[Gate] = []
        self.mended: list[str] = []
        self.hazards: list[Hazard] = []
        self.gaps: list[str] = []
        self.risk: Risk | None = None

    @property
    def is_generated(self) -> bool:
        return self._source != "user"

    @property
    def is_a_models(self) -> bool:
        return self._source in ("model", "agent")

    def objection(self, why: str) -> Exception:
        """One that binds a generated patch, and only advises on a person's."""
        return RejectedError(why) if self.is_generated else AdvisedError(why)

    @cached_property
    def bench(self) -> Bench:
        return self.workbench.bench_for(self.case)

    @cached_property
    def patched(self) -> Version:
        try:
            return self.bench.clone.with_patch(self.bench.head, self._diff)
        except GitError as error:
            causes = str(error).partition(" failed: ")[2].replace("error: ", "").splitlines()
            raise RejectedError(f"git apply refuses it: {'; '.join(causes)}") from None

    @cached_property
    def changed(self) -> list[str]:
        return self.bench.clone.changed_paths(self.bench.head, self.patched)

    @cached_property
    def changes(self) -> list[Change]:
        clone, good = self.bench.clone, self.case.bisection and self.case.bisection.good
        trees = [
            clone.tree(tree) for tree in (self.bench.head.tree, self.patched.tree, good) if tree
        ]
        for tree in trees:
            tree.prefetch(self.changed)
        changes = [Change(path, *(tree.read(path) for tree in trees)) for path in self.changed]
        # A file that the last good commit lacked is known, and empty.
        return [replace(change, good=change.good or b"") for change in changes] if good else changes

    @property
    def code(self) -> list[Change]:
        return [change for change in self.changes if change.is_code]

    @cached_property
    def reach(self) -> Reach:
        warehouse = self.workbench.store.warehouse
        return Reach(warehouse, self.case, self.bench, self.patched, self.code, self.selection)

    @cached_property
    def dependencies(self) -> dict[str, list[str]]:
        """The new ones, by the file that declares or imports them."""
        clone = self.bench.clone
        trees = clone.tree(self.bench.head.tree), clone.tree(self.patched.tree)
        found = {c.path: new_dependencies(c, clone.git, *trees) for c in self.changes}
        return {path: names for path, names in found.items() if names}

    @cached_property
    def oracle(self) -> Oracle:
        bench = self.bench
        results = bench.run(bench.head, None).results.values()
        tree = bench.clone.tree(bench.head.tree)
        return Oracle(tree, results, bench.runner.command, self.case.subject.folder)

    @cached_property
    def moves(self) -> Moves:
        return Moves(self.changes)

    @cached_property
    def others(self) -> OtherSuites:
        return OtherSuites(self.workbench, self.case, self.bench, self.changed)

    @cached_property
    def versions(self) -> list[Version]:
        """The patch, and if it adds tests, the patch without them.

        An added test file runs code when it is imported. So the tests must pass without it too,
        or it may be what makes them pass.
        """
        clone, moves = self.bench.clone, self.moves
        before, after = clone.tree(self.bench.head.tree), clone.tree(self.patched.tree)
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
        found = find_targets(self.case, self.bench)
        suite = self.bench.run(self.bench.head, selection(found))
        return [as_seen_here(t, suite, self.bench, self.workbench.store.redactor) for t in found]

    @cached_property
    def control(self) -> "Trial | None":
        """The same patch without the setting that makes it fail, which it must not have swapped."""
        found = self.case.reproduction
        if not found or found.control is None:
            return None
        other = found.model_copy(update={"variables": found.control, "control": None})
        case = self.case.model_copy(update={"reproduction": other})
        return Trial(self.workbench, case, self._diff, self._source)

    @property
    def selection(self) -> dict[str, Scope]:
        """The failing tests, with whatever they need before them in order to fail."""
        polluters = self.case.reproduction.polluters if self.case.reproduction else []
        return selection(self.targets, polluters)

    def runs(self, version: Version) -> Iterator[Suite]:
        return self.bench.runs(version, self.selection)


def and_without_the_setting(trial: Trial, gate: Callable[[Trial], str]) -> str:
    """Holds the gate under the control settings too. Returns words to add to what it saw."""
    if not trial.control:
        return ""
    try:
        gate(trial.control)
    except RejectedError as why:
        raise RejectedError(f"without the setting that the failure needs, {why}") from None
    return ", also without the setting that the failure needs"
