"""Runs tests on versions of one project, and remembers what it saw."""

import contextlib
import copy
import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from faultlens.core.errors import CannotRunError
from faultlens.core.stacks.models import Stack
from faultlens.core.stacks.signature import TIMEOUT
from faultlens.core.text import quoted
from faultlens.execution.accesses import Accesses
from faultlens.execution.builds.builder import Builder
from faultlens.execution.builds.output import BuildOutput
from faultlens.execution.changing_ids import as_selected, folded, unfolded
from faultlens.execution.clock import CLOCK
from faultlens.execution.clone import Version
from faultlens.execution.flakes.provocation import PROVOKE, SWEEP, Trials
from faultlens.execution.flakes.sweep import Sweeps
from faultlens.execution.grants import Grant
from faultlens.execution.inheritance import inheritance, name_of
from faultlens.execution.lanes import Lane, Lanes
from faultlens.execution.results import RunResult, TestResult
from faultlens.execution.runners import choose_runner
from faultlens.execution.runners.protocol import Runner, RunSpec, Selection
from faultlens.execution.screening import Screened, Screening
from faultlens.execution.variables import Variables, effective
from faultlens.execution.withheld import Withheld
from faultlens.execution.workspace import Workspace
from faultlens.store.redaction.redactor import Redactor
from faultlens.store.rows.tests import FAILING

NO_LINES = "The traced run gave no lines for any test, so suspects are ranked without coverage."


