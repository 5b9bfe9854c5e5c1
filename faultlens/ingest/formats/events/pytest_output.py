"""The failures in pytest's terminal output, so that a job's log alone can open a case."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from faultlens.core.stacks.parse import read_failure
from faultlens.ingest.evidence import Evidence, ReportedError
from faultlens.ingest.formats.log_lines import NumberedLine
from faultlens.ingest.pytest_ids import junit_names, without_group
from faultlens.store.rows.tests import TestAlias, TestRecord

BANNER = re.compile(r"=+ (test session starts|FAILURES|ERRORS|short test summary info) =+")
_ANY_BANNER = re.compile(r"=+ .+ =+|\d+ (failed|errors?)\b.* in [\d.]+s.*|!+ .+ !+")
_HEADLINE = re.compile(r"_+ (?!_ )(?:(ERROR) (?:at \w+ of|collecting) )?(.+) _+")
_CAPTURED = re.compile(r"-+ (Captured|generated|coverage).* -+")
# A parameter may hold anything, even the dash that sets off the message.
_SUMMARY = re.compile(
    r"(?:(?P<word>FAILED|ERROR)|(?:[\[(].*[\])] )?SUBFAIL(?:ED)?(?:[\[(].*?[\])](?= \S+\.py::))?) "
    r"(?P<id>[^\[]+?\.\w+(?:::[^\[]+?(?:\[.*?\])?(?:@\S+)?)?)"
    r"(?: - (?P<message>.*))?"
)
# A headline adds to the test's name that it is a doctest, or the message and values of a subtest.
_TEST_OF_HEADLINE = re.compile(r"(?:\[doctest\] )?([^\s\[]+(?:\[.*?\])?)(?: [\[(].*[\])])?")
_ONLY_SUBTESTS = re.compile(r"contains \d+ failed subtests?")
_VERBOSE = re.compile(r"(?P<id>\S+\.py::.+?) (?P<word>FAILED|ERROR)\b[ \[\]\d%/]*")
# The patterns backtrack, and a log may hold a line of minified code.
_MATCHED_LENGTH = 2000
_OUTCOMES = {"FAILED": "failed", "ERROR": "errored"}


@dataclass
class _Failure:
    word: str
    first: NumberedLine
    node_id: str = ""
    message: str | None = None
    traceback: list[str] = field(default_factory=list)


@dataclass
class _Session:
    # By the word and the headline, in order: tests of different files may share a headline.
    sections: defaultdict[tuple[str, str], deque[_Failure]] = field(
        default_factory=lambda: defaultdict(deque)
    )
    summary: list[_Failure] = field(default_factory=list)
    progress: list[_Failure] = field(default_factory=list)
    root: str = ""


def read_failures(lines: Sequence[NumberedLine], evidence: Evidence) -> set[int]:
    """Add a record and an error for each failure. Returns the numbers of the lines explained."""
    explained: set[int] = set()
    for session in _sessions(lines, explained):
        named = {(failure.word, failure.node_id) for failure in session.summary}
        unnamed = [f for f in session.progress if (f.word, f.node_id) not in named]
        for failure in (*session.summary, *unnamed):
            if waiting := session.sections[failure.word, _test_of(_headline(failure.node_id))]:
                failure.traceback = waiting.popleft().traceback
            _add(failure, evidence)
        for (_, name), left in session.sections.items():
            for failure in left:
                failure.node_id = _node_id(name, failure).removeprefix(session.root)
                _add(failure, evidence)
    return explained


def _sessions(lines: Sequence[NumberedLine], explained: set[int]) -> Iterator[_Session]:
    session, part, section = _Session(), None, None
    for line in lines:
        text = line.text[:_MATCHED_LENGTH]
        if _ANY_BANNER.fullmatch(text):
            banner = BANNER.fullmatch(text)
            if banner and session.summary:
                yield session
                session = _Session()
            # A test may print banners of its own, and they do not end the list of failures.
            if banner or part not in ("FAILURES", "ERRORS") or _ends_failures(text):
                part = banner and banner[1]
            section = None
        elif part in ("FAILURES", "ERRORS"):
            explained.add(line.number)
            if headline := _HEADLINE.fullmatch(text):
                section = _Failure(headline[1] or "FAILED", line)
                session.sections[section.word, _test_of(headline[2])].append(section)
            elif _CAPTURED.fullmatch(text):
                section = None
            elif section:
                section.traceback.append(line.text)
        elif (found := _SUMMARY.fullmatch(text)) and (
            part == "short test summary info" or ".py::" in found["id"]
        ):
            word = found["word"] or "FAILED"
            session.summary.append(_Failure(word, line, found["id"], found["message"]))
        elif found := _VERBOSE.fullmatch(text):
            session.progress.append(_Failure(found["word"], line, found["id"]))
        elif text.startswith("rootdir: "):
            session.root = text.removeprefix("rootdir: ").partition(", ")[0] + "/"
    yield session


def _ends_failures(banner: str) -> bool:
    return bool(re.search(r"summary|PASSES|XFAILURES|coverage|durations| in [\d.]+s", banner))


def _headline(node_id: str) -> str:
    address, bracket, parameters = without_group(node_id).partition("[")
    file, *scopes = address.split("::")
    return (".".join(scopes) or file) + bracket + parameters


def _test_of(headline: str) -> str:
    found = _TEST_OF_HEADLINE.fullmatch(headline)
    return found[1] if found else headline


def _node_id(headline: str, section: _Failure) -> str:
    """For output without a summary. A test's traceback starts in the test's own file."""
    traceback = section.traceback
    if " [doctest] " in section.first.text:
        places = (re.match(r"(.+):\w+: (DocTestFailure|UnexpectedException)", t) for t in traceback)
        return next((f"{place[1]}::{headline}" for place in places if place), headline)
    name, bracket, parameters = headline.partition("[")
    files = (found[1] for text in traceback if (found := re.match(r"(\S+\.py):\d+:", text)))
    if name.endswith(".py") or not (file := next(files, None)):
        return headline
    return f"{file}::{name.replace('.', '::')}{bracket}{parameters}"


def _add(failure: _Failure, evidence: Evidence) -> None:
    node_id, time_ns = without_group(failure.node_id), failure.first.time_ns
    details = "\n".join(failure.traceback).strip("\n") or None
    if _ONLY_SUBTESTS.fullmatch(details or failure.message or ""):
        return
    # The summary's message is cut to the terminal's width, so the traceback's comes first.
    stack = read_failure(details, None, None if details else failure.message)
    raised = stack.exceptions[0]
    file, _, scopes = node_id.partition("::")
    record = TestRecord(
        node_id,
        _OUTCOMES[failure.word],
        scope="file" if node_id.endswith(".py") else "test",
        path=file if file.endswith(".py") else None,
        message=": ".join(filter(None, (raised.type, raised.message))) or None,
        details=details,
        time_ns=time_ns,
        position=failure.first.number,
        runner="pytest",
        # A report of the same run tells of the same try.
        attempts=0,
    )
    if scopes:
        record.classname, record.name = junit_names(node_id)
        evidence.rows.append(TestAlias(f"{record.classname}::{record.name}", node_id))
    evidence.rows.append(record)
    evidence.errors.append(ReportedError(stack, "test", test_name=node_id, time_ns=time_ns))
