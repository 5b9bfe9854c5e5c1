"""Follows the events of `go test -json`, and makes results of them."""

import dataclasses
import posixpath
import re
import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from faultlens.core.git.repository import Tree
from faultlens.core.source.symbols import outline
from faultlens.core.stacks.models import Stack
from faultlens.core.stacks.parse import read_failure
from faultlens.execution.results import TestResult
from faultlens.execution.runners import phrases
from faultlens.execution.runners.build_errors import diagnosed
from faultlens.execution.supervise import Exit
from faultlens.ingest.resolve import Resolver
from faultlens.store.redaction.redactor import Redactor

_OUTCOMES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_CRASH = re.compile(r"^(panic|fatal error): ", re.MULTILINE)
_NO_COLUMN = re.compile(r"^(\S+\.go:\d+): ", re.MULTILINE)
# What JUnit reporters write for the message of a test that printed none.
_NO_MESSAGE = "Failed"


@dataclass
class _Test:
    output: list[str] = field(default_factory=list)
    outcome: str | None = None
    duration_s: float | None = None

    @property
    def text(self) -> str:
        return "".join(self.output)


@dataclass
class _Package:
    # By name. The package's own output and outcome stand under "".
    tests: defaultdict[str, _Test] = field(default_factory=lambda: defaultdict(_Test))
    # The tests at work, the latest last, and when one of them last began or ended.
    active: list[str] = field(default_factory=list)
    since: float = 0
    failed_build: str | None = None


