"""Test outcomes and the lines that tests ran."""

from dataclasses import dataclass

from faultlens.store.rows import Json, Row, Verbatim

FAILING = ("failed", "errored")


@dataclass(slots=True)
class TestRecord(Row):
    table = "test_records"

    test_name: str
    # passed, failed, errored, skipped or flaky.
    outcome: Verbatim
    classname: str | None = None
    name: str | None = None
    # "test", or "file" for a collection or build error that stands in for a file's tests.
    scope: Verbatim = "test"
    suite: str | None = None
    path: str | None = None
    line: int | None = None
    duration_s: float | None = None
    message: str | None = None
    details: str | None = None
    output: str | None = None
    properties: Json | None = None
    trace_id: Verbatim | None = None
    request_id: str | None = None
    time_ns: int | None = None
    # The record's place in its report.
    position: int = 0
    # "pytest", "go" or "tap" where the report shows that.
    runner: Verbatim | None = None
    # The machine or, for Playwright, the browser.
    host: str | None = None
    # How many tries at the test this record adds. Surefire nests its reruns in one record; a
    # teardown error, or the same test in another browser, adds none.
    attempts: int = 1
    # A failed try that a later record replaces, whatever `outcome` the report gave it.
    retried: bool = False


@dataclass(slots=True)
class TestAlias(Row):
    """Ties the `classname::name` of a JUnit report to the runner's own id for that test."""

    table = "test_aliases"

    alias: str
    test_name: str


@dataclass(slots=True)
class Coverage(Row):
    table = "coverage"

    # None when the report is not per test.
    test_name: str | None
    path: str
    # See `faultlens.store.bitmaps`.
    lines: bytes
    # Whether `path` was matched to a file of the commit. None when there was no commit to match.
    in_repo: bool | None = None


@dataclass(slots=True)
class Visit(Row):
    """A line that a failing test ran, with when and how. A step is one execution of a line."""

    table = "visits"

    test_name: str
    path: str
    line: int
    # Both are 0 for a line that only the import of the test's file ran.
    first_step: int
    last_step: int
    hits: int
    # The fewest calls within the project between the test and this line.
    depth: int
    # An exception passed through it, whether or not something caught that.
    raised: bool
    # The lines of the test's own function from which it was reached, as a bitmap.
    statements: bytes
