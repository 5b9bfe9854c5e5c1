"""JUnit XML. It has no standard, so elements are counted and header totals are only compared."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import permutations
from operator import itemgetter
from typing import Any, cast

from faultlens.core.stacks.models import Stack
from faultlens.core.stacks.parse import read_failure
from faultlens.ingest import limits
from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats.reports import producers, values
from faultlens.ingest.formats.reports.plain_cases import PlainCases
from faultlens.ingest.formats.reports.records import evidence_of, mark_go_reruns, part_by_file
from faultlens.ingest.sources import Source
from faultlens.ingest.xml_documents import Document, Element, read_document, root_name
from faultlens.store.rows.tests import FAILING, TestRecord

# From this size on, plain cases go straight into Arrow.
LARGE_BYTES = 1 << 18
_NEEDED = ("classname", "name", "time")
# By the attributes of such a case: what puts their values in that order.
_PLAIN: dict[tuple[object, ...], Callable[[Any], tuple[str, ...]]] = {
    keys: itemgetter(*map(keys.index, _NEEDED)) for keys in permutations(_NEEDED)
}
_SUITES = ("testsuite", "testsuites")
_OUTPUT = ("system-out", "system-err")
_OUTCOME_OF_TAG = {
    "error": "errored",
    "failure": "failed",
    "rerunError": "errored",
    "rerunFailure": "failed",
    "skipped": "skipped",
    "flakyError": "flaky",
    "flakyFailure": "flaky",
}
_RERUNS = ("rerunError", "rerunFailure", "flakyError", "flakyFailure")
_OUTCOME_OF_STATUS = {
    **dict.fromkeys(("error", "errored"), "errored"),
    **dict.fromkeys(("fail", "failed", "failure"), "failed"),
    **dict.fromkeys(
        ("skip", "skipped", "disabled", "ignored", "notrun", "pending", "suppressed"), "skipped"
    ),
}
_WORST_FIRST = ("errored", "failed", "skipped", "flaky")


@dataclass
class _Suite:
    """What a `testsuite` hands down to the cases and suites in it."""

    name: str | None = None
    file: str | None = None
    host: str | None = None
    time_ns: int | None = None
    runner: str | None = None
    depth: int = 0


@dataclass
class _Report:
    source: Source
    document: Document
    records: list[TestRecord] = field(default_factory=list)
    # What each failing record reported, by its position.
    stacks: dict[int, Stack] = field(default_factory=dict)
    properties: dict[str, str] = field(default_factory=dict)
    failures_shown: int = 0
    plain: PlainCases | None = None
    # The cases so far, plain or not.
    count: int = 0

    def read_suite(self, element: Element, outer: _Suite) -> int:
        """Reads a `testsuite` element.

        Returns the number of failures that its headers count and no element shows.
        """
        limits.NESTING.check(self.source.name, outer.depth)
        is_pytest = element.get("name") in ("pytest", "pytest tests")
        suite = _Suite(
            name=element.get("name") or outer.name,
            file=element.get("file") or element.get("filepath") or outer.file,
            host=element.get("hostname") or outer.host,
            time_ns=values.timestamp(element.get("timestamp")) or outer.time_ns,
            runner="pytest" if is_pytest else outer.runner,
            depth=outer.depth + 1,
        )
        shown_before, hidden, own, printed = self.failures_shown, 0, [], []
        children = self.document.children(element, _SUITES)
        if self.plain and producers.names_plainly(suite.name, suite.file):
            children = self._without_plain_cases(children, suite, self.plain)
        for child in children:
            if (tag := child.tag) == "testcase":
                own.append(self._read_case(child, suite))
            elif tag in ("error", "failure"):
                own.append(self._read_suite_error(child, suite))
            elif tag == "properties":
                self.properties |= _properties(child)
            elif tag in _OUTPUT:
                printed.append(_text(child))
            elif len(child) or tag in _SUITES:
                hidden += self.read_suite(child, suite)
        producers.mark_attempts(own)
        failing = [record for record in own if record.outcome in FAILING]
        if len(failing) == 1:
            self._look_for_trace(failing[0], "\n".join(filter(None, printed)))
        return max(hidden, _claimed(element) - (self.failures_shown - shown_before))

    def _without_plain_cases(
        self, children: Iterator[Element], suite: _Suite, plain: PlainCases
    ) -> Iterator[Element]:
        shared, is_new = _record(None, "", suite), True
        for child in children:
            if not len(child) and (order := _PLAIN.get(tuple(child.keys()))):
                classname, name, time = order(child.values())
                # pytest's names lose what follows an `@`.
                if classname and "@" not in name and child.tag == "testcase":
                    if is_new:
                        plain.stretches[len(plain.names)], is_new = shared, False
                    plain.classnames.append(classname)
                    plain.names.append(name)
                    plain.times.append(time)
                    plain.positions.append(self.count)
                    self.count += 1
                    continue
            # It may be a suite with a stretch of its own.
            is_new = is_new or child.tag != "testcase"
            yield child

    def _read_case(self, element: Element, suite: _Suite) -> TestRecord:
        # Asking lxml for each attribute takes twice as long.
        stated = cast("dict[str, str]", dict(element.items()))
        take = stated.pop
        record = self._add(take("classname", "") or stated.get("class"), take("name", ""), suite)
        record.duration_s = values.duration(take("time", ""))
        # Most cases have no other attribute.
        if stated:
            _read_rarer(record, stated)
        if len(element) or record.outcome in FAILING:
            record.output = _output(element)
            if (properties := element.find("properties")) is not None:
                found = _properties(properties)
                record.properties = values.as_json(found)
                record.trace_id, record.request_id = values.correlation_ids(found)
            self._read_results(record, [e for e in element if e.tag in _OUTCOME_OF_TAG])
        producers.name(record)
        return record

    def _read_suite_error(self, element: Element, suite: _Suite) -> TestRecord:
        record = self._add(None, suite.name or "", suite)
        record.scope = "file"
        self._read_results(record, [element])
        producers.name(record)
        return record

    def _add(self, classname: str | None, name: str, suite: _Suite) -> TestRecord:
        record = _record(classname, name, suite)
        record.position, self.count = self.count, self.count + 1
        self.records.append(record)
        return record

    def _read_results(self, record: TestRecord, results: list[Element]) -> None:
        final = [result for result in results if result.tag not in _RERUNS]
        record.attempts += len(results) - len(final)
        if results:
            # Reruns decide only where no first failure stands beside them.
            decisive = final or results
            record.outcome = min((_OUTCOME_OF_TAG[r.tag] for r in decisive), key=_WORST_FIRST.index)
            results = [r for r in decisive if r.tag != "skipped" or record.outcome == "skipped"]
            record.details = "\n\n".join(filter(None, map(_details, results))) or None
            record.message = "\n".join(filter(None, map(_message, results))) or None
        if record.outcome in FAILING:
            first = results[0] if results else None
            self.stacks[record.position] = (
                read_failure(None, None, None)
                if first is None
                else read_failure(_details(first), first.get("type") or None, _message(first))
            )
            self._look_for_trace(record, record.output)
        if record.outcome in (*FAILING, "flaky"):
            self.failures_shown += max(len(final), 1) + record.attempts - 1

    def _look_for_trace(self, record: TestRecord, output: str | None) -> None:
        """Some runners report only an exit status, and leave the trace in what was printed."""
        reported = self.stacks[record.position]
        if output and not _has_frames(reported):
            raised = reported.exceptions[0]
            printed = read_failure(output, raised.type, raised.message)
            if _has_frames(printed):
                self.stacks[record.position] = printed


def _record(classname: str | None, name: str, suite: _Suite) -> TestRecord:
    # With keywords, this call is slower than the assignments.
    record = TestRecord(name, "passed", classname or None, name, "test", suite.name, suite.file)
    record.time_ns, record.runner, record.host = suite.time_ns, suite.runner, suite.host
    return record


def _read(source: Source) -> Evidence:
    def read(document: Document, in_columns: bool) -> tuple[_Report, int]:
        report = _Report(source, document, plain=PlainCases() if in_columns else None)
        return report, report.read_suite(document.root, _Suite())

    if source.outlet and source.path.stat().st_size >= LARGE_BYTES:
        report, hidden = read_document(source, partial(read, in_columns=True))
        if not report.plain or not report.plain.names:
            return _evidence(report, hidden)
        # Go's reruns are told by how often every test ran.
        is_gos = "go.version" in report.properties and report.failures_shown
        if not is_gos and (tables := report.plain.tables([r.test_name for r in report.records])):
            source.outlet(tables)
            return _evidence(report, hidden)
    return _evidence(*read_document(source, partial(read, in_columns=False)))


def _evidence(report: _Report, hidden: int) -> Evidence:
    records = report.records
    part_by_file(records)
    producers.mark_other_hosts(records)
    if "go.version" in report.properties:
        mark_go_reruns(records, are_runs_apart=False)
    evidence = evidence_of(records, report.stacks, hidden, report.count - len(records))
    timed = [*records, *(report.plain.stretches.values() if report.plain else ())]
    started = min((record.time_ns for record in timed if record.time_ns), default=None)
    evidence.rows += values.run_metadata(report.properties, started)
    return evidence


def _read_rarer(record: TestRecord, stated: dict[str, str]) -> None:
    record.path = stated.get("file") or record.path
    record.line = values.whole_number(stated.get("line"))
    record.time_ns = values.timestamp(stated.get("timestamp")) or record.time_ns
    for status in filter(None, map(stated.get, ("status", "result"))):
        record.outcome = _OUTCOME_OF_STATUS.get(status.lower(), record.outcome)


def _claimed(suite: Element) -> int:
    return sum(values.whole_number(suite.get(key)) or 0 for key in ("failures", "errors"))


def _text(element: Element) -> str:
    # Only line ends are stripped in front: the indent of a trace's first line has meaning.
    return "".join(map(str, element.itertext())).rstrip().lstrip("\n")


def _details(result: Element) -> str:
    trace = result.find("stackTrace")
    return _text(result if trace is None else trace)


def _message(result: Element) -> str | None:
    return result.get("message") or _details(result).lstrip().partition("\n")[0] or None


def _output(element: Element) -> str | None:
    return "\n".join(filter(None, map(_text, element.iterchildren(*_OUTPUT)))) or None


def _properties(element: Element) -> dict[str, str]:
    return {
        name: child.get("value") or _text(child).strip()
        for child in element.iterchildren("property")
        if (name := child.get("name"))
    }


def _has_frames(stack: Stack) -> bool:
    return any(raised.frames for raised in stack.exceptions)


FORMAT = Format("junit", 3, lambda source: root_name(source) in _SUITES, _read, describes_run=True)
