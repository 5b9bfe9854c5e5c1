"""The failing tests of `go test` or a TAP stream in a job's log, so that it can open a case."""

import re
from collections.abc import Sequence

from faultlens.ingest.evidence import Evidence
from faultlens.ingest.formats.log_lines import NumberedLine
from faultlens.ingest.formats.reports import go_test, tap
from faultlens.store.rows.tests import FAILING, TestRecord

GO_FAILURE = re.compile(r'(---|===) FAIL: |FAIL\s+\S+\s+\d+\.\d+s$|\{.*"Action":"fail","Package"')
_GO_START = re.compile(r'=== RUN |(---|===) FAIL: |panic: |fatal error: |\{.*"Action":')
_GO_END = re.compile(r'FAIL\b|=== FAIL: |DONE \d|\{.*"Action":')
# gotestsum's last words. Without `-v` they are all that shows which reruns passed.
_RUNS = re.compile(r"DONE (\d{1,4}) runs, ")
_SUMMARY = re.compile(r"=== FAIL: \S+ (\S+)(?: \(re-run (\d{1,4})\))? (\(\d+\.\d+s\))")


def read_failures(lines: Sequence[NumberedLine], evidence: Evidence) -> set[int]:
    """Add a record and an error for each failure. Returns the numbers of the lines explained."""
    texts, explained = [line.text for line in lines], set[int]()
    if any(map(GO_FAILURE.match, texts)):
        # In most of its formats, gotestsum prints only a summary of its own.
        is_plain = any(text.startswith("--- FAIL: ") or go_test.EVENT.match(text) for text in texts)
        plain = texts if is_plain else (_SUMMARY.sub(r"--- FAIL: \1 \3", text) for text in texts)
        found = go_test.read_lines(plain)
        _mark_flakes(texts, found)
        if _add(found, evidence):
            start = next((line.number for line in lines if _GO_START.match(line.text)), 0)
            ends = (it.number for it in reversed(lines) if _GO_END.match(it.text))
            end = next(ends, 0)
            explained.update(range(start, (end if end > start else lines[-1].number) + 1))
    plans = [index for index, text in enumerate(texts) if tap.PLAN.fullmatch(text)]
    is_tap = plans or any(map(tap.VERSION.fullmatch, texts))
    if is_tap and (points := [n for n, text in enumerate(texts) if re.match(r" *not ok \d", text)]):
        start = next((n for n, text in enumerate(texts) if tap.VERSION.fullmatch(text)), 0)
        end = plans[-1] if plans and plans[-1] > points[-1] else len(lines)
        if _add(tap.read_lines(texts[start : end + 1]), evidence):
            explained.update(line.number for line in lines[start or points[0] : end])
    return explained


def _mark_flakes(texts: Sequence[str], found: Evidence) -> None:
    runs = max((int(done[1]) for done in map(_RUNS.match, texts) if done), default=0)
    failed_last = {it[1] for it in map(_SUMMARY.match, texts) if it and it[2] == str(runs - 1)}
    for record in found.rows if runs else ():
        if isinstance(record, TestRecord) and record.outcome == "failed":
            record.retried = record.retried or record.name not in failed_last


def _add(found: Evidence, evidence: Evidence) -> bool:
    """Only failures are kept, since a log may show just some of the tests that passed."""
    failed = [row for row in found.rows if isinstance(row, TestRecord) and row.outcome in FAILING]
    standing = {record.test_name for record in failed if not record.retried}
    for record in failed:
        # A report of the same run tells of the same try.
        record.attempts = 0
        if record.test_name not in standing:
            record.outcome, record.retried = "flaky", False
    evidence.rows += failed
    evidence.errors += (error for error in found.errors if error.test_name in standing)
    return bool(failed)
