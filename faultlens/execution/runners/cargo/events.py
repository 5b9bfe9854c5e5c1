"""Follows what Cargo, the launcher and the test harness print in one attempt."""

import json
import posixpath
import re
import time
from collections import deque
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from faultlens.core.decoding import decode
from faultlens.store.redaction.redactor import Redactor

OUTCOMES = {"ok": "passed", "failed": "failed", "ignored": "skipped"}
DOCTEST = re.compile(r"(?P<file>.+?) - (?:(?P<item>.*) )?\(line (?P<line>\d+)\)(?: - .*)?")
# What a test's child process prints may stand before an event, on the same line.
_EVENT = re.compile(r'^\{"reason":|\{ "type": "')
_LINES_KEPT = 5000


def _lines() -> deque[str]:
    return deque(maxlen=_LINES_KEPT)


@dataclass
class CargoCase:
    """One test. Its name is empty if it is a whole binary."""

    name: str
    since: float = field(default_factory=time.monotonic)
    outcome: str | None = None
    duration_s: float | None = None
    message: str | None = None
    output: deque[str] = field(default_factory=_lines)


@dataclass
class Binary:
    """A test binary. The doctests of all crates count as one, whose id is empty."""

    id: str
    # The absolute paths of its package and of its first source file.
    package: str = ""
    source: str = ""
    listed: list[str] = field(default_factory=list)
    tests: list[CargoCase] = field(default_factory=list)
    status: int | None = None
    output: deque[str] = field(default_factory=_lines)

    @property
    def unfinished(self) -> CargoCase | None:
        return next((test for test in self.tests[-1:] if not test.outcome), None)

    def id_of(self, name: str) -> str:
        """A doctest's has no line number, since that changes from commit to commit."""
        if not self.id and (doctest := DOCTEST.fullmatch(name)):
            return f"{doctest['file']} - {doctest['item'] or '(crate)'}"
        return "::".join(filter(None, [self.id, name]))


def as_event(line: bytes) -> dict[str, Any]:
    text = decode(line).rstrip("\r\n")
    if start := _EVENT.search(text):
        try:
            return {**json.loads(text[start.start() :]), "text": text[: start.start()]}
        except ValueError:
            pass
    return {"text": text}


class CargoEvents:
    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self.finished = 0
        self.is_built = False
        self.doctests = Binary("")
        self.binaries: list[Binary] = []
        # What was printed outside any test binary.
        self.output = self.doctests.output
        self._current, self._is_listing = self.doctests, False
        self._artifacts: dict[str, dict[str, Any]] = {}

    def follow(self, file: Path, event: dict[str, Any]) -> None:
        binary = self._current
        if (text := event["text"]) and self._is_listing:
            binary.listed += re.findall(r"(.+): (?:test|bench(?:mark)?)$", text)
        elif text or len(event) == 1:
            (binary.unfinished or binary).output.append(text)
        match event:
            case {"reason": "compiler-artifact", "executable": str(executable)}:
                self._artifacts[posixpath.basename(executable)] = event
            case {"reason": "build-finished", "success": True}:
                self.is_built = True
            case {"type": "binary", "event": "ended", "status": int(status)}:
                binary.status, self._current = status, self.doctests
            case {"type": "binary", "event": str(step), "name": str(name), "file": str(executable)}:
                self._start(step, name, self._artifacts.get(executable, {}))
            case {"type": "test", "event": "started", "name": str(name)}:
                binary.tests.append(CargoCase(name))
            case {"type": "test", "event": str(outcome)} if outcome in OUTCOMES:
                self._end(binary.unfinished, event)

    def running(self) -> dict[str, float]:
        test = self._current.unfinished
        return {self._redactor.text(self._current.id_of(test.name)): test.since} if test else {}

    def _start(self, step: str, name: str, artifact: dict[str, Any]) -> None:
        if not self._is_listing:
            package = posixpath.dirname(artifact.get("manifest_path", ""))
            self._current = Binary(name, package, artifact.get("target", {}).get("src_path", ""))
            self.binaries.append(self._current)
        self._is_listing = step == "listing"
        if step == "whole":
            self._current.tests.append(CargoCase(""))

    def _end(self, test: CargoCase | None, event: dict[str, Any]) -> None:
        if test and test.name == event.get("name"):
            test.outcome, test.message = OUTCOMES[event["event"]], event.get("message")
            seconds = event.get("exec_time")
            test.duration_s = seconds if isinstance(seconds, float) else None
            test.output.extend(str(event.get("stdout", "")).splitlines())
            self.finished += 1
