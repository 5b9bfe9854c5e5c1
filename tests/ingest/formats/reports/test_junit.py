import json

import pytest

from faultlens.core.errors import InputError
from faultlens.store.rows.runs import RunMetadata
from support.reading import read, records

TRACE = """Traceback (most recent call last):
  File "shop/cart.py", line 3, in total
    return 1 / 0
ZeroDivisionError: division by zero"""


def suite(cases, attributes='name="s"'):
    return f"<testsuite {attributes}>{cases}</testsuite>"


def case(inside="", attributes="", name="t"):
    return f'<testcase classname="c" name="{name}" {attributes}>{inside}</testcase>'


def outcomes(xml):
    return [record.outcome for record in records(read(xml))]


@pytest.mark.parametrize(
    ("written", "seconds"),
    [
        ("0,160", 0.16),
        ("1,024.12", 1024.12),
        ("1.024,12", 1024.12),
        ("1\u202f024,5", 1024.5),
        ("1e-3", 0.001),
        *((text, None) for text in ("", "NaN", "inf", "-1", "soon", ",")),
    ],
)
def test_a_duration_is_read_in_any_locale_or_left_unknown(written, seconds):
    [record] = records(read(suite(case(attributes=f'time="{written}"'))))
    assert record.duration_s == seconds


@pytest.mark.parametrize(
    ("printed", "kept"),
    [
        ("\x1b[31mred\x1b[0m", "red"),
        ("&#27;[1;31mred&#x1B;[0m", "red"),
        ("a\0b&#0;&#xD83D;&#xFFFF;&#233;", "a#x00b#x00#xD83D#xFFFFé"),
    ],
)
def test_characters_that_xml_forbids_lose_no_case(printed, kept):
    failed, after = records(read(suite(case(f"<failure>{printed}</failure>") + case(name="u"))))
    assert (failed.details, after.name) == (kept, "u")


def test_a_text_node_of_eleven_megabytes():
    [record] = records(read(suite(case(f"<system-out>{'x' * 11_000_000}</system-out>"))))
    assert len(record.output) == 11_000_000


def test_a_declared_encoding_is_followed():
    xml = '<?xml version="1.0" encoding="ISO-8859-1"?>' + suite(case("\x1b", name="café"))
    assert records(read(xml.encode("latin-1")))[0].name == "café"


def test_nested_and_namespaced_suites_give_each_case_once():
    xml = suite(
        case(name="a") + suite(suite(case(name="b"), 'name="in"')), 'name="s" xmlns="urn:x"'
    )
    assert [(r.name, r.suite) for r in records(read(xml))] == [("a", "s"), ("b", "in")]


def test_elements_are_counted_and_not_the_header():
    evidence = read(suite(case() + case("<failure/>"), 'tests="9" failures="0"'))
    assert [record.outcome for record in records(evidence)] == ["passed", "failed"]
    assert evidence.warnings == []


@pytest.mark.parametrize("cases", ["", case()])
def test_a_failure_that_only_the_header_shows_is_a_warning(cases):
    other = suite(case("<failure/>"), 'failures="0"')
    xml = "<testsuites>{}{}</testsuites>".format(suite(cases, 'failures="1"'), other)
    [warning] = read(xml).warnings
    assert "1 failure(s) that no test case shows" in warning


def test_a_report_without_cases_says_so():
    assert read("<testsuites/>").warnings == ["the report holds no test cases"]


def test_surefire_reruns():
    rerun = '<{0} message="again"><stackTrace>trace</stackTrace></{0}>'.format
    cases = case(rerun("flakyFailure") * 2) + case("<failure/>" + rerun("rerunError"), name="u")
    evidence = read(suite(cases, 'failures="3" errors="1"'))
    assert [(r.outcome, r.attempts) for r in records(evidence)] == [("flaky", 3), ("failed", 2)]
    assert [error.test_name for error in evidence.errors] == ["c::u"]
    assert evidence.warnings == []


@pytest.mark.parametrize(
    ("attributes", "inside", "outcome"),
    [
        ('status="disabled"', "", "skipped"),
        ('status="run" result="skipped"', "", "skipped"),
        ('status="notrun" result="suppressed"', "", "skipped"),
        ('status="FAILED"', "", "failed"),
        ('status="run" result="completed"', "", "passed"),
        ('status="passed"', "<failure/>", "failed"),
        ("", "<skipped/><failure/><error/>", "errored"),
    ],
)
def test_the_outcome_may_be_in_an_attribute(attributes, inside, outcome):
    assert outcomes(suite(case(inside, attributes))) == [outcome]


