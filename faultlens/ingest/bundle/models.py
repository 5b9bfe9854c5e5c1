"""The bundle format. docs/bundle.schema.json is made from it, so it changes only by a version."""

import hashlib
from datetime import datetime
from typing import Annotated, Any, Literal

import orjson
from pydantic import BaseModel, ConfigDict, Field

VERSION = 1

Word = Annotated[str, Field(pattern=r"^[a-z0-9_-]{1,32}$")]
Hex = Annotated[str, Field(pattern=r"^[0-9a-f]{1,64}$")]
Commit = Annotated[str, Field(pattern=r"^[0-9a-f]{7,64}$")]
Number = Annotated[int, Field(ge=-(1 << 31), lt=1 << 31)]
Line = Annotated[int, Field(ge=0, lt=1 << 24)]
Time = Annotated[int, Field(ge=0, lt=1 << 63, description="Nanoseconds since 1970, UTC.")]
Object = dict[str, Any]


class BundleModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Repository(BundleModel):
    name: str
    first_commits: list[Commit] = Field(
        default=[], description="They tell one repository from another."
    )


class Environment(BundleModel):
    """What is known of the build or deployment as a whole."""

    head_sha: str | None = None
    branch: str | None = None
    job: str | None = None
    runtime: str | None = None
    image_digest: str | None = None
    env: str | None = None
    feature_flags: Object | None = None
    variables: Object | None = None
    time_ns: Time | None = None


class Test(BundleModel):
    """One record of a test. A test that was retried has several."""

    test_name: str
    outcome: Literal["passed", "failed", "errored", "skipped", "flaky"]
    classname: str | None = None
    name: str | None = None
    scope: Literal["test", "file"] = "test"
    suite: str | None = None
    path: str | None = None
    line: Number | None = None
    duration_s: float | None = None
    message: str | None = None
    details: str | None = None
    output: str | None = None
    properties: Object | None = None
    trace_id: Hex | None = None
    request_id: str | None = None
    time_ns: Time | None = None
    position: Number = 0
    runner: Word | None = None
    host: str | None = None
    attempts: Number = 1
    retried: bool = False


class Alias(BundleModel):
    """Another name that a report has for a test."""

    alias: str
    test_name: str


class Coverage(BundleModel):
    """The lines of one file that one test ran, or that the whole run did."""

    test_name: str | None = None
    path: str
    lines: list[Line]


class Frame(BundleModel):
    path: str
    line: Number | None = None
    function: str | None = None
    code: str | None = None
    in_repo: bool | None = None


class Raised(BundleModel):
    """One exception. Its innermost frame comes first."""

    type: str | None = None
    message: str | None = None
    relation: Literal["raised", "cause", "context", "member", "suppressed"] = "raised"
    parent: Number | None = None
    incomplete: bool = False
    frames: list[Frame] = []


class Occurrence(BundleModel):
    record_id: Hex
    time_ns: Time | None = None
    service: str | None = None
    version: str | None = None
    commit_sha: str | None = None
    env: str | None = None
    trace_id: Hex | None = None
    span_id: Hex | None = None
    request_id: str | None = None
    test_name: str | None = None
    feature_flags: Object | None = None
    payload_fingerprint: Hex | None = None


class Error(Occurrence):
    """The exception that surfaced comes first, then its causes and members."""

    source: Literal["test", "span", "log", "sentry"]
    language: Word | None = None
    exceptions: Annotated[list[Raised], Field(min_length=1)]


class Input(BundleModel):
    """The request that an error was raised in, as far as it was captured and kept."""

    error: Hex = Field(description="The error's `record_id`.")
    method: Any = None
    url: Any = None
    headers: Object = {}
    body: Any = None


class Event(Occurrence):
    repository: str | None = None
    attributes: Object | None = None
    resource: Object | None = None
    path: str | None = None
    line: Number | None = None
    symbol: str | None = None
    error_code: str | None = None


class Span(Event):
    trace_id: Hex
    span_id: Hex
    name: str
    is_error: bool
    parent_span_id: Hex | None = None
    kind: Word | None = None
    end_ns: Time | None = None
    status_message: str | None = None
    events: list[Object] | None = None


class Log(Event):
    body: str | None = None
    severity: Word | None = None
    logger: str | None = None


class File(BundleModel):
    name: str
    format: str


class Provenance(BundleModel):
    faultlens: str = Field(description="The version that wrote the bundle.")
    written_at: datetime
    run_id: str
    case_id: str | None = None
    files: list[File] = Field(default=[], description="What the evidence was read from.")
    redactions: dict[str, int] = Field(default={}, description="Values removed, by rule.")


class Bundle(BundleModel):
    """The redacted evidence of one run."""

    faultlens_bundle: Literal[1]
    repository: Repository | None = None
    commit: Commit | None = None
    environment: Environment = Environment()
    tests: list[Test] = []
    aliases: list[Alias] = []
    coverage: list[Coverage] = []
    errors: list[Error] = []
    logs: list[Log] = []
    spans: list[Span] = []
    inputs: list[Input] = []
    provenance: Provenance
    hashes: dict[str, Hex] = Field(
        description="For each other key, the SHA-256 of its value as compact, key-sorted JSON."
    )


def hashes_of(document: dict[str, Any]) -> dict[str, str]:
    return {
        key: hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()
        for key, value in document.items()
        if key != "hashes"
    }


def schema() -> dict[str, Any]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | Bundle.model_json_schema()
