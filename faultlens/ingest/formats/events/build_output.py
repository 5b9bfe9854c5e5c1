"""A compiler's, type checker's or linter's errors in a job's log, so that they can open a case."""

import re
from collections.abc import Sequence

from faultlens.core.stacks.diagnostics import Diagnostic, find_diagnostics, stack_of
from faultlens.ingest.evidence import Evidence, ReportedError
from faultlens.ingest.formats.log_lines import NumberedLine
from faultlens.store.rows.tests import TestRecord

# No runner has a test of this name. A rerun knows the failure by its signature.
BUILD = "(build)"
# A job that passed may quote errors too, so the tool or the job must say that it failed.
_HAS_FAILED = re.compile(
    r"##\[error\]Process completed with exit code|ERROR: Job failed|g?make\S*: \*\*\* |ninja: build"
    r"|npm (ERR!|error) |\W*ELIFECYCLE|Found [1-9]\d* errors?\b|error: could not compile"
    r"|✖ \d+ problems? \([1-9]|(\[\w+\] )?BUILD FAIL|[1-9]\d* errors?( generated\.|$|, \d+ warn)"
    r"|FAIL\s.*\[build failed\]"
)
_RAN_TESTS = re.compile(r"\s*(--- FAIL: |test result: FAILED|The following tests FAILED|not ok )")


def is_failed_build(lines: Sequence[NumberedLine]) -> bool:
    has_failed = any(_HAS_FAILED.match(line.text) for line in lines)
    return (
        has_failed
        and not any(_RAN_TESTS.match(line.text) for line in lines)
        and bool(_errors(lines))
    )


def read_errors(lines: Sequence[NumberedLine], evidence: Evidence) -> None:
    """Adds one failure for all the errors of a build that failed."""
    if not is_failed_build(lines):
        return
    errors = _errors(lines)
    listed = [f"{error.path}:{error.line}: {error.message}" for error in errors]
    record = TestRecord(BUILD, "errored", name=BUILD, message=listed[0], details="\n".join(listed))
    record.scope = "file"
    evidence.rows.append(record)
    evidence.errors.append(ReportedError(stack_of(errors), "test", test_name=BUILD))


def _errors(lines: Sequence[NumberedLine]) -> list[Diagnostic]:
    text = "\n".join(line.text.removeprefix("##[error]") for line in lines)
    return sorted(find_diagnostics(text))
