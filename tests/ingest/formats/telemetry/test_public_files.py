"""Other projects' telemetry and events, read as `expected.json` says."""

import json

import pytest

from faultlens.core.errors import InputError
from support.reading import read
from support.telemetry import logs_of, points_of, spans_of


@pytest.fixture(scope="module")
def entries(public_files):
    listed = json.loads((public_files / "expected.json").read_text())
    return [
        (public_files / entry["file"], entry["format"], entry["expected"])
        for entry in listed
        if entry["file"].startswith(("telemetry/", "events/"))
    ]


def test_telemetry(entries):
    for file, _, expected in (entry for entry in entries if entry[0].parent.name == "telemetry"):
        if "refused" in expected:
            with pytest.raises(InputError, match=r"line 1: .*line 3, .*line 2: .*line 4: "):
                read(file)
            continue
        evidence = read(file)
        spans = spans_of(evidence)
        seen = {
            "spans": len({span.record_id for span in spans}),
            "error_spans": sum(span.is_error for span in spans),
            "log_records": len({log.record_id for log in logs_of(evidence)}),
            "metric_points": len({point.record_id for point in points_of(evidence)}),
            "traces": len({span.trace_id for span in spans}),
            "distinct_span_ids": len({span.span_id for span in spans}),
            "exception_events": len(evidence.errors),
        }
        assert ({key: seen[key] for key in expected}, evidence.problems) == (expected, []), file


def test_sentry(entries):
    for file, _, expected in (entry for entry in entries if entry[1].startswith("sentry")):
        [error] = read(file).errors
        exceptions = [raised for raised in error.stack.exceptions if raised.type]
        assert error.version == expected["release"]
        assert [raised.type for raised in exceptions[::-1]] == expected["exception_types"]
        assert sum(len(raised.frames) for raised in exceptions) == expected["frames"]
        if frame := expected.get("last_exception_innermost_frame"):
            seen = exceptions[0].frames[0]
            assert (seen.function, seen.line) == (frame["function"], frame["lineno"])
            assert seen.path.endswith(frame.get("abs_path") or frame["filename"])


def test_goroutine_dumps(entries):
    for file, _, expected in (entry for entry in entries if entry[1] == "go-stack"):
        [error] = read(file).errors
        frames = [frame for raised in error.stack.exceptions for frame in raised.frames]
        assert len(error.stack.exceptions) == expected["goroutines"]
        assert len(frames) == expected["frames"]
        assert f"{frames[0].path}:{frames[0].line}" == expected["first_frame"]


def reordered(text):
    try:
        documents, indent = [json.loads(text)], 2
    except ValueError:
        documents, indent = map(json.loads, text.splitlines()), None
    return "\n".join(json.dumps(value, sort_keys=True, indent=indent) for value in documents)


def test_line_ends_encodings_and_key_order_change_nothing(entries):
    for file, format_, _ in (entry for entry in entries if "refused" not in entry[2]):
        text, original = file.read_text(), read(file)
        variants = [text.replace("\n", "\r\n"), text.encode("utf-8-sig"), text.encode("utf-16")]
        for variant in variants + ([] if format_ == "go-stack" else [reordered(text)]):
            evidence = read(variant)
            assert sorted(map(repr, evidence.rows)) == sorted(map(repr, original.rows)), file
            assert evidence.errors == original.errors, file
