"""TRX, the results file of `dotnet test` and Visual Studio."""

import re

from faultlens.core.errors import InputError
from faultlens.core.stacks.models import Stack
from faultlens.core.stacks.parse import read_failure
from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats.reports import records, values
from faultlens.ingest.sources import Source
from faultlens.ingest.xml_documents import Element, load_root, root_name
from faultlens.store.rows.tests import FAILING, TestRecord

_OUTCOMES = {
    **dict.fromkeys(("passed", "passedbutrunaborted", "warning", "completed"), "passed"),
    **dict.fromkeys(("error", "timeout", "aborted", "disconnected"), "errored"),
    **dict.fromkeys(
        ("notexecuted", "notrunnable", "inconclusive", "pending", "inprogress"), "skipped"
    ),
    "failed": "failed",
}
_DURATION = re.compile(r"(?:(\d{1,4})\.)?(\d\d?):(\d\d):(\d\d(?:\.\d+)?)")
_SECONDS = (86400, 3600, 60, 1)


def _read(source: Source) -> Evidence:
    root = load_root(source)
    for result in root.iter("UnitTestResult"):
        if not _outcome(result):
            said = f"line {result.sourceline}: unknown outcome {result.get('outcome')!r:.50}"
            raise InputError(source.name, said)
    classes = {
        # Older versions follow the class with its assembly.
        test.get("id"): (method.get("className") or "").partition(", ")[0]
        for test in root.iterfind("TestDefinitions/*")
        for method in test.iterfind("TestMethod")
    }
    found, stacks = list[TestRecord](), dict[int, Stack]()
    for result in filter(_is_own_result, root.iter("UnitTestResult")):
        record = _record(result, classes.get(result.get("testId")))
        record.position = len(found)
        found.append(record)
        if record.outcome in FAILING:
            stacks[record.position] = read_failure(record.details, None, record.message)
    counters = root.iterfind("ResultSummary/Counters")
    claimed = sum(values.whole_number(it.get("failed")) or 0 for it in counters)
    shown = sum(_outcome(result) in FAILING for result in root.iter("UnitTestResult"))
    evidence = records.evidence_of(found, stacks, claimed - shown)
    # The test that took the process down has no result.
    for info in root.iterfind("ResultSummary/RunInfos/RunInfo[@outcome='Error']"):
        if not stacks or "abort" in _text(info, "Text"):
            said = _text(info, "Text").strip().partition("\n")[0]
            evidence.did_not_pass(said)
    for summary in root.iterfind("ResultSummary[@outcome]"):
        if _outcome(summary) in FAILING and not stacks and not evidence.warnings:
            evidence.did_not_pass(f"it ended as {summary.get('outcome')}")
    started = next((it.get("start") for it in root.iterfind("Times")), None)
    evidence.rows += values.run_metadata({}, values.timestamp(started))
    return evidence


def _is_own_result(result: Element) -> bool:
    """A data-driven test's result only sums up its rows, unless it failed and none of them did."""
    rows = result.findall("InnerResults/UnitTestResult")
    return not rows or (_outcome(result) in FAILING and not {*map(_outcome, rows)} & {*FAILING})


def _record(result: Element, classname: str | None) -> TestRecord:
    # xUnit's name is the whole one, and those of MSTest and NUnit leave out the class.
    shown = result.get("testName") or ""
    classname = classname or shown.partition("(")[0].rpartition(".")[0]
    name = shown.removeprefix(f"{classname}.")
    message, trace = (_text(result, f"Output/ErrorInfo/{tag}") for tag in ("Message", "StackTrace"))
    printed = (_text(result, f"Output/{tag}") for tag in ("StdOut", "StdErr"))
    return TestRecord(
        f"{classname}::{name}" if classname else name,
        _outcome(result),
        classname or None,
        name,
        duration_s=_duration(result.get("duration") or ""),
        message=message.strip() or None,
        details="\n".join(filter(None, (message, trace))) or None,
        output="\n".join(filter(None, printed)) or None,
        time_ns=values.timestamp(result.get("startTime")),
        host=result.get("computerName"),
    )


def _outcome(result: Element) -> str:
    # The attribute is left out for the first of the outcomes.
    return _OUTCOMES.get(result.get("outcome", "Error").strip().lower(), "")


def _duration(text: str) -> float | None:
    if not (found := _DURATION.fullmatch(text)):
        return None
    return sum(float(part) * unit for part, unit in zip(found.groups("0"), _SECONDS, strict=True))


def _text(element: Element, path: str) -> str:
    return (element.findtext(path) or "").rstrip()


FORMAT = Format("trx", 1, lambda source: root_name(source) == "TestRun", _read)
