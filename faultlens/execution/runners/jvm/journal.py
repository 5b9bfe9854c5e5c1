"""Reads what the agent wrote, and ties it to the tests of the build's own report."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from faultlens.core.source.paths import PathMatcher
from faultlens.core.stacks.signature import TIMEOUT
from faultlens.execution.results import TestResult
from faultlens.store import bitmaps
from faultlens.store.redaction.redactor import Redactor
from faultlens.store.rows.tests import Visit

# What a test is made to throw once it has taken a process down, with its place in the plan's list.
FATAL = re.compile(r"faultlens-fatal-(\d+)")


@dataclass
class TestNode:
    """A test or a container, as its framework knows it."""

    key: str
    position: int
    owner: str | None
    method: str | None
    # By package and file name.
    lines: dict[str, list[int]] = field(default_factory=dict)
    # Likewise, for a test that failed: the fields of a `Visit`, from the line on.
    visits: dict[str, list[list[Any]]] = field(default_factory=dict)
    # From a run that records: its events and unwindings, by the names of the class files.
    recorded: dict[str, Any] | None = None

    def visits_as(self, test: str, matcher: PathMatcher) -> Iterator[Visit]:
        for file, visits in self.visits.items():
            if path := matcher.match(file):
                for line, first, last, hits, depth, raised, statements in visits:
                    reached_from = bitmaps.pack(statements)
                    yield Visit(test, path, line, first, last, hits, depth, raised, reached_from)


@dataclass
class _Process:
    running: dict[str, TestNode] = field(default_factory=dict)
    foreign: dict[str, str] = field(default_factory=dict)
    runs_tests: bool = False


class JvmJournal:
    """The events of one attempt at a run."""

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._processes: defaultdict[Path, _Process] = defaultdict(_Process)
        self._nodes: defaultdict[tuple[str, str], list[TestNode]] = defaultdict(list)
        self._started = self.finished = 0
        self.java: str | None = None
        # The tests that took a process down, each with a stack trace that says how.
        self.fatal: dict[str, str] = {}
        # The project's classes that came from a package cache, each with its archive.
        self.foreign: dict[str, str] = {}
        self.unobserved: list[str] = []

    def running(self) -> dict[str, float]:
        """No tests, since the agent times them itself, and can say where one hangs."""
        return {}

    def conclude(self) -> None:
        """Ends the attempt. A test that is still running took its process down."""
        # The build tool itself may use a released copy of the project.
        for process in (process for process in self._processes.values() if process.runs_tests):
            self.foreign |= process.foreign
            if process.running:
                self.fatal[[*process.running][-1]] = (
                    "ProcessDied: the test process died in this test"
                )

    def nodes(self, result: TestResult) -> list[TestNode]:
        """The nodes for a result: several if tests share a name, none for an unknown framework."""
        if result.scope == "file":
            return self._nodes.get((result.test, ""), [])
        return self._nodes.get((result.classname or "", _plain(result.name or "")), [])

    def follow(self, file: Path, event: dict[str, Any]) -> None:
        process = self._processes[file]
        match event["event"]:
            case "hello":
                self.java, process.runs_tests = event["java"], True
            case "start":
                process.running[event["key"]] = self._start(event)
            case "result" | "end" if node := process.running.pop(event["key"], None):
                node.lines, node.visits = event["lines"] or {}, event["visits"] or {}
                node.recorded = event["recorded"]
                self.finished += event["event"] == "result"
            case "hang":
                headline = f"{TIMEOUT}: still running after {event['limit']:g} s"
                self.fatal[event["key"]] = f"{headline}\n{event['frames']}"
                process.running.clear()
            case "foreign":
                process.foreign[event["name"].replace("/", ".")] = event["origin"]
            case "unobserved":
                self.unobserved.append(event["cause"])

    def _start(self, event: dict[str, Any]) -> TestNode:
        self._started += 1
        node = TestNode(event["key"], self._started, event["owner"], event["method"])
        # Maven reports a test by its name and Gradle by its title.
        names = (event["name"], event["title"]) if node.method else ("",)
        for name in {_plain(self._redactor.text(name or "")) for name in names}:
            self._nodes[self._redactor.text(node.owner or ""), name].append(node)
        return node


def _plain(name: str) -> str:
    """Versions of Surefire differ in the brackets and spaces, and may number TestNG's rows."""
    return re.sub(r"(?<=\])\(\d+\)$|[(){}\s]", "", name)
