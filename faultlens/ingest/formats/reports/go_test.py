"""The output of `go test`: the events of `-json`, its plain text, or a mix of the two."""

import re
from collections.abc import Iterable
from typing import Any

from faultlens.core.stacks.diagnostics import find_diagnostics, stack_of
from faultlens.core.stacks.models import Raised, Stack
from faultlens.core.stacks.parse import read_failure
from faultlens.core.stacks.signature import TIMEOUT
from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats.reports import records, values
from faultlens.ingest.formats.reports.go_events import NO_MESSAGE, GoEvents, GoPackage, with_columns
from faultlens.ingest.formats.reports.go_text import GoText
from faultlens.ingest.formats.telemetry.values import instant
from faultlens.ingest.json_documents import BrokenJsonError, has_key, load_documents, parse
from faultlens.ingest.sources import Source
from faultlens.store.rows.tests import FAILING, TestRecord

BUILD_FAILED = "[build failed]"
EVENT = re.compile(r'\{.*"Action": ?"[a-z-]+"')
_TEXTS = ("Action", "Package", "ImportPath", "Test", "Output", "FailedBuild")
_TIMED_OUT = re.compile(r"^panic: (test timed out.*)", re.MULTILINE)
_MOST_PROBLEMS = 20


class _Report:
    def __init__(self) -> None:
        self._events = GoEvents()
        self._records: list[TestRecord] = []
        self._stacks: dict[int, Stack] = {}
        self._started: dict[str, int | None] = {}
        self.problems: list[str] = []

    def add(self, event: Any, line: int) -> None:
        if not _is_event(event):
            self.problems.append(f"line {line}: not an event of `go test -json`")
            return
        # `go tool test2json` names a package only when told to.
        path = (
            event.get("Package", "") if "ImportPath" in event else event.setdefault("Package", "")
        )
        self._events.add({"Output": "", **event})
        if path not in self._started:
            self._started[path] = _time(event)
        # A rerun is another run of the same package.
        if (package := self._events.packages.get(path)) and package.own.outcome:
            self._close(path, self._events.packages.pop(path))

    def evidence(self) -> Evidence:
        unfinished = {path: it for path, it in self._events.packages.items() if it.tests}
        for path, package in unfinished.items():
            self._close(path, package)
        records.mark_go_reruns(self._records, are_runs_apart=True)
        evidence = records.evidence_of(self._records, self._stacks)
        started = min(filter(None, (record.time_ns for record in self._records)), default=None)
        evidence.rows += values.run_metadata({}, started)
        for path in unfinished:
            evidence.did_not_pass(f"it ends before the tests of {path or 'its package'} do")
        evidence.problems = self.problems[:_MOST_PROBLEMS]
        return evidence

    def _close(self, path: str, package: GoPackage) -> None:
        late = _TIMED_OUT.search(package.crash or "")
        ended = package.settle(_stack, Stack([Raised(TIMEOUT, late[1])], "go") if late else None)
        for name, test in ended.items():
            record = self._record(path, name, test.outcome or "", test.stack)
            record.duration_s = values.duration(str(test.duration_s))
            if test.stack:
                record.message, record.details = test.summary, test.text
        if package.own.outcome == "failed" and not any(
            t.outcome in FAILING for t in ended.values()
        ):
            self._package_error(path, package)
        self._started.pop(path, None)

    def _package_error(self, path: str, package: GoPackage) -> None:
        builds, text, errors = self._events.builds, package.own.text, []
        if not package.is_built:
            # The fault may be in a package that this one imports.
            text = builds.get(package.failed_build or "") or "".join(builds.values()) or text
            errors = sorted(find_diagnostics(with_columns(text)))
        stack = stack_of(errors) if errors else read_failure(text, None, None)
        name = "TestMain" if package.is_built else BUILD_FAILED
        record = self._record(path, name, "errored", stack)
        record.test_name, record.scope, record.details = path or name, "file", text
        record.message = stack.exceptions[0].summary or None

    def _record(self, path: str, name: str, outcome: str, stack: Stack | None) -> TestRecord:
        record = TestRecord(f"{path}::{name}" if path else name, outcome, path or None, name)
        record.suite, record.runner, record.time_ns = path or None, "go", self._started.get(path)
        record.position = len(self._records)
        self._records.append(record)
        if stack:
            self._stacks[record.position] = stack
        return record


def read_lines(lines: Iterable[str]) -> Evidence:
    """Before Go 1.24, a build's errors stand as text among the events."""
    report, text = _Report(), GoText()
    for number, line in enumerate(lines, 1):
        if not (line.startswith('{"Time"') or EVENT.match(line)):
            for event in text.read(line):
                report.add(event, number)
            continue
        try:
            report.add(parse(line), number)
        except BrokenJsonError as error:
            report.problems.append(f"line {number}: {error}")
    for event in text.flush(""):
        report.add(event, 0)
    return report.evidence()


def _read(source: Source) -> Evidence:
    lines = [line.strip() for line in source.text().split("\n")]
    if not source.head.lstrip().startswith("[") and any(map(EVENT.match, lines)):
        return read_lines(lines)
    # It has been through a program that lays JSON out.
    report = _Report()
    documents, report.problems = load_documents(source)
    for document in documents:
        for event in document.value if isinstance(document.value, list) else [document.value]:
            report.add(event, document.line)
    return report.evidence()


def _recognizes(source: Source) -> bool:
    """A job's whole log may hold the events too, and is read as a log."""
    if not re.search(r'(?<!\\)"Action":\s*"(start|run|output|build-output)"', source.head):
        return False
    lines = source.head.splitlines()
    is_mostly_events = 2 * sum(bool(EVENT.match(line)) for line in lines) > len(lines)
    return is_mostly_events or has_key(source, "Package|ImportPath|Test")


def _is_event(value: Any) -> bool:
    is_object = isinstance(value, dict) and ("Action" in value or "ImportPath" in value)
    return is_object and all(isinstance(value.get(key, ""), str) for key in _TEXTS)


def _time(event: dict[str, Any]) -> int | None:
    return values.in_range(instant(event.get("Time")))


def _stack(output: str) -> Stack:
    return read_failure(output, None, NO_MESSAGE)


FORMAT = Format("go-test-json", 1, _recognizes, _read)
