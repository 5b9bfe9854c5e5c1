"""CTRF, the Common Test Report Format."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, Field

from faultlens.core.stacks.models import Stack
from faultlens.core.stacks.parse import read_failure
from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats.forge.payloads import read_payload
from faultlens.ingest.formats.reports import records, values
from faultlens.ingest.formats.telemetry.values import instant
from faultlens.ingest.json_documents import has_key
from faultlens.ingest.pytest_ids import junit_names, without_group
from faultlens.ingest.sources import Source
from faultlens.store.rows.tests import FAILING, TestAlias, TestRecord

_Status = Annotated[
    Literal["passed", "failed", "skipped", "pending", "other"],
    BeforeValidator(lambda status: str(status).strip().lower()),
]
_BROKEN = re.compile(r"error|fail|broken|time(d ?)?out", re.IGNORECASE)


class _Test(BaseModel):
    name: str
    status: _Status
    raw_status: Any = Field(None, alias="rawStatus")
    # Before version 1 of the format, one string.
    suite: list[str] | str | None = None
    path: str | None = Field(None, alias="filePath")
    message: str | None = None
    trace: str | None = None
    stdout: list[str] | str | None = None
    stderr: list[str] | str | None = None
    browser: str | None = None
    flaky: bool | None = None
    # No report is refused over a number.
    line: Any = None
    duration: Any = None
    start: Any = None
    retries: Any = None


class _Results(BaseModel):
    tests: list[_Test]
    summary: dict[str, Any] | None = None
    environment: dict[str, Any] | None = None


class _Report(BaseModel):
    results: _Results


def _read(source: Source) -> Evidence:
    results = read_payload(source, _Report).results
    found = [_record(test, position) for position, test in enumerate(results.tests)]
    stacks = {record.position: _stack(record) for record in found if record.outcome in FAILING}
    records.part_by_file(found)
    summary, environment = results.summary or {}, results.environment or {}
    claimed = values.whole_number(str(summary.get("failed"))) or 0
    evidence = records.evidence_of(found, stacks, claimed - len(stacks))
    evidence.rows += (
        TestAlias(f"{record.classname}::{record.name}", record.test_name)
        for record in found
        if record.runner == "pytest"
    )
    keys = {"commit": "commit", "branch": "branchName", "env": "testEnvironment"}
    stated = {name: str(environment.get(key) or "") for name, key in keys.items()}
    evidence.rows += values.run_metadata(stated, values.in_range(instant(summary.get("start"))))
    return evidence


def _record(test: _Test, position: int) -> TestRecord:
    suite, retries = _joined(test.suite, " > "), values.whole_number(str(test.retries)) or 0
    milliseconds = values.duration(str(test.duration))
    record = TestRecord(
        f"{suite}::{test.name}" if suite else test.name,
        _outcome(test, retries),
        suite,
        test.name,
        suite=suite,
        path=test.path or None,
        line=values.whole_number(str(test.line)),
        duration_s=milliseconds and milliseconds / 1000,
        message=test.message or None,
        details=test.trace or None,
        output=_joined([_joined(it, "\n") or "" for it in (test.stdout, test.stderr)], "\n"),
        time_ns=values.in_range(instant(test.start)),
        position=position,
        host=test.browser,
        attempts=1 + retries,
    )
    if ".py::" in test.name or test.name.startswith(f"{test.path}::"):
        record.runner, record.test_name = "pytest", without_group(test.name)
        record.classname, record.name = junit_names(record.test_name)
    return record


def _outcome(test: _Test, retries: int) -> str:
    if test.status == "passed":
        return "flaky" if test.flaky or retries else "passed"
    if test.status == "other" and _BROKEN.search(str(test.raw_status)):
        return "errored"
    return "failed" if test.status == "failed" else "skipped"


def _stack(record: TestRecord) -> Stack:
    """Some reporters cut the error's text in two, and others put all of it in the message."""
    message, trace = record.message or "", record.details or ""
    is_whole = trace and not trace.lstrip().startswith("at ")
    return read_failure(trace if is_whole else f"{message.rstrip()}\n{trace}", None, record.message)


def _joined(parts: list[str] | str | None, separator: str) -> str | None:
    return (separator.join(filter(None, parts)) if isinstance(parts, list) else parts) or None


def _recognizes(source: Source) -> bool:
    # The first reporters did not name the format.
    is_named = has_key(source, "reportFormat") and '"CTRF"' in source.head
    starts_so = re.match(r'\s*\{\s*"results"\s*:\s*\{', source.head)
    return is_named or bool(starts_so and has_key(source, "tests") and has_key(source, "status"))


FORMAT = Format("ctrf", 1, _recognizes, _read, describes_run=True)
