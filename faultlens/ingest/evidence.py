"""What a format's reader returns, and what makes something a format."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from faultlens.core.stacks.models import Stack
from faultlens.ingest.sources import Source
from faultlens.store.rows import Row

# Begins a warning that keeps its run from counting as green.
NOT_PASSED = "the run did not pass"


@dataclass(slots=True)
class ReportedError:
    """An error before its frames are resolved and its signature is computed."""

    stack: Stack
    source: Literal["test", "span", "log", "sentry"]
    # The same for every delivery of the same error. None for an error that belongs to its file.
    record_id: str | None = None
    test_name: str | None = None
    trace_id: str | None = None
    span_id: str | None = None
    request_id: str | None = None
    service: str | None = None
    version: str | None = None
    commit_sha: str | None = None
    env: str | None = None
    feature_flags: str | None = None
    # JSON: method, url, headers and body, as far as they were captured.
    request: str | None = None
    payload_fingerprint: str | None = None
    time_ns: int | None = None
    # It was logged as a warning or less, which says that the program dealt with it.
    is_handled: bool = False


@dataclass
class Evidence:
    """What a reader found in one file.

    Paths stand as the tool reported them, and nothing is redacted yet.
    """

    rows: list[Row] = field(default_factory=list)
    errors: list[ReportedError] = field(default_factory=list)
    # The file was read, and the user should know this about it.
    warnings: list[str] = field(default_factory=list)
    # Parts that could not be read, such as a broken line. The rest loads and the status is 2.
    problems: list[str] = field(default_factory=list)

    def did_not_pass(self, why: str) -> None:
        """For a report of a run that was cut short, or that failed outside its tests."""
        self.warnings.append(f"{NOT_PASSED}: {why:.300}")


@dataclass(frozen=True)
class Format:
    name: str
    # Raise it when `read` would give other rows for the same file: the new batch replaces the old.
    version: int
    # A quick look at the content, never at the name.
    recognizes: Callable[[Source], bool]
    # Raises `InputError` and nothing else.
    read: Callable[[Source], Evidence]
    # It may name the run's commit, so it is read before the other files of its run.
    describes_run: bool = False