class TestExecutor:
    def __init__(
        self,
        workspace: Workspace,
        redactor: Redactor,
        on_count: Callable[[int], None],
        runner: Runner | None = None,
        failing: Collection[str] = (),
    ) -> None:
        """`failing` holds files that the evidence names, which choose the runner if need be."""
        self.workspace = workspace
        self.clone = workspace.clone
        self.withheld = Withheld(workspace, redactor)
        self.withheld.inherited = workspace.inherited = inheritance(workspace, self.withheld)
        self.runner = runner or choose_runner(workspace, redactor, failing)
        self.builder = Builder(workspace)
        workspace.build = self.builder.output
        self.head = self.clone.head
        self.lanes = Lanes(workspace, self.runner)
        self._on_count = on_count
        self._trial_grants: tuple[Grant, ...] | None = None
        self._own_notes: set[str] = set()
        self._accesses: dict[object, Accesses] = {}
        # By test: the trees on which it ran out of time, and the longest that it took to pass.
        self._hung: defaultdict[str, set[str]] = defaultdict(set)
        self._healthy_s: dict[str, float] = {}
        self._seen: defaultdict[object, list[RunResult]] = defaultdict(list)
        # The tests that were asked for as all rows of a function. Whole runs show them so too.
        self._all_rows: set[str] = set()
        self._sweeps = Sweeps()
        self._is_in_a_lane = False
        # The variables that every run of this executor has.
        self.pinned = workspace.pinned
        self._stated = workspace.project.variables

    @property
    def notes(self) -> list[str]:
        """What the user should know about how their tests are built and run."""
        return [*self.runner.notes, *self.builder.notes, *self._own_notes]

    @property
    def label(self) -> str:
        """Its command and folder, so that a claim says which of a repository's tests it is of."""
        folder = self.workspace.project.folder
        return quoted(self.runner.command) + f" in {folder}" * (folder != ".")

    @property
    def inherited(self) -> dict[str, Grant]:
        """What these runs have of the user's shell, by the names that `with_env` unsets it by."""
        checkout = self.workspace.files.checkout
        named = {name_of(grant, checkout): grant for grant in self.withheld.inherited}
        return {name: grant for name, grant in named.items() if name not in self._stated}

    def set_conditions(self) -> None:
        """Gives the workspace's next jobs this executor's variables and inherited files."""
        self.workspace.pinned, self.workspace.inherited = self.pinned, [*self.inherited.values()]

    def with_env(self, variables: Variables) -> "TestExecutor":
        """The same clone, runner and memory of runs, with these variables set or unset."""
        other = copy.copy(self)
        other._stated = {**self._stated, **variables}
        other.pinned = effective(other._stated)
        return other

    def given(self, grants: Sequence[Grant]) -> "TestExecutor":
        """The same again, with these grants on trial. Its runs are recorded."""
        other = copy.copy(self)
        other._trial_grants = tuple(grants)
        return other

    def in_lane(self, lane: Lane, *, apart: bool = False) -> "TestExecutor":
        """The same for another thread. `apart`, its runs count only once they are adopted."""
        other = copy.copy(self)
        other.workspace, other.runner = lane.workspace, lane.runner
        other.clone = lane.workspace.clone
        other._on_count, other._is_in_a_lane = lambda _: None, True
        if apart:
            other._seen = defaultdict(list, {key: [*runs] for key, runs in self._seen.items()})
            other._accesses, other._hung = dict(self._accesses), copy.deepcopy(self._hung)
        return other

    def adopt(self, other: "TestExecutor", is_fit: Callable[[RunResult], bool]) -> None:
        new = {key: runs for key, runs in other._seen.items() if runs and not self._seen.get(key)}
        if all(is_fit(suite) for runs in new.values() for suite in runs):
            self._seen.update(new)
            self._accesses.update(other._accesses | self._accesses)

    def has_run(self, version: Version, tests: Selection) -> bool:
        return bool(self._seen.get((self._key(version, tests), False)))

    def recorded(self, tests: Selection, version: Version | None = None) -> Accesses:
        """What the first run of these tests asked for. Only for an executor from `given`."""
        # A command that cannot start has asked for something too.
        with contextlib.suppress(CannotRunError):
            self.run(version or self.head, tests)
        return self._accesses[self._key(version or self.head, tests)]

    def command_for(self, tests: Collection[str]) -> str:
        self.set_conditions()
        return self.runner.command_for(list(map(as_selected, tests)))

    def runs(
        self, version: Version, tests: Selection, *, trace: bool = False
    ) -> Iterator[RunResult]:
        """Run after run, each in a process of its own and a clean clone.

        Those already made of the same files and tests come first, so a stage that asks what an
        earlier stage asked costs nothing. Tracing can change an outcome, so only ranking uses it.
        """
        seen = self._seen[self._key(version, tests), trace]
        self._all_rows.update(test for test in tests or () if as_selected(test) != test)
        for index in itertools.count():
            if index == len(seen):
                seen += self._further(version, tests, seen, trace)
            yield folded(seen[index], self._all_rows if tests is None else ())

    def run(self, version: Version, tests: Selection, *, trace: bool = False) -> RunResult:
        return next(self.runs(version, tests, trace=trace))

    def run_with_full_timeout(self, version: Version, tests: Selection) -> RunResult:
        """Runs tests with the full time limit, even those that are known to hang."""
        return self._run(version, RunSpec(tests))

    def run_with_users_output(self) -> RunResult:
        """The suite with the build output in the user's checkout, and none of its own."""
        checkout = self.workspace.files.checkout
        paths = [checkout / output for step in self.builder.steps for output in step.outputs]
        grants = filter(None, map(self.withheld.stand_ins.path, filter(Path.exists, paths)))
        self.workspace.build = lambda _: BuildOutput()
        try:
            return self.given(list(grants))._run(self.head, RunSpec())
        finally:
            self.workspace.build = self.builder.output

    def run_until_a_test_ends(self) -> RunResult:
        self.set_conditions()
        return self._ask(self.head, RunSpec(is_a_sample=True))

    def follow(self, tests: Selection) -> RunResult:
        """A test that is too slow for this is not thereby known to hang."""
        if not (seen := self._seen[self._key(self.head, tests), "follow"]):
            self.set_conditions()
            seen.append(self._ask(self.head, RunSpec(tests, trace=True, follow=True)))
        return seen[0]

    def record(self, version: Version, tests: Selection, focus: Collection[str]) -> RunResult:
        """A fresh run, with the calls and values of each test."""
        self.set_conditions()
        return self._ask(version, RunSpec(tests, hung=self._hanging(version), record=focus))

    def run_with_short_timeout(
        self, version: Version, tests: Selection, quick: Collection[str]
    ) -> RunResult:
        """Runs tests on a version that may loop for ever, without marking them as hanging.

        The `quick` ones get the short time limit.
        """
        self.set_conditions()
        return self._ask(version, RunSpec(tests, hung={*self._hung, *quick}))

    def screen(self, screening: Screening) -> list[Screened]:
        """Tries many edits in one start of a runner whose results say `can_screen`.

        Empty if it cannot after all.
        """
        self.set_conditions()
        spec = RunSpec(dict.fromkeys(screening.tests, "test"), screen=screening)
        return self.runner.run(self.head, spec).screened

    def repeat(self, version: Version, tests: Selection, trials: Trials) -> dict[int, RunResult]:
        """Makes many trials in one start of a runner whose results say `can_provoke`.

        Returns those that were made, by their number. There are none if it cannot after all.
        """
        self.set_conditions()
        made = self.runner.run(version, RunSpec(tests, trials=trials)).trials
        self._seen["trials"] += (suite for suite in made.values() if suite.having(*FAILING))
        return made

    def failures_of(self, test: str) -> Iterator[TestResult]:
        """Those that any run so far has shown."""
        results = (suite.results.get(test) for runs in self._seen.values() for suite in runs)
        return (result for result in results if result and result.failed)

    def missing_dependency(self, stack: Stack) -> str | None:
        """What the runs here are missing, if that is why a test failed."""
        return self.runner.missing_dependency(stack)

    def check(self) -> str:
        """Start the runner with no test selected. Returns how the tests would be run."""
        suite = self.run(self.head, {})
        if not suite.runtime:
            raise CannotRunError(suite.error)
        return f"`{self.runner.command}` on {suite.runtime}"

    def _key(self, version: Version, tests: Selection) -> object:
        # A provocation can make the order count.
        chosen = None if tests is None else (tuple if PROVOKE in self.pinned else frozenset)(tests)
        conditions = frozenset(self.pinned.items()), frozenset(self.inherited), self._trial_grants
        return version.tree, version.overlay, chosen, conditions

    def _hanging(self, version: Version) -> set[str]:
        """The tests that get the short time limit. One that is slow when healthy must not."""
        quick_s = self.workspace.settings.tests.hang_timeout_s / 4
        return {
            test
            for test, trees in self._hung.items()
            if version.tree in trees or self._healthy_s.get(test, quick_s) < quick_s
        }

    def _further(
        self, version: Version, tests: Selection, seen: list[RunResult], trace: bool
    ) -> list[RunResult]:
        """At least one more run."""
        hung = self._hanging(version)
        plain = self._untraced(version, tests) if trace else None
        spec = RunSpec(tests, trace, hung, self._on_count, plain=plain)
        # A provocation or a moved clock is there to control timing.
        is_controlled = (
            self.pinned.keys() & {PROVOKE, SWEEP, CLOCK} or self._trial_grants is not None
        )
        if not tests or trace or hung or is_controlled or self._is_in_a_lane:
            return [self._run(version, spec)]

        def run(lane: Lane | None) -> RunResult:
            if not lane:
                return self._run(version, spec)
            return self.in_lane(lane)._run(version, RunSpec(tests))

        return self.lanes.repeat(frozenset(tests), seen, run)

    def _untraced(self, version: Version, tests: Selection) -> RunResult | None:
        """How these tests came out before, by themselves or in the whole suite."""
        for chosen in (tests, None):
            for suite in self._seen.get((self._key(version, chosen), False), [])[:1]:
                if chosen == tests:
                    return None if self._all_rows else suite
                if tests and tests.keys() <= suite.results.keys():
                    return dataclasses.replace(suite, results=RunSpec(tests).chosen(suite.results))
        return None

    def _ask(self, version: Version, spec: RunSpec) -> RunResult:
        suite = folded(self.runner.run(version, unfolded(spec)), spec.tests or ())
        is_plain = spec.tests and not spec.trace and spec.record is None
        return (
            self._sweeps.after(self, version, suite) if is_plain and SWEEP in self.pinned else suite
        )

    def _run(self, version: Version, spec: RunSpec) -> RunResult:
        workspace = self.workspace
        self.set_conditions()
        if self._trial_grants is not None:
            workspace.trial_grants, workspace.accesses = self._trial_grants, Accesses()
            self._accesses.setdefault(self._key(version, spec.tests), workspace.accesses)
        try:
            suite = self._ask(version, spec)
        finally:
            workspace.trial_grants, workspace.accesses = (), None
        if spec.trace and version == self.head and suite.lacks_lines:
            self._own_notes.add(NO_LINES)
        for test, result in suite.results.items():
            if result.signature and result.signature.type == TIMEOUT:
                self._hung[test].add(version.tree)
            elif result.outcome == "passed" and result.duration_s is not None:
                self._healthy_s[test] = max(result.duration_s, self._healthy_s.get(test, 0))
        return suite