@pytest.mark.parametrize(
    ("xml", "name"),
    [
        (suite('<error message="no class"/>', 'name="shop.CartTest"'), "shop.CartTest"),
        (suite(case("<error/>", name="[build failed]")), "c"),
        (suite(case("<error/>", name="initializationError")), "c"),
        (suite('<testcase classname="" name="TestMain"><failure/></testcase>'), "s"),
        (
            suite(
                '<testcase classname="" name="tests.test_a"><error message="collection failure">'
                "tests/test_a.py:1: in module</error></testcase>",
                'name="pytest"',
            ),
            "tests/test_a.py",
        ),
    ],
)
def test_a_load_error_belongs_to_its_file(xml, name):
    evidence = read(xml)
    assert [(r.scope, r.test_name) for r in records(evidence)] == [("file", name)]
    assert [error.test_name for error in evidence.errors] == [name]


@pytest.mark.parametrize(
    "cases",
    [
        case(f"<failure>{TRACE}</failure><system-err>{TRACE.replace('cart', 'log')}</system-err>"),
        case(f'<error message="exit 1"/><system-err>{TRACE}</system-err>'),
        case('<error message="exit 1"/>') + f"<system-out>{TRACE}</system-out>",
    ],
)
def test_the_trace_is_taken_from_output_only_where_the_failure_has_none(cases):
    [error] = read(suite(cases)).errors
    assert [(f.path, f.line) for f in error.stack.exceptions[0].frames] == [("shop/cart.py", 3)]


def test_a_suites_output_is_not_given_to_one_of_several_failures():
    cases = case("<error/>") + case("<error/>", name="u") + f"<system-out>{TRACE}</system-out>"
    assert [error.stack.exceptions[0].frames for error in read(suite(cases)).errors] == [[], []]


def properties(named):
    listed = "".join(f'<property name="{name}" value="{value}"/>' for name, value in named.items())
    return f"<properties>{listed}</properties>"


@pytest.mark.parametrize(
    ("key", "value", "trace_id"),
    [
        ("trace_id", "AB" * 16, "ab" * 16),
        ("traceparent", f"00-{'ab' * 16}-{'c' * 16}-01", "ab" * 16),
        ("traceId", "0" * 32, None),
        ("trace.id", "none", None),
    ],
)
def test_ids_come_from_a_cases_properties(key, value, trace_id):
    evidence = read(suite(case(properties({key: value, "X-Request-Id": "r1"}) + "<failure/>")))
    for holder in (*records(evidence), *evidence.errors):
        assert (holder.trace_id, holder.request_id) == (trace_id, "r1")


def test_build_metadata_comes_from_a_suites_properties():
    named = {"GIT_COMMIT": "ABC1234", "branch": "main", "TZ": "UTC", "feature_flag.new": "on"}
    evidence = read(suite(properties(named) + case(), 'timestamp="2001-09-09T03:46:40+02:00"'))
    [run] = [row for row in evidence.rows if isinstance(row, RunMetadata)]
    assert (run.commit_sha, run.branch, run.time_ns) == ("abc1234", "main", 10**18)
    assert json.loads(run.variables) == {"TZ": "UTC"}
    assert json.loads(run.feature_flags) == {"new": "on"}


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        (suite(case())[:-20], "the file ends in the middle of an element"),
        (suite("<testcase>"), "mismatch.* line 1"),
        ("<testsuite>" * 300 + "</testsuite>" * 300, "200 levels of nesting"),
        ('<!DOCTYPE testsuite [<!ENTITY a "b">]>' + suite(case(name="&a;")), "entity"),
        ('<?xml version="1.0" encoding="hex"?><testsuite/>', "unknown encoding"),
    ],
)
def test_a_broken_report_is_refused_with_its_cause(xml, cause):
    with pytest.raises(InputError, match=cause):
        read(xml)


def test_an_external_dtd_is_not_read(tmp_path):
    (tmp_path / "a.dtd").write_text('<!ENTITY a "expanded">')
    doctype = f'<!DOCTYPE testsuite SYSTEM "{tmp_path}/a.dtd">'
    [record] = records(read(doctype + suite(case("<failure>x &a; y</failure>"))))
    assert record.details == "x &a; y"
