"""Turns the JUnit XML that a run wrote into results, by the reader that evidence goes through.

A rerun therefore gets the same test names and signatures as the report that CI sent.
"""

import dataclasses
from collections.abc import Iterable
from pathlib import Path

from faultlens.core.git.repository import Tree
from faultlens.execution.clone import ScratchClone
from faultlens.execution.results import TestResult
from faultlens.ingest.formats.reports.junit import FORMAT
from faultlens.ingest.resolve import Resolver
from faultlens.ingest.sources import Source
from faultlens.store.redaction.redactor import Redactor
from faultlens.store.rows.tests import TestRecord


def written_reports(clone: ScratchClone) -> list[Path]:
    """The reports that the last run created or changed in the clone, in the order of writing."""
    names = clone.git.names("ls-files", "-z", "--others", "--modified")
    reports = filter(is_report, (clone.root / name for name in names if name.endswith(".xml")))
    return sorted(reports, key=lambda file: (file.stat().st_mtime_ns, file))


def is_report(file: Path) -> bool:
    # The tested code wrote it, so a link is not followed.
    return file.is_file() and not file.is_symlink() and FORMAT.recognizes(Source(file.name, file))


def read_reports(files: Iterable[Path], tree: Tree, redactor: Redactor) -> dict[str, TestResult]:
    """The results in JUnit reports, redacted and resolved against `tree`.

    Raises `InputError` for a report that is broken.
    """
    resolver = Resolver(tree, redactor)
    results: dict[str, TestResult] = {}
    for file in files:
        evidence = FORMAT.read(Source(file.name, file))
        resolver.rows(evidence, file.name)
        stacks = {error.test_name: error.stack for error in reversed(evidence.errors)}
        records = [row for row in evidence.rows if isinstance(row, TestRecord)]
        retried = {record.test_name for record in records if record.retried}
        for record in (record for record in records if not record.retried):
            result = _result(record, redactor)
            if result.failed and (stack := stacks.get(record.test_name)):
                result = dataclasses.replace(result, stack=resolver.stacks.stack(stack))
            elif result.outcome == "passed" and record.test_name in retried:
                result = dataclasses.replace(result, outcome="flaky")
            add(results, result)
    return results


def add(results: dict[str, TestResult], result: TestResult) -> None:
    """Where tests share an id, a pass never hides a failure, nor a skip a pass."""
    earlier = results.get(result.test)
    if not earlier or _gravity(result) > _gravity(earlier):
        results[result.test] = result


def _gravity(result: TestResult) -> int:
    return 3 if result.failed else ("skipped", "passed", "flaky").index(result.outcome)


def _result(record: TestRecord, redactor: Redactor) -> TestResult:
    return TestResult(
        test=redactor.text(record.test_name),
        outcome=record.outcome,
        scope="file" if record.scope == "file" else "test",
        classname=record.classname and redactor.text(record.classname),
        name=record.name and redactor.text(record.name),
        path=record.path,
        line=record.line,
        duration_s=record.duration_s,
        summary=record.message and redactor.text(record.message),
        details=record.details and redactor.text(record.details),
    )
