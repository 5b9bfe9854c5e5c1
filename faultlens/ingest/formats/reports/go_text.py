"""Turns what `go test` prints, with or without `-v`, into the events that `-json` would give."""

import re
from typing import Any

Event = dict[str, Any]

_STEP = re.compile(r"=== (?P<step>RUN|CONT|PAUSE|NAME)\s*(?P<name>\S*)")
# What a test has printed may lack its line end.
_RESULT = re.compile(
    r"(?:\s*|\S(?:.*\S)?(?=--- FAIL))"
    r"--- (?P<result>FAIL|PASS|SKIP): (?P<name>\S+) \((?P<seconds>\d+\.\d+)s\)"
)
_PACKAGE = re.compile(
    r"(?P<result>ok|FAIL)\s+(?P<path>\S+)\s+(?:\d+\.\d+s|\(cached\)|\[(?:build|setup) failed\]).*"
)
_BUILD = re.compile(r"# (?P<path>\S+)(?: \[\S+\])?")
_STILL_RUNNING = re.compile(r"\s+(?P<name>(?:Test|Example|Fuzz)\S*) \([\dhms.]+\)")
_CRASH = ("panic: ", "fatal error: ")


class GoText:
    """A package is named only after its tests, so their events wait for that line."""

    def __init__(self) -> None:
        self._waiting: list[Event] = []
        self._test = ""
        self._build: str | None = None
        self._has_timed_out = False

    def read(self, line: str) -> list[Event]:
        """The events that are complete with this line."""
        output = {"Action": "output", "Output": f"{line}\n"}
        if found := _PACKAGE.fullmatch(line):
            ended = {"Action": "pass" if found["result"] == "ok" else "fail"}
            self._waiting += [output, ended | {"FailedBuild": found["path"]}]
            return self.flush(found["path"])
        if found := _STEP.fullmatch(line):
            self._step(found["name"], found["step"])
        elif found := _RESULT.fullmatch(line):
            self._step(found["name"], found["result"], Elapsed=float(found["seconds"]))
        elif line in ("FAIL", "PASS") or line.startswith(_CRASH):
            self._test = self._test if line.startswith(_CRASH) else ""
            self._build, self._has_timed_out = None, line.startswith("panic: test timed out")
        elif self._has_timed_out and (found := _STILL_RUNNING.fullmatch(line)):
            self._waiting.append({"Action": "cont", "Test": found["name"]})
        elif not self._test and (found := _BUILD.fullmatch(line)):
            # Vet repeats the package in brackets.
            self._build = self._build if line.startswith("# [") else found["path"]
        if self._build:
            return [{"ImportPath": self._build, "Output": output["Output"]}]
        self._waiting.append(output | {"Test": self._test})
        return []

    def flush(self, package: str) -> list[Event]:
        events = [event | {"Package": package} for event in self._waiting]
        self._waiting, self._test, self._build, self._has_timed_out = [], "", None, False
        return events

    def _step(self, test: str, action: str, **more: float) -> None:
        self._test, self._build = test, None
        self._waiting.append({"Action": action.lower(), "Test": test, **more})
