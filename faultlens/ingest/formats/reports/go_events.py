"""The events of `go test -json` by package and test, for a report and for a run of our own."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from faultlens.core.stacks.models import Stack
from faultlens.core.stacks.native import death
from faultlens.store.rows.tests import FAILING

OUTCOMES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
# What JUnit reporters write for the message of a test that printed none.
NO_MESSAGE = "Failed"
_CRASH = re.compile(r"^(panic|fatal error): ", re.MULTILINE)
_NO_COLUMN = re.compile(r"^(\S+\.go:\d+): ", re.MULTILINE)


@dataclass
class GoTest:
    output: list[str] = field(default_factory=list)
    outcome: str | None = None
    duration_s: float | None = None
    # It failed and was started again, as by `-count`. What it does then undoes nothing.
    is_repeated: bool = False
    # Once it has failed and its package is settled.
    stack: Stack | None = None
    summary: str | None = None

    @property
    def text(self) -> str:
        return "".join(self.output)


@dataclass
class GoPackage:
    """One run of a package's tests."""

    # The package's own output and outcome.
    own: GoTest = field(default_factory=GoTest)
    tests: defaultdict[str, GoTest] = field(default_factory=lambda: defaultdict(GoTest))
    # The tests at work, the latest last, and when one of them last began or ended.
    active: list[str] = field(default_factory=list)
    since: float = 0
    failed_build: str | None = None

    @property
    def crash(self) -> str | None:
        texts = (test.text for test in (self.own, *self.tests.values()))
        return next(filter(_CRASH.search, texts), None)

    @property
    def is_built(self) -> bool:
        return bool(self.own.output) and not re.search(r"\[(build|setup) failed\]", self.own.text)

    def settle(self, read: Callable[[str], Stack], timed_out: Stack | None) -> dict[str, GoTest]:
        """The tests that ended, the failed ones with their stacks.

        `read` makes a stack of output. `timed_out` is given if the latest test ran out of time.
        """
        tests, known, crash = self.tests, dict[str, Stack](), self.crash
        # The latest test is to blame for an end that no failed test accounts for.
        is_explained = any(t.outcome == "failed" and t.text == crash for t in tests.values())
        if self.active and timed_out:
            known[self.active[-1]] = timed_out
        elif self.active and self.own.outcome and not is_explained:
            known[self.active[-1]] = read(crash) if crash else death(None).stack(None)
        for name, test in tests.items():
            # Go has no outcome for that one, nor for the tests that it stands in.
            if any(f"{other}/".startswith(f"{name}/") for other in known):
                test.outcome = test.outcome or "errored"
        ended = {name: test for name, test in tests.items() if test.outcome}
        failed = [name for name, test in ended.items() if test.outcome in FAILING]
        for name in failed:
            # A parent fails with its subtest, and Go prints a subtest's panic under its parent.
            kin = [name, *(n for n in failed if n.startswith(f"{name}/"))]
            kin += (n for n in ended if name.startswith(f"{n}/") and _CRASH.search(tests[n].text))
            stacks = [known.get(n) or read(tests[n].text) for n in kin]
            stack = tests[name].stack = next(filter(_says_something, stacks), stacks[0])
            message = stack.exceptions[0].message if stack is stacks[0] else None
            tests[name].summary = (message or NO_MESSAGE).strip().partition("\n")[0]
        return ended


class GoEvents:
    def __init__(self) -> None:
        self.packages: defaultdict[str, GoPackage] = defaultdict(GoPackage)
        self.builds: defaultdict[str, str] = defaultdict(str)
        self.finished = 0

    def add(self, event: Mapping[str, Any]) -> None:
        action, name = event.get("Action"), event.get("Test", "")
        if "Package" not in event:
            self.builds[event.get("ImportPath", "")] += event.get("Output", "")
            return
        package = self.packages[event["Package"]]
        test = package.tests[name] if name else package.own
        if action == "output":
            (package.own if test.is_repeated else test).output.append(event["Output"])
            return
        # Others, such as `attr`, come while a test goes on.
        if action not in ("run", "cont", "pause", *OUTCOMES):
            return
        package.since = time.monotonic()
        if name in package.active:
            package.active.remove(name)
        if action in ("run", "cont"):
            package.active.append(name)
            test.is_repeated = test.outcome == "failed"
        elif action in OUTCOMES:
            if not test.is_repeated:
                test.outcome, test.duration_s = OUTCOMES[action], event.get("Elapsed")
            package.failed_build = event.get("FailedBuild")
            self.finished += bool(name)


def with_columns(build_output: str) -> str:
    """Some errors have no column, and only in a build's output are those not a test's messages."""
    return _NO_COLUMN.sub(r"\1:1: ", build_output)


def _says_something(stack: Stack) -> bool:
    return bool(stack.exceptions[0].type or stack.exceptions[0].frames)
