"""Log files: JSON records, plain records, a CI job's output, or any mix of them."""

import re
from typing import Any

from faultlens.core.stacks.parse import find_stacks
from faultlens.ingest.evidence import Evidence, Format
from faultlens.ingest.formats.events import build_output, pytest_output, runner_output, text_records
from faultlens.ingest.formats.log_lines import NumberedLine, read_lines
from faultlens.ingest.formats.telemetry import log_records
from faultlens.ingest.formats.telemetry.conventions import flatten
from faultlens.ingest.formats.telemetry.signals import Resource, Signals, collect, json_reader
from faultlens.ingest.json_documents import has_key, parse, split_documents
from faultlens.ingest.sources import Source

_BINARY = re.compile(r"[\x00-\x06\x0e-\x1a\ufffd]")
_MARKUP = re.compile(r'\s*(<[?!a-zA-Z]|(\[\s*)*(\{\s*["}]|"))')
_SOURCE = re.compile(
    r"(import|package|def|class|func|function|const|#include) |from \S+ import |```|\"\"\"|#!"
    # A heading or a comment, unlike the package that Go names above a build's errors.
    r"|#+ (?!\S+ \[|\S*/)\w"
)
_JOB_OUTPUT = re.compile(
    r"Running with gitlab-runner |##\[(group|error)\]|(FAILED|ERROR) \S+\.py::"
    rf"|=== RUN   |TAP version \d|{runner_output.GO_FAILURE.pattern}"
)
# The share of unindented lines that must have a header, where nothing else shows a log.
_HEADER_SHARE = 0.3
_TRACE_WITHIN_LINES = 40


def _is_record(value: Any) -> bool:
    keys = flatten(log_records.from_loguru(value)).keys() if isinstance(value, dict) else set()
    return not keys.isdisjoint(log_records.MESSAGE_KEYS) and not keys.isdisjoint(
        log_records.LEVEL_KEYS + log_records.TIME_KEYS
    )


def _recognizes_json(source: Source) -> bool:
    if not re.match(r"\s*(\[\s*)?\{", source.head):
        return False
    documents, _ = split_documents(source.head)
    if not documents:
        # An array longer than the head, or a broken one.
        groups = (log_records.MESSAGE_KEYS, log_records.LEVEL_KEYS, log_records.TIME_KEYS)
        return all(has_key(source, "|".join(keys)) for keys in groups)
    values = [document.value for document in documents]
    values = values[0] if isinstance(values[0], list) else values
    return 2 * sum(map(_is_record, values)) >= len(values)


def _recognizes_text(source: Source) -> bool:
    head = source.head
    if _MARKUP.match(head) or len(_BINARY.findall(head)) > len(head) // 100:
        return False
    lines = [line for line in read_lines(head) if line.text]
    if any(line.time_ns for line in lines):
        return True
    starts = [line.text for line in lines if not line.text[0].isspace()]
    headers = sum(
        text_records.has_header(text) or _is_record(log_records.as_record(text)) for text in starts
    )
    for text in starts:
        if pytest_output.BANNER.fullmatch(text) or _JOB_OUTPUT.match(text):
            return True
        # A program or a manual may quote a log.
        if _SOURCE.match(text) and not text_records.has_header(starts[0]):
            return False
    if (headers and headers >= _HEADER_SHARE * len(starts)) or build_output.is_failed_build(lines):
        return True
    return bool(find_stacks("\n".join(line.text for line in lines[:_TRACE_WITHIN_LINES])))


def _read_json(source: Source) -> Evidence:
    # Records a line each may have plain lines between them: banners, or a crash's stack trace.
    if re.match(r"\s*\{[^\n]*\}[ \t]*(\n|$)", source.head):
        return collect(source, lambda signals: _lines(source, signals, is_json=True))
    return json_reader(_document)(source)


def _read_text(source: Source) -> Evidence:
    return collect(source, lambda signals: _lines(source, signals, is_json=False))


def _document(value: Any, signals: Signals) -> None:
    records = value if isinstance(value, list) else [value]
    signals.each("record", records, _structured, signals, Resource({}))


def _lines(source: Source, signals: Signals, *, is_json: bool) -> None:
    lines, resource = read_lines(source.text()), Resource({})
    explained = pytest_output.read_failures(lines, signals.evidence)
    # What pytest shows of a test's output may be another runner's.
    rest = [line for line in lines if line.number not in explained]
    explained |= runner_output.read_failures(rest, signals.evidence)
    if not explained and not is_json:
        build_output.read_errors(lines, signals.evidence)

    def read(record: text_records.Record) -> None:
        line = record.first
        # What a container printed may begin with a brace and be no record.
        if is_json and line.text.startswith("{") and line.time_ns is None:
            _structured(parse(line.text), signals, resource, line)
        elif _is_record(structured := log_records.as_record(line.text)):
            _structured(structured, signals, resource, line)
        else:
            fields, attributes = text_records.read_header(record)
            stacks = () if line.number in explained else None
            signals.log(resource, attributes, stacks=stacks, **fields)

    for record in text_records.group(lines):
        signals.attempt("line", record.first.number, read, record)


def _structured(
    record: Any, signals: Signals, resource: Resource, line: NumberedLine | None = None
) -> None:
    if not isinstance(record, dict):
        raise ValueError("not a log record: expected an object")
    fields, attributes = log_records.split_record(record)
    fields["time_ns"] = fields["time_ns"] or (line.time_ns if line else None)
    signals.log(resource, attributes, **fields)


JSON = Format("json-log", 2, _recognizes_json, _read_json)
TEXT = Format("text-log", 3, _recognizes_text, _read_text)
