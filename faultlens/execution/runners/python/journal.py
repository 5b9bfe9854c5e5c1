"""Reads the events that the Python collector writes."""

import dataclasses
import re
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from faultlens.core.git.repository import Tree
from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.core.stacks.parse import read_failure
from faultlens.execution.flakes.provocation import Uses
from faultlens.execution.recording import FrameValues, Recording
from faultlens.execution.results import TestResult
from faultlens.execution.runners import phrases
from faultlens.execution.screening import Screened
from faultlens.execution.supervise import Exit
from faultlens.ingest.pytest_ids import junit_names
from faultlens.ingest.resolve import Resolver
from faultlens.store import bitmaps
from faultlens.store.redaction.redactor import Redactor
from faultlens.store.rows.tests import Visit

_DUMPED_FRAME = re.compile(r'^  File "(.+)", line (\d+) in (\S+)$', re.MULTILINE)


@dataclass
class _Process:
    # The `start` event of the test or file that it is in, and when it last wrote anything.
    running: dict[str, Any] | None = None
    since: float = 0
    has_ended: bool = False
    results: list[dict[str, Any]] = field(default_factory=list)


class PythonJournal:
    """The events of one or more attempts at a run."""

    def __init__(self, tree: Tree, redactor: Redactor) -> None:
        self._redactor = redactor
        self._stacks = Resolver(tree, redactor).stacks
        self.results: dict[str, TestResult] = {}
        # Ids as the runner knows them, before redaction.
        self.done: list[str] = []
        self.screened: list[Screened] = []
        self.trials: dict[int, TestResult] = {}
        self.foreign: dict[str, str] = {}
        self.runner: str | None = None
        self.python: str | None = None
        self.finished = 0
        # Every process of the last attempt reached its end.
        self.is_complete = False
        self._processes: defaultdict[Path, _Process] = defaultdict(_Process)

    def follow(self, file: Path, event: dict[str, Any]) -> None:
        process = self._processes[file]
        process.since = time.monotonic()
        match event.pop("event", None):
            case "result" if "trial" in event:
                self.trials[event["trial"]] = self._result(event, _stack(event))
                self.finished += 1
            case _ if "trial" in event:
                pass
            case "hello":
                self.runner, self.python = event["runner"], event["python"]
            case "imports":
                self.foreign |= event["foreign"]
            case "screened":
                self.screened.append(Screened(**event))
                self.finished += 1
            case "start":
                process.running = event
            case "result":
                process.running = None
                process.results.append(event)
                self.finished += 1
            case other:
                process.running = None
                process.has_ended |= other == "end"

    def running(self) -> dict[str, float]:
        return {self._id(p.running): p.since for p in self._processes.values() if p.running}

    def conclude(self, exit_: Exit, overdue: Collection[str]) -> bool:
        """Ends an attempt. Returns whether a test cut it short, so that others may be left."""
        is_cut_short = False
        for _, process in sorted(self._processes.items()):
            elsewhere = {test for test, result in self.results.items() if result.failed}
            for event in process.results:
                # That it passes in another of tox's environments does not make it flaky.
                if self._id(event) not in elsewhere:
                    self._add(event, _stack(event))
            last = process.running
            if last and (exit_.status is not None or self._id(last) in overdue):
                self._add(last | {"outcome": "errored", "details": exit_.output}, _death(exit_))
                is_cut_short = True
        self.is_complete = all(process.has_ended for process in self._processes.values())
        self._processes.clear()
        return is_cut_short

    def _id(self, event: dict[str, Any]) -> str:
        return self._redactor.text(event["test"] or ".")

    def _result(self, event: dict[str, Any], stack: Stack | None) -> TestResult:
        test = self._id(event)
        classname, name = (
            junit_names(test) if self.runner == "pytest" else test.rpartition(".")[::2]
        )
        return TestResult(
            test=test,
            outcome=event["outcome"],
            scope=event["scope"],
            classname=classname,
            name=name,
            path=event.get("path"),
            line=event.get("line"),
            duration_s=event.get("duration"),
            stack=stack and self._stacks.stack(stack),
            summary=event.get("summary"),
            details=event.get("details"),
            is_doctest=event.get("is_doctest", False),
            subtests={self._redactor.text(k): v for k, v in event.get("subtests", {}).items()},
            lines=event.get("lines", {}),
            visits=[
                Visit(test, *facts, statements=bitmaps.pack(statements))  # type: ignore[misc]
                for *facts, statements in event.get("visits", ())
            ],
            recording=Recording(event["recording"]) if event.get("recording") else None,
            values=[FrameValues(**frame) for frame in event.get("values", ())],
            uses=Uses.of(event["uses"]) if event.get("uses") else None,
        )

    def _add(self, event: dict[str, Any], stack: Stack | None) -> None:
        test, result = self._id(event), self._result(event, stack)
        # A plugin reran it, or two tests share an id. A pass never hides a failure.
        if (earlier := self.results.get(test)) and earlier.stack:
            mixed = earlier.outcome == "flaky" or result.outcome == "passed"
            result = dataclasses.replace(earlier, outcome="flaky" if mixed else earlier.outcome)
        self.results[test] = result
        self.done.append(event["test"] or ".")


def _stack(event: dict[str, Any]) -> Stack | None:
    if event["exceptions"]:
        exceptions = [
            Raised(**raised | {"frames": [Frame(**frame) for frame in raised["frames"]]})
            for raised in event["exceptions"]
        ]
        return Stack(exceptions, "python")
    if event["details"] or event["summary"]:
        return read_failure(event["details"], None, event["summary"])
    return None


def _death(exit_: Exit) -> Stack:
    """For a test whose process never reported on it. `faulthandler` may have said where it was."""
    if exit_.status is None:
        return phrases.timed_out()
    dump = exit_.output.partition("Current thread")[2].partition("\n\n")[0]
    frames = [Frame(path, int(line), name) for path, line, name in _DUMPED_FRAME.findall(dump)]
    return phrases.died(frames)
