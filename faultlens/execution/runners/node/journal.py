"""Reads the events that the Node collector writes."""

import dataclasses
import re
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from faultlens.core.git.repository import Tree
from faultlens.core.stacks.models import Frame, Raised, Stack
from faultlens.core.stacks.parse import read_failure
from faultlens.execution.recording import Recording
from faultlens.execution.results import TestResult
from faultlens.execution.runners import phrases, reports
from faultlens.execution.runners.recordings import Unwinding, failure_values
from faultlens.execution.supervise import Exit
from faultlens.ingest.resolve import Resolver
from faultlens.store.redaction.redactor import Redactor

# Where Babel, and where Node, esbuild, oxc and TypeScript, say that a file does not compile.
_PLACE = re.compile(r"([^\s:\[(]+\.[cm]?[jt]sx?)(?:: .*\((\d+):\d+\)|:(\d+))")


@dataclass
class _Process:
    # The file and the tests that it is in, outermost first, and when that last changed.
    within: list[str] = field(default_factory=list)
    since: float = 0
    # It started a test tool, which has not come to its end.
    is_unfinished: bool = False
    # It ended itself, so that the next attempt would go on without what had failed.
    wants_restart: bool = False
    results: list[dict[str, Any]] = field(default_factory=list)


class NodeJournal:
    """The events of one or more attempts at a run."""

    def __init__(self, tree: Tree, redactor: Redactor) -> None:
        self._tree, self._redactor = tree, redactor
        self._stacks = Resolver(tree, redactor).stacks
        self._processes: defaultdict[Path, _Process] = defaultdict(_Process)
        # Vitest's worker never leaves a file that ran no test. Its main process tells.
        self._over: set[str] = set()
        self._recorded: dict[str, dict[str, Any]] = {}
        self.results: dict[str, TestResult] = {}
        self.lines: dict[str, dict[str, list[int]]] = {}
        # Ids as the collector knows them, before redaction.
        self.done: list[str] = []
        self.finished = 0
        self.tool: str | None = None
        self.node: str | None = None
        self.is_complete = False

    def running(self) -> dict[str, float]:
        return {
            self._redactor.text(process.within[-1]): process.since
            for process in self._processes.values()
            if process.within and process.within[-1] not in self._over
        }

    def conclude(self, exit_: Exit, overdue: Collection[str]) -> bool:
        """Ends an attempt. Returns whether a test cut it short, so that others may be left."""
        processes = list(self._processes.values())
        self._processes.clear()
        self.is_complete = bool(processes) and not any(p.is_unfinished for p in processes)
        # The death of a worker is an unhandled error too, and its test answers for that.
        is_in_test = any("::" in id_ for process in processes for id_ in process.within)
        # Files may run side by side, so their order is that of their names.
        for process in sorted(processes, key=lambda p: [e["id"] for e in p.results[:1]]):
            for event in process.results:
                if not (is_in_test and event.get("unhandled")):
                    self._add(event, self._stack(event, exit_))
        known = len(self.done)
        for id_ in (process.within[-1] for process in processes if process.within):
            is_late = self._redactor.text(id_) in overdue
            has_died = exit_.status is not None and ("::" in id_ or not self.is_complete)
            if id_ not in self.done and (is_late or has_died):
                scope = "test" if "::" in id_ else "file"
                event = {"id": id_, "outcome": "errored", "scope": scope}
                self._add(event, phrases.timed_out() if is_late else phrases.died())
        return len(self.done) > known or any(process.wants_restart for process in processes)

    def follow(self, file: Path, event: dict[str, Any]) -> None:
        process = self._processes[file]
        process.since = time.monotonic()
        match event:
            case {"event": "hello", "tool": tool, "node": node}:
                self.tool, self.node, process.is_unfinished = tool, node, True
            case {"event": "enter", "id": id_}:
                process.within.append(id_)
            case {"event": "leave", "id": id_} if id_ in process.within:
                process.within.remove(id_)
                self.finished += "::" in id_
                self._add_lines(id_, event.get("lines", {}))
            case {"event": "recording", "id": id_}:
                self._recorded[id_] = event
            case {"event": "over", "id": id_}:
                self._over.add(id_)
            case {"event": "result"}:
                process.results.append(event)
            case {"event": "restart"}:
                process.wants_restart = True
            case {"event": "end"}:
                process.is_unfinished = False

    def _add_lines(self, id_: str, lines: dict[str, list[int]]) -> None:
        known = self.lines.setdefault(self._redactor.text(id_), {})
        for path in filter(self._tree.__contains__, lines):
            known[path] = sorted({*known.get(path, ()), *lines[path]})

    def _add(self, event: dict[str, Any], stack: Stack | None) -> None:
        texts = {
            key: self._redactor.text(phrases.plain(str(event[key]))) if event.get(key) else None
            for key in ("classname", "name", "message", "details")
        }
        result = TestResult(
            test=self._redactor.text(event["id"]),
            outcome=event["outcome"],
            scope=event.get("scope", "test"),
            classname=texts["classname"],
            name=texts["name"],
            path=event["id"].partition("::")[0],
            duration_s=(event.get("ms") or 0) / 1000,
            stack=stack,
            summary=texts["message"] or (texts["details"] or "").partition("\n")[0] or None,
            details=texts["details"],
        )
        if recorded := self._recorded.pop(event["id"], None):
            recording = Recording(recorded["events"])
            unwindings = list(map(Unwinding.of, recorded["unwindings"]))
            values = failure_values(stack, unwindings, recording)
            result = dataclasses.replace(result, recording=recording, values=values)
        reports.add(self.results, result)
        self.done.append(event["id"])

    def _stack(self, event: dict[str, Any], exit_: Exit) -> Stack | None:
        if event["outcome"] not in ("failed", "errored"):
            return None
        details = phrases.plain(event.get("details") or "")
        stack = self._stacks.stack(read_failure(details, event.get("type"), event.get("message")))
        raised, *causes = stack.exceptions
        if event.get("scope") != "file" or (raised.frames and raised.frames[0].in_repo):
            return stack
        # A compiler names the place in its message. Node only prints it, for an ES module.
        text = raised.message or ""
        text += f"\n{details}\n{exit_.output}" if raised.type == "SyntaxError" else ""
        frames = [*self._named_in(text)[:1], *raised.frames]
        return Stack([dataclasses.replace(raised, frames=frames), *causes], stack.language)

    def _named_in(self, text: str) -> list[Frame]:
        lines = (line for line in text.splitlines() if not line.lstrip("# ").startswith("at "))
        places = [place for line in lines for place in _PLACE.findall(line[:1000])]
        frames = [Frame(unquote(path), int(one or other)) for path, one, other in places]
        resolved = self._stacks.stack(Stack([Raised(None, None, frames)]))
        return [frame for frame in resolved.exceptions[0].frames if frame.in_repo]
