"""What a forge has said of builds and pull requests, and what has been published."""

from dataclasses import dataclass

from faultlens.store.rows import Row, Verbatim


@dataclass(slots=True)
class BuildRow(Row):
    table = "builds"

    build_id: int
    attempt: int
    name: str
    passed: bool
    evidence_run: Verbatim | None


@dataclass(slots=True)
class PullRequestState(Row):
    table = "pull_request_states"

    number: int
    state: Verbatim
    merge_commit: Verbatim | None
    closed_ns: int | None


@dataclass(slots=True)
class Publication(Row):
    table = "publications"

    channel: Verbatim
    place: Verbatim
    shadow: bool
    case_id: Verbatim | None
    pull_request: int | None
    url: str | None
    body: str
