"""Runs tests on versions of one project, and remembers what it saw."""

import contextlib
import copy
import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence

from faultlens.errors import CannotRunError
from faultlens.execution.accesses import Accesses
from faultlens.execution.clone import Version
from faultlens.execution.grants import Grant
from faultlens.execution.results import Suite
from faultlens.execution.runners import choose_runner
from faultlens.execution.runners.protocol import Order, Runner, Selection
from faultlens.execution.screening import Screened, Screening
from faultlens.execution.variables import Variables, effective
from faultlens.execution.withheld import Withheld
from faultlens.execution.workspace import Workspace
from faultlens.redaction.redactor import Redactor
from faultlens.stacks.model import Stack
from faultlens.stacks.signature import TIMEOUT


class Bench:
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
        self.runner = runner or choose_runner(workspace, redactor, failing)
        self.head = self.clone.version(workspace.project.commit)
        self._on_count = on_count
        self.withheld = Withheld(workspace, redactor)
        self._on_trial: tuple[Grant, ...] | None = None
        self._accesses: dict[object, Accesses] = {}
        # By test: the trees on which it ran out of time, and the longest that it took to pass.
        self._hung: defaultdict[str, set[str]] = defaultdict(set)
        self._healthy_s: dict[str, float] = {}
        self._seen: defaultdict[object, list[Suite]] = defaultdict(list)
        # The variables that every run of this bench has.
        self.pinned = workspace.pinned
        self._stated = workspace.project.variables

    def under(self, variables: Variables) -> "Bench":
        """The same clone, runner and memory of runs, with these variables set or unset."""
        other = copy.copy(self)
        other._stated = {**self._stated, **variables}
        other.pinned = effective(other._stated)
        return other

    def given(self, grants: Sequence[Grant]) -> "Bench":
        """The same again, with these grants on trial. Its runs are recorded."""
        other = copy.copy(self)
        other._on_trial = tuple(grants)
        return other

    def recorded(self, tests: Selection) -> Accesses:
        """What the first run of these tests asked for. Only for a bench from `given`."""
        # A command that cannot start has asked for something too.
        with contextlib.suppress(CannotRunError):
            self.run(self.head, tests)
        return self._accesses[self._key(self.head, tests)]

    def command_for(self, tests: Collection[str]) -> str:
        self.workspace.pinned = self.pinned
        return self.runner.command_for(tests)

    def runs(self, version: Version, tests: Selection, *, trace: bool = False) -> Iterator[Suite]:
        """Run after run, each in a fresh process and a clean clone.

        Those already made of the same files and tests come first, so a stage that asks what an
        earlier stage asked costs nothing. Tracing can change an outcome, so only ranking uses it.
        """
        seen = self._seen[self._key(version, tests), trace]
        for index in itertools.count():
            if index == len(seen):
                seen.append(
                    self._run(version, Order(tests, trace, self._hanging(version), self._on_count))
                )
            yield seen[index]

    def run(self, version: Version, tests: Selection, *, trace: bool = False) -> Suite:
        return next(self.runs(version, tests, trace=trace))

    def run_patiently(self, version: Version, tests: Selection) -> Suite:
        """With the full time limit, even for tests that are known to hang."""
        return self._run(version, Order(tests))

    def follow(self, tests: Selection) -> Suite:
        """A test that is too slow for this is not thereby known to hang."""
        self.workspace.pinned = self.pinned
        return self.runner.run(self.head, Order(tests, trace=True, follow=True))

    def glance(self, version: Version, tests: Selection, quick: Collection[str]) -> Suite:
        """For a version that may well loop for ever, which is then not held against the tests.

        The `quick` ones get the short time limit.
        """
        self.workspace.pinned = self.pinned
        return self.runner.run(version, Order(tests, hung={*self._hung, *quick}))

    def screen(self, screening: Screening) -> list[Screened]:
        """Only for a runner whose suites say `can_screen`. Empty if it cannot after all."""
        self.workspace.pinned = self.pinned
        order = Order(dict.fromkeys(screening.tests, "test"), screen=screening)
        return self.runner.run(self.head, order).screened

    def lacks(self, stack: Stack) -> str | None:
        """What the runs here are missing, if that is why a test failed."""
        return self.runner.lacks(stack)

    def check(self) -> str:
        """Start the runner with no test selected. Returns how the tests would be run."""
        suite = self.run(self.head, {})
        if not suite.runtime:
            raise CannotRunError(suite.trouble)
        return f"`{self.runner.command}` on {suite.runtime}"

    def _key(self, version: Version, tests: Selection) -> object:
        chosen = None if tests is None else frozenset(tests)
        return version.tree, chosen, frozenset(self.pinned.items()), self._on_trial

    def _hanging(self, version: Version) -> set[str]:
        """The tests that get the short time limit. One that is slow when healthy must not."""
        quick_s = self.workspace.settings.tests.hang_timeout_s / 4
        return {
            test
            for test, trees in self._hung.items()
            if version.tree in trees or self._healthy_s.get(test, quick_s) < quick_s
        }

    def _run(self, version: Version, order: Order) -> Suite:
        workspace = self.workspace
        workspace.pinned = self.pinned
        if self._on_trial is not None:
            workspace.on_trial, workspace.accesses = self._on_trial, Accesses()
            self._accesses.setdefault(self._key(version, order.tests), workspace.accesses)
        try:
            suite = self.runner.run(version, order)
        finally:
            workspace.on_trial, workspace.accesses = (), None
        for test, result in suite.results.items():
            if result.signature and result.signature.type == TIMEOUT:
                self._hung[test].add(version.tree)
            elif result.outcome == "passed" and result.duration_s is not None:
                self._healthy_s[test] = max(result.duration_s, self._healthy_s.get(test, 0))
        return suite
