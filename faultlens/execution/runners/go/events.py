"""Follows the events of `go test -json`, and makes results of them."""

import dataclasses
import posixpath
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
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
from faultlens.ingest.formats.reports.go_events import (
    NO_MESSAGE,
    GoEvents,
    GoPackage,
    GoTest,
    with_columns,
)
from faultlens.ingest.resolve import Resolver
from faultlens.store.redaction.redactor import Redactor


class Events(GoEvents):
    """The events of one attempt, as the watchdog follows them."""

    def __init__(self, redactor: Redactor) -> None:
        super().__init__()
        self._redactor = redactor

    def follow(self, file: Path, event: dict[str, Any]) -> None:
        self.add(event)

    def running(self) -> dict[str, float]:
        return {
            self._redactor.text(f"{path}::{package.active[-1]}"): package.since
            for path, package in self.packages.items()
            if package.active and not package.own.outcome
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
        is_late = any(self._redactor.text(f"{path}::{n}") in overdue for n in package.active[-1:])
        ended = package.settle(partial(self._stack, path), phrases.timed_out() if is_late else None)
        results = [self._result(path, name, test) for name, test in ended.items()]

        own = package.own
        has_failed = own.outcome == "failed" or (not own.outcome and exit_.status is not None)
        if has_failed and not any(result.failed for result in results):
            build = events.builds.get(package.failed_build or "") or exit_.output
            return PackageResult([*results, self._package_error(path, package, build)], [], False)
        has_crashed = any(test.outcome == "errored" for test in ended.values())
        has_crashed |= package.crash is not None and own.outcome == "failed"
        return PackageResult(results, _done(ended, has_crashed), has_crashed or not own.outcome)

    def _result(self, path: str, name: str, test: GoTest) -> TestResult:
        assert test.outcome
        file, line = self._definitions(path).get(name.partition("/")[0], (None, None))
        return TestResult(
            test=self._redactor.text(f"{path}::{name}"),
            outcome=test.outcome,
            classname=path,
            name=self._redactor.text(name),
            path=file,
            line=line,
            duration_s=test.duration_s,
            stack=test.stack,
            summary=test.summary,
            details=self._redactor.text(test.text) if test.stack else None,
        )

    def _package_error(self, path: str, package: GoPackage, build: str) -> TestResult:
        is_built = package.is_built
        text = package.own.text if is_built else build
        placed = "" if is_built else with_columns(text)
        stack = diagnosed(placed, self._tree, self._redactor, self._folder)
        stack = stack or self._stack(path, text, None)
        return TestResult(
            test=path,
            outcome="errored",
            scope="file",
            classname=path,
            name="TestMain" if is_built else "[build failed]",
            stack=stack,
            summary=stack.exceptions[0].summary,
            details=self._redactor.text(text),
        )

    def _stack(self, path: str, text: str, message: str | None = NO_MESSAGE) -> Stack:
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


def _done(tests: Mapping[str, GoTest], has_crashed: bool) -> list[str]:
    """After a crash, a failed parent must run again for the subtests that it had not reached."""
    failed = [name for name, test in tests.items() if test.stack] if has_crashed else []
    done = {name for name in tests if not any(other.startswith(f"{name}/") for other in failed)}
    return sorted(name for name in done if name.rpartition("/")[0] not in done)
