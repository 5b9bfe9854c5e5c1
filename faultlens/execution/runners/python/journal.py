"""Reads what the collector wrote."""

import dataclasses
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from faultlens.core.git.repository import Tree
from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.core.stacks.parse import read_failure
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


class Journal:
    """The events of one or more attempts at a run."""

    def __init__(self, tree: Tree, redactor: Redactor) -> None:
        self._redactor = redactor
        self._stacks = Resolver(tree, redactor).stacks
        self.results: dict[str, TestResult] = {}
        # Ids as the runner knows them, before redaction.
        self.done: list[str] = []
        self.screened: list[Screened] = []
        self.foreign: dict[str, str] = {}
        self.runner: str | None = None
        self.python: str | None = None

    def read(self, folder: Path, exit_: Exit) -> tuple[bool, bool]:
        """Returns whether every process reached its end, and whether a test cut one short."""
        complete, interrupted = True, False
        for file in sorted(folder.iterdir()):
            running, ended = None, False
            for event in _events(file):
                match event["event"]:
                    case "hello":
                        self.runner, self.python = event["runner"], event["python"]
                    case "imports":
                        self.foreign |= event["foreign"]
                    case "screened":
                        del event["event"]
                        self.screened.append(Screened(**event))
                    case "start":
                        running = event
                    case "result":
                        running = None
                        self._add(event, _stack(event))
                    case other:
                        running, ended = None, ended or other == "end"
            if running and not exit_.limit:
                stack = _death(exit_)
                self._add(running | {"outcome": "errored", "details": exit_.output}, stack)
            complete, interrupted = complete and ended, interrupted or bool(running)
        return complete, interrupted

    def _add(self, event: dict[str, Any], stack: Stack | None) -> None:
        raw = event["test"] or "."
        test = self._redactor.text(raw)
        classname, name = (
            junit_names(test) if self.runner == "pytest" else test.rpartition(".")[::2]
        )
        result = TestResult(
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
            lines=event.get("lines", {}),
            visits=[
                Visit(test, *facts, statements=bitmaps.pack(statements))  # type: ignore[misc]
                for *facts, statements in event.get("visits", ())
            ],
        )
        # A plugin reran it, or two tests share an id. A pass never hides a failure.
        if (earlier := self.results.get(test)) and earlier.stack:
            mixed = earlier.outcome == "flaky" or result.outcome == "passed"
            result = dataclasses.replace(earlier, outcome="flaky" if mixed else earlier.outcome)
        self.results[test] = result
        self.done.append(raw)


def _events(file: Path) -> Iterator[dict[str, Any]]:
    # The tested code can write here too, so a link is not followed.
    if file.is_symlink() or not file.is_file():
        return
    with file.open("rb") as lines:
        for line in lines:
            try:
                yield json.loads(line)
            except ValueError:
                # The process was ended in the middle of a line.
                return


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
