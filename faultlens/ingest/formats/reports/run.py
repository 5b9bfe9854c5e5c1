"""Faultlens's own JSON description of a run. See docs/reference/run-format.md."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictInt, ValidationError

from faultlens.core.errors import InputError
from faultlens.core.stacks.parse import read_failure
from faultlens.ingest.evidence import Evidence, Format, ReportedError
from faultlens.ingest.formats.coverage.hits import Hits
from faultlens.ingest.formats.reports import values
from faultlens.ingest.json_documents import load_document
from faultlens.ingest.sources import Source
from faultlens.store.rows.runs import RunMetadata
from faultlens.store.rows.tests import FAILING, TestRecord

_VERSION = 1


def _commit(text: str) -> str | None:
    # A CI variable that is not set, such as the head outside a pull request, expands to nothing.
    if text and not values.COMMIT.fullmatch(text):
        raise ValueError("must be a commit id of 7 to 64 hex digits")
    return text.lower() or None


def _trace_id(text: str) -> str:
    if not (trace_id := values.trace_id(text)):
        raise ValueError("must be 16 or 32 hex digits")
    return trace_id


_Commit = Annotated[str, AfterValidator(_commit)]
_Line = Annotated[StrictInt, Field(ge=1, lt=1 << 31)]
_Lines = dict[str, list[_Line]]


class _Strict(BaseModel):
    # A misspelt key would otherwise be dropped in silence.
    model_config = ConfigDict(extra="forbid")


class _Failure(_Strict):
    type: str | None = None
    message: str | None = None
    stack: str | None = None
    trace_id: Annotated[str, AfterValidator(_trace_id)] | None = None
    request_id: str | None = None

    def error(self, **context: Any) -> ReportedError:
        stack = read_failure(self.stack, self.type, self.message)
        return ReportedError(stack, trace_id=self.trace_id, request_id=self.request_id, **context)


class _Error(_Failure):
    service: str | None = None
    time: datetime | None = None


class _Test(_Failure):
    name: Annotated[str, Field(min_length=1)]
    outcome: Literal["passed", "failed", "errored", "skipped", "flaky"]
    duration_s: Annotated[float, Field(ge=0, allow_inf_nan=False)] | None = None
    attempts: _Line = 1
    path: str | None = None
    line: _Line | None = None
    coverage: _Lines = {}


class _Run(_Strict):
    faultlens_run: StrictInt
    commit: _Commit | None = None
    head: _Commit | None = None
    branch: str | None = None
    pull_request: _Line | None = None
    job: str | None = None
    runtime: str | None = None
    image_digest: str | None = None
    environment: str | None = None
    feature_flags: dict[str, Any] = {}
    variables: dict[str, str | StrictInt] = {}
    started_at: datetime | None = None
    tests: list[_Test] = []
    coverage: _Lines = {}
    errors: list[_Error] = []


def _recognizes(source: Source) -> bool:
    # With sorted keys, the version may come after megabytes of coverage.
    first = re.match(r'\s*\{\s*"(\w+)"', source.head)
    text = source.text() if first and first[1] in _Run.model_fields else source.head
    return bool(first and re.search(r'"faultlens_run"\s*:', text))


def _load(source: Source) -> _Run:
    document = load_document(source)
    version = document.get("faultlens_run") if isinstance(document, dict) else None
    if version != _VERSION:
        raise InputError(
            source.name, f"run format {version!r} is unknown; this Faultlens reads {_VERSION}"
        )
    try:
        return _Run.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        cause = "unknown key" if first["type"] == "extra_forbidden" else first["msg"]
        place = ".".join(map(str, first["loc"]))
        raise InputError(source.name, f"{place}: {cause.removeprefix('Value error, ')}") from None


def _read(source: Source) -> Evidence:
    run = _load(source)
    started = values.nanoseconds(run.started_at) if run.started_at else None
    metadata = RunMetadata(
        commit_sha=run.commit,
        head_sha=run.head,
        branch=run.branch or None,
        pull_request=run.pull_request,
        job=run.job or None,
        runtime=run.runtime or None,
        image_digest=run.image_digest or None,
        env=run.environment or None,
        feature_flags=values.as_json(run.feature_flags),
        variables=values.as_json({name: str(value) for name, value in run.variables.items()}),
        time_ns=started,
    )
    evidence, hits = Evidence([metadata]), Hits(source)
    for path, lines in run.coverage.items():
        hits.add(None, path, lines)
    for position, test in enumerate(run.tests):
        evidence.rows.append(_record(test, position, started))
        if test.outcome in FAILING:
            evidence.errors.append(test.error(source="test", test_name=test.name, time_ns=started))
        for path, lines in test.coverage.items():
            hits.add(test.name, path, lines)
    for error in run.errors:
        time_ns = values.nanoseconds(error.time) if error.time else started
        evidence.errors.append(error.error(source="log", service=error.service, time_ns=time_ns))
    evidence.rows += hits.rows()
    return evidence


def _record(test: _Test, position: int, time_ns: int | None) -> TestRecord:
    return TestRecord(
        test.name,
        test.outcome,
        name=test.name,
        path=test.path,
        line=test.line,
        duration_s=test.duration_s,
        message=test.message,
        details=test.stack,
        trace_id=test.trace_id,
        request_id=test.request_id,
        time_ns=time_ns,
        position=position,
        attempts=test.attempts,
    )


FORMAT = Format("run", 2, _recognizes, _read, describes_run=True)
