"""What holds for every format of report and coverage."""

import json
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from faultlens.core.errors import InputError
from faultlens.ingest.formats import coverage, reports, sarif
from faultlens.store.columns import to_tables
from support.reading import damaged, lines, read, records

FIXTURES = Path(__file__).parent / "fixtures"
FORMATS = {format_.name: format_ for format_ in (*reports.FORMATS, *coverage.FORMATS, sarif.FORMAT)}
RUN = {
    "faultlens_run": 1,
    "commit": "abc1234",
    "started_at": "2025-01-01T00:00:00Z",
    "feature_flags": {"b": True, "a": 1},
    "tests": [{"name": "é", "outcome": "failed", "line": 1, "coverage": {"a.py": [1]}}],
    "errors": [{"type": "OSError", "trace_id": "ab" * 16}],
}
CONTEXTS = {
    "meta": {"format": 3},
    "files": {"é.py": {"executed_lines": [1, 2], "contexts": {"1": [""], "2": ["t.py::a|run"]}}},
}
SAMPLES = {
    "junit": (FIXTURES / "vitest/output/junit.xml").read_text(),
    "trx": (FIXTURES / "single/vstest.trx").read_text("utf-8-sig"),
    "ctrf": (FIXTURES / "single/mocha.ctrf.json").read_text(),
    "go-test-json": (FIXTURES / "single/go-test.json").read_text(),
    "tap": (FIXTURES / "single/node.tap").read_text(),
    "sarif": (FIXTURES / "single/ruff.sarif").read_text(),
    "cobertura": (FIXTURES / "jest/output/cobertura-coverage.xml").read_text(),
    "jacoco": (FIXTURES / "maven/output/jacoco.xml").read_text(),
    "lcov": (FIXTURES / "jest/output/lcov.info").read_text(),
    "istanbul": (FIXTURES / "jest/output/coverage-final.json").read_text(),
    "go-profile": (FIXTURES / "go/output/cover.out").read_text(),
    "coverage.py-json": json.dumps(CONTEXTS, indent=1, ensure_ascii=False),
    "run": json.dumps(RUN, indent=1, ensure_ascii=False),
}
JSON_FORMATS = ["istanbul", "coverage.py-json", "run", "ctrf", "sarif"]
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_line_ends_and_encodings_change_nothing(name, encoding):
    text = SAMPLES[name]
    assert read(text.replace("\n", "\r\n").encode(encoding)) == read(text, FORMATS[name])


@pytest.mark.parametrize("name", JSON_FORMATS)
def test_key_order_changes_nothing(name):
    backwards = json.loads(SAMPLES[name], object_pairs_hook=lambda pairs: dict(reversed(pairs)))
    one, other = read(json.dumps(backwards)), read(SAMPLES[name])
    assert sorted(map(repr, one.rows)) == sorted(map(repr, other.rows))


@pytest.mark.parametrize("name", SAMPLES)
@given(data=st.data())
def test_damage_ends_in_rows_or_a_refusal(name, data):
    with suppress(InputError):
        evidence = read(data.draw(damaged(SAMPLES[name].encode())), FORMATS[name])
        assert to_tables(evidence.rows) or evidence.warnings


@pytest.mark.parametrize("name", JSON_FORMATS)
@given(data=st.data())
def test_any_value_in_any_place_ends_in_rows_or_a_refusal(name, data):
    def replaced(value):
        if not value or not isinstance(value, dict | list) or not data.draw(st.integers(0, 5)):
            return data.draw(JSON_VALUES)
        key = data.draw(
            st.sampled_from(list(value if isinstance(value, dict) else range(len(value))))
        )
        value[key] = replaced(value[key])
        return value

    with suppress(InputError):
        evidence = read(json.dumps(replaced(json.loads(SAMPLES[name]))), FORMATS[name])
        assert to_tables(evidence.rows) or evidence.warnings


def public(folder, kind):
    entries = json.loads((folder / "expected.json").read_text())
    chosen = [e for e in entries if e["file"].startswith(kind)]
    assert chosen
    return [(folder / entry["file"], entry["expected"]) for entry in chosen]


def test_public_reports(public_files):
    for path, expected in public(public_files, "junit/"):
        if "refused" in expected:
            continue
        found = records(read(path))
        if made_up := expected.pop("suite_level_errors", 0):
            assert [(r.scope, r.outcome) for r in found] == [("file", "errored")] * made_up
            found = []
        counts = Counter(record.outcome for record in found)
        counts["testcases"] = len(found)
        counts["retry_elements"] = sum(record.attempts - 1 for record in found)
        counts["distinct_classname_name"] = len({record.test_name for record in found})
        assert {key: counts[key] for key in expected} == expected, path


def test_public_coverage(public_files):
    for path, expected in public(public_files, "coverage/"):
        if "refused" in expected:
            continue
        found = lines(read(path))
        assert len({file for _, file in found}) == expected["files"], path
        hit = {(file, line) for (_, file), numbers in found.items() for line in numbers}
        assert len(hit) == expected["lines_hit"], path
        assert sorted({test for test, _ in found if test}) == expected.get("test_names", []), path


def test_public_files_to_refuse(public_files, ingest):
    causes = {
        "pytest-truncated.xml": "not well-formed XML: the file ends in the middle of an element",
        "not-junit.xml": "XML with the root <suites>, but not a JUnit",
        "go-bad-mode.out": 'unknown mode "foo" (must be set, count or atomic)',
    }
    for path, expected in public(public_files, ("junit/", "coverage/")):
        if "refused" in expected:
            [problem] = ingest(path).problems
            assert problem.startswith(f"{path}: {causes[path.name]}")
