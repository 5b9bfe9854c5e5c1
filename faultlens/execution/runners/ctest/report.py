"""CTest's Test.xml, and the GoogleTest cases in the output of its tests."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from faultlens.core.errors import InputError
from faultlens.execution.runners.crashes import written
from faultlens.execution.runners.phrases import plain
from faultlens.ingest.sources import Source
from faultlens.ingest.xml_documents import Element, load_root

TIMED_OUT = "Timeout"
# A test's own output may leave the line unfinished before a mark.
_MARK = re.compile(r"\[ (RUN     |      OK| FAILED | SKIPPED) \] ([^\s,]+)(?:.*\((\d+) ms\))?$")
_OUTCOMES = {"OK": "passed", "FAILED": "failed", "SKIPPED": "skipped"}
# As `gtest_discover_tests` and `gtest_add_tests` give each case to CTest.
_ONE_CASE = re.compile(r'"--gtest_filter=([^*?:"]+)"')


@dataclass
class GoogleCase:
    name: str
    # None if its process ended in it.
    outcome: str | None = None
    duration_s: float | None = None
    output: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class CTestEntry:
    name: str
    outcome: str
    # CTest's word for how it ended, such as `SEGFAULT`, and the exit status.
    ending: str
    status: str
    # Why it failed, where that is not for its exit status.
    reason: str
    command: str
    output: str
    duration_s: float | None

    @property
    def only_case(self) -> str | None:
        return next(iter(_ONE_CASE.findall(self.command)), None)

    def cases(self) -> list[GoogleCase]:
        """Empty unless it is a GoogleTest program whose cases CTest does not know singly."""
        cases, running = list[GoogleCase](), None
        for line in () if self.only_case else self.output.splitlines():
            mark = _MARK.search(line) if "[ " in line else None
            if mark and mark[1].strip() == "RUN":
                cases.append(running := GoogleCase(mark[2]))
            elif running and mark and mark[2] == running.name:
                running.outcome = _OUTCOMES[mark[1].strip()]
                running.duration_s, running = int(mark[3] or 0) / 1000, None
            elif running:
                running.output.append(line)
        # It may be meant to fail, or be judged by what it prints.
        is_overruled = self.outcome != "failed" and any(
            case.outcome in ("failed", None) for case in cases
        )
        return [] if is_overruled else cases


def read_report(file: Path) -> list[CTestEntry] | None:
    """None if CTest did not get to write it."""
    try:
        root = load_root(Source(file.name, file)) if written(file) else None
    except InputError:
        return None
    return None if root is None else [_entry(test) for test in root.iterfind("Testing/Test")]


def _entry(test: Element) -> CTestEntry:
    values = {m.get("name"): m.findtext("Value", "") for m in test.iter("NamedMeasurement")}
    outcome, reason = test.get("Status", ""), values.get("Fail Reason", "")
    if outcome not in ("passed", "failed"):
        # CTest fails a test that it could not start, unless that was asked for.
        reason = values.get("Completion Status", "")
        outcome = "skipped" if reason.startswith(("Disabled", "SKIP_")) else "errored"
    return CTestEntry(
        name=test.findtext("Name", ""),
        outcome=outcome,
        ending=values.get("Exit Code", ""),
        status=values.get("Exit Value", ""),
        reason=reason,
        command=test.findtext("FullCommandLine", ""),
        output=plain(test.findtext("Results/Measurement/Value", "")),
        duration_s=float(values["Execution Time"]) if "Execution Time" in values else None,
    )
