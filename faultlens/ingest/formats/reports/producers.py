"""What the tools that write JUnit XML mean by their names and by repeated cases."""

from faultlens.ingest import pytest_ids
from faultlens.store.rows.tests import FAILING, TestRecord

_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
# Cases that are made up when a file, class or package cannot be loaded, built or set up.
_MADE_UP_NAMES = {
    "",
    "[build failed]",
    "[setup failed]",
    "initializationError",
    "classMethod",
    "executionError",
    "TestMain",
}
_MADE_UP_CLASSES = {"Test suite failed to run", "unittest.loader._FailedTest"}


def name(record: TestRecord) -> None:
    """Settles `test_name`, `scope` and `path` as far as the report alone allows."""
    classname, name = record.classname, record.name or ""
    if record.runner == "pytest" and not classname and record.outcome != "passed":
        _name_collected_file(record, name)
        return
    if record.runner == "pytest":
        name = record.name = pytest_ids.without_group(name)
        if record.line is not None:
            record.line += 1  # pytest counts from 0.
    owner = classname or record.suite
    record.test_name = f"{owner}::{name}" if owner and (classname or owner != name) else name
    if record.path:
        file = record.path.replace("\\", "/")
        if classname and file.endswith(".py") and (scope := pytest_ids.scope_in(file, classname)):
            record.test_name = f"{scope}::{name}"
    elif record.suite and record.suite.endswith(_SCRIPTS):
        record.path = record.suite
    if record.outcome in FAILING:
        _name_stand_in(record, name)


def names_plainly(suite: str | None, file: str | None) -> bool:
    """Whether a plain case of this suite is `classname::name`, and has no path."""
    return not file and not (suite or "").endswith(_SCRIPTS)


def _name_collected_file(record: TestRecord, module: str) -> None:
    """pytest names the file with dots. The path that this suggests counts if the text has it."""
    guess = module.replace(".", "/") + ".py"
    if not record.path and guess in (record.details or "").replace("\\", "/"):
        record.path = guess
    record.scope, record.test_name = "file", (record.path or module).replace("\\", "/")


def _name_stand_in(record: TestRecord, name: str) -> None:
    if record.classname in _MADE_UP_CLASSES or (name == record.path == record.classname):
        record.scope, record.test_name = "file", name
    elif name in _MADE_UP_NAMES:
        record.scope = "file"
        record.test_name = record.classname or record.suite or record.test_name


def mark_attempts(suite: list[TestRecord]) -> None:
    """Marks the cases that were retried.

    Only in pytest's reports is a repeated case known to be the same test, tried again. It writes
    each failed try as an empty case, and a teardown error after a failure as a case of its own.
    Elsewhere a repeat may be another data row or a test with the same title.
    """
    if len({record.test_name for record in suite}) == len(suite):
        return
    seen: dict[str, list[TestRecord]] = {}
    for record in suite:
        if record.runner != "pytest" and record.scope != "file":
            continue
        standing = seen.setdefault(record.test_name, [])
        if standing and _continues(standing[-1], record):
            record.attempts = 0
        elif record.outcome != "skipped":
            while standing:
                earlier = standing.pop()
                earlier.retried = earlier.outcome != "skipped"
        standing.append(record)


def _continues(earlier: TestRecord, record: TestRecord) -> bool:
    # Jest, and each of xdist's workers, repeat a file that could not be loaded.
    return record.scope == "file" or (earlier.outcome, record.outcome) == ("failed", "errored")


def mark_other_hosts(records: list[TestRecord]) -> None:
    """Playwright repeats each test for each browser, which it writes as the host."""
    if len({record.host for record in records}) > 1:
        first_host: dict[str, str | None] = {}
        for record in records:
            if first_host.setdefault(record.test_name, record.host) != record.host:
                record.attempts = max(record.attempts - 1, 0)
