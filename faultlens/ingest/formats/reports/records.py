"""What the records of any test report come to: names that stay apart, reruns, and errors."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from faultlens.core.stacks.models import Stack
from faultlens.ingest.evidence import Evidence, ReportedError
from faultlens.store.rows.tests import FAILING, TestRecord


def evidence_of(
    records: Sequence[TestRecord], stacks: Mapping[int, Stack], hidden: int = 0, others: int = 0
) -> Evidence:
    """`stacks` are by position. `hidden` failures are counted by a header, and shown nowhere.

    `others` is the number of cases that were stored without a record.
    """
    evidence = Evidence(rows=[*records])
    for record in records:
        stack = stacks.get(record.position)
        if stack and not record.retried and (record.attempts or record.scope == "test"):
            evidence.errors.append(
                ReportedError(
                    stack,
                    "test",
                    test_name=record.test_name,
                    trace_id=record.trace_id,
                    request_id=record.request_id,
                    time_ns=record.time_ns,
                )
            )
    if hidden > 0:
        evidence.did_not_pass(f"its header counts {hidden} failure(s) that no test case shows")
    elif not records and not others:
        evidence.warnings.append("the report holds no test cases")
    return evidence


def part_by_file(records: Sequence[TestRecord]) -> None:
    """Tests of different files may have the same titles. Their names then start with the file."""
    files: defaultdict[str, set[str]] = defaultdict(set)
    for record in records:
        if record.path and record.scope == "test":
            files[record.test_name].add(record.path)
    for record in records:
        if record.path and len(files.get(record.test_name, ())) > 1:
            # jest-junit gives the whole title twice.
            is_doubled = record.name and record.classname == record.name
            title = (record.name or "").strip() if is_doubled else record.test_name
            record.test_name = f"{record.path}::{title}"


def mark_go_reruns(records: Sequence[TestRecord], *, are_runs_apart: bool) -> None:
    """Marks the failures that gotestsum tried again. Its report lists them in no useful order.

    It repeats only what failed, and `-count` repeats all tests alike. Under that each failure made
    the build red, and stands. A report that does not keep runs apart must show which it was.
    """
    tries: defaultdict[str, list[TestRecord]] = defaultdict(list)
    for record in records:
        if record.scope == "test" and record.outcome != "skipped":
            tries[record.test_name].append(record)
    repeated = {name: own for name, own in tries.items() if len(own) > 1}
    failures = {name: [r for r in own if r.outcome in FAILING] for name, own in tries.items()}
    counts = {name: len(own) for name, own in tries.items() if "/" not in (own[0].name or "")}
    if any(count > 1 and not failures[name] for name, count in counts.items()):
        return
    if not are_runs_apart and len(set(counts.values())) < 2:
        return
    never_passed = [name for name, own in tries.items() if len(failures[name]) == len(own)]
    for name in repeated:
        # A parent passes in the rerun of one subtest, whatever becomes of the others.
        stands = any(f"{other}/".startswith(f"{name}/") for other in never_passed)
        for record in failures[name][: -1 if stands else None]:
            record.retried = True