class Events:
    """The events of one attempt, by package and test."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self.packages: defaultdict[str, _Package] = defaultdict(_Package)
        self.builds: defaultdict[str, str] = defaultdict(str)
        self.finished = 0

    def follow(self, file: Path, event: dict[str, Any]) -> None:
        action, name = event.get("Action"), event.get("Test", "")
        if "Package" not in event:
            self.builds[event.get("ImportPath", "")] += event.get("Output", "")
            return
        package = self.packages[event["Package"]]
        test = package.tests[name]
        if action == "output":
            test.output.append(event["Output"])
            return
        # Others, such as `attr`, come while a test goes on.
        if action not in ("run", "cont", "pause", *_OUTCOMES):
            return
        package.since = time.monotonic()
        if name in package.active:
            package.active.remove(name)
        if action in ("run", "cont"):
            package.active.append(name)
        elif action in _OUTCOMES:
            test.outcome, test.duration_s = _OUTCOMES[action], event.get("Elapsed")
            package.failed_build = event.get("FailedBuild")
            self.finished += bool(name)

    def running(self) -> dict[str, float]:
        return {
            self._redactor.text(f"{path}::{package.active[-1]}"): package.since
            for path, package in self.packages.items()
            if package.active and not package.tests[""].outcome
        }


@dataclass(frozen=True)
class PackageResult:
    """What one attempt showed of one package."""

    results: list[TestResult]
    # The tests that need not run again, by their names before redaction.
    done: list[str]
    # The package was cut short, so it may have tests that are yet to run.
    is_unfinished: bool


class ResultReader:
    """Makes test results of a package's events."""

    def __init__(
        self, tree: Tree, redactor: Redactor, folder: str, packages: Mapping[str, str]
    ) -> None:
        """`folder` is where Go ran, and `packages` has the folder of each import path."""
        self._tree, self._redactor = tree, redactor
        self._folder, self._packages = folder, packages
        self._stacks = Resolver(tree, redactor).stacks
        self._defined: dict[str, dict[str, tuple[str, int]]] = {}

    def conclude(
        self, path: str, events: Events, exit_: Exit, overdue: Collection[str]
    ) -> PackageResult:
        package = events.packages[path]
        own = package.tests.pop("", _Test())
        tests, stacks = package.tests, dict[str, Stack]()
        crash = next((t.text for t in (own, *tests.values()) if _CRASH.search(t.text)), None)
        if package.active:
            # The latest test is to blame for an end that no failed test accounts for.
            last = package.active[-1]
            is_explained = any(t.outcome == "failed" and t.text == crash for t in tests.values())
            if self._redactor.text(f"{path}::{last}") in overdue:
                stacks[last] = phrases.timed_out()
            elif own.outcome and not is_explained:
                stacks[last] = self._stack(path, crash) if crash else phrases.died()
        # Go has no outcome for these, nor for the tests that they stand in.
        broken = [n for n in tests if any(f"{other}/".startswith(f"{n}/") for other in stacks)]
        for name in broken:
            tests[name].outcome = tests[name].outcome or "errored"
        ended = {name: test for name, test in tests.items() if test.outcome}
        results = [self._result(path, name, ended, stacks) for name in ended]

        has_failed = own.outcome == "failed" or (not own.outcome and exit_.status is not None)
        if has_failed and not any(result.failed for result in results):
            build = events.builds.get(package.failed_build or "") or exit_.output
            return PackageResult([*results, self._package_error(path, own.text, build)], [], False)
        has_crashed = bool(stacks) or (crash is not None and own.outcome == "failed")
        return PackageResult(results, _done(ended, has_crashed), has_crashed or not own.outcome)

    def _result(
        self, path: str, name: str, tests: Mapping[str, _Test], known: Mapping[str, Stack]
    ) -> TestResult:
        test, stack, summary = tests[name], None, _NO_MESSAGE
        assert test.outcome
        if _has_failed(test):
            # A parent fails with its subtest, and Go prints a subtest's panic under its parent.
            kin = [name, *(n for n in tests if n.startswith(f"{name}/") and _has_failed(tests[n]))]
            kin += (n for n in tests if name.startswith(f"{n}/") and _CRASH.search(tests[n].text))
            stacks = [known.get(n) or self._stack(path, tests[n].text) for n in kin]
            stack = next((s for s in stacks if _says_something(s)), stacks[0])
            if stack is stacks[0]:
                summary = (stack.exceptions[0].message or summary).strip().partition("\n")[0]
        file, line = self._definitions(path).get(name.partition("/")[0], (None, None))
        return TestResult(
            test=self._redactor.text(f"{path}::{name}"),
            outcome=test.outcome,
            classname=path,
            name=self._redactor.text(name),
            path=file,
            line=line,
            duration_s=test.duration_s,
            stack=stack,
            summary=summary if stack else None,
            details=self._redactor.text(test.text) if stack else None,
        )

    def _package_error(self, path: str, output: str, build: str) -> TestResult:
        is_built = bool(output) and not re.search(r"\[(build|setup) failed\]", output)
        text = output if is_built else build
        # Some errors have no column, and only in a build's output are those not a test's messages.
        placed = "" if is_built else _NO_COLUMN.sub(r"\1:1: ", text)
        stack = diagnosed(placed, self._tree, self._redactor, self._folder)
        stack = stack or self._stack(path, text, None)
        return TestResult(
            test=path,
            outcome="errored",
            scope="file",
            classname=path,
            name="TestMain" if is_built else "[build failed]",
            stack=stack,
            summary=(stack.exceptions[0].message or "").partition("\n")[0],
            details=self._redactor.text(text),
        )

    def _stack(self, path: str, text: str, message: str | None = _NO_MESSAGE) -> Stack:
        """A test's message names its file without a folder, which other packages may have too."""
        stack, folder = read_failure(text, None, message), self._packages[path]
        first, *others = stack.exceptions
        frames = [dataclasses.replace(f, path=self._under(folder, f.path)) for f in first.frames]
        return self._stacks.stack(Stack([dataclasses.replace(first, frames=frames), *others], "go"))

    def _under(self, folder: str, file: str) -> str:
        joined = posixpath.normpath(posixpath.join(folder, file))
        return joined if joined in self._tree else file

    def _definitions(self, path: str) -> dict[str, tuple[str, int]]:
        """The file and line of each function in a package's test files."""
        if path not in self._defined:
            self._defined[path] = {
                symbol.name: (file, symbol.first_line)
                for file in self._tree.entries
                if file.endswith("_test.go")
                and (posixpath.dirname(file) or ".") == self._packages[path]
                for symbol in outline(file, self._tree.read(file)).symbols
            }
        return self._defined[path]


def _has_failed(test: _Test) -> bool:
    return test.outcome in ("failed", "errored")


def _says_something(stack: Stack) -> bool:
    return bool(stack.exceptions[0].type or stack.exceptions[0].frames)


def _done(tests: Mapping[str, _Test], has_crashed: bool) -> list[str]:
    """After a crash, a failed parent must run again for the subtests that it had not reached."""
    failed = [name for name, test in tests.items() if _has_failed(test)] if has_crashed else []
    done = {name for name in tests if not any(other.startswith(f"{name}/") for other in failed)}
    return sorted(name for name in done if name.rpartition("/")[0] not in done)
