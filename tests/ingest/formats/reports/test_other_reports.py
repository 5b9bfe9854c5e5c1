"""Reports that are not JUnit's, the same failures in a job's log, and formats that are refused."""

import json
from pathlib import Path

import pytest

from faultlens.core.errors import InputError
from faultlens.core.stacks.signature import Signature
from faultlens.ingest.formats import unread
from faultlens.ingest.intake import format_of
from faultlens.ingest.sources import Source
from support.projects import investigate
from support.reading import read, records

FILES = Path(__file__).parent / "fixtures/single"
RESULTS = "SELECT test_name, outcome FROM test_results ORDER BY ALL"
GO_FAILURES = {
    "example.test/m/boom::TestFirst": ("panic", "boom.go", 4),
    "example.test/m/boom::TestFirst/empty": ("panic", "boom.go", 4),
    "example.test/m/broken": ("CompilationError", "broken.go", 3),
    "example.test/m/slow::TestWaits": ("TestTimeout", None, None),
    "example.test/m/tax::TestRate": (None, "tax_test.go", 8),
    "example.test/m/tax::TestRate/small_one": (None, "tax_test.go", 8),
}
THROWN = ("TypeError", "cart.js", 2)


def failures(evidence):
    """The type and the project's innermost frame, by test."""
    found = {}
    for error in reversed(evidence.errors):
        raised, site = error.stack.exceptions[0], Signature.of(error.stack).path
        line = next((frame.line for frame in raised.frames if frame.path == site), None)
        found[error.test_name] = raised.type, site and Path(site).name, line
    return found


def outcomes(evidence):
    return {record.test_name: record.outcome for record in records(evidence)}


@pytest.mark.parametrize(
    ("file", "failed", "others"),
    [
        ("go-test.json", GO_FAILURES, ["passed", "passed", "skipped"]),
        ("go-test.log", GO_FAILURES, []),
        ("go-test-v.log", GO_FAILURES, []),
        (
            "vstest.trx",
            {
                "Tax.RateTests::Rounds(rate: 1.5)": (
                    "System.InvalidOperationException", "RateTests.cs", 3
                )
            },
            ["passed", "skipped"],
        ),
        (
            "mocha.ctrf.json",
            {"cart adds #1": ("AssertionError", "cart.spec.js", 5), "takes nothing": THROWN},
            ["passed", "skipped"],
        ),
        (
            "jest.ctrf.json",
            {
                "cart.test.js > cart::cart adds #1": (None, "cart.test.js", 5),
                "cart.test.js::takes nothing": THROWN,
            },
            ["passed", "skipped"],
        ),
        (
            "node.tap",
            {
                "/ci/test/broken.test.js": ("Error", "broken.test.js", 1),
                "cart::adds #1": ("AssertionError", "cart.test.js", 6),
                "outer::inner": ("RangeError", "cart.test.js", 12),
                "takes nothing": THROWN,
            },
            ["passed", "skipped", "skipped"],
        ),
        (
            "mocha.tap",
            {"cart adds 1": ("AssertionError", "cart.spec.js", 5), "takes nothing": THROWN},
            ["passed", "skipped"],
        ),
        ("tape.tap", {"adds::should be strictly equal": ("Error", "tape.js", 2)}, ["passed"] * 2),
        (
            "pytest.log",
            {
                "test_guide.txt::test_guide.txt": ("DocTestFailure", "test_guide.txt", 1),
                "tests/test_rows.py::TestRows::test_named": ("AssertionError", "test_rows.py", 9),
                "tests/test_rows.py::TestRows::test_widths": ("AssertionError", "test_rows.py", 6),
                "tests/test_rows.py::test_fixture[a (b)]": ("AssertionError", "test_rows.py", 15),
                "units.py::units.half": ("NameError", "units.py", 14),
                "units.py::units.inches": ("DocTestFailure", "units.py", 4),
            },
            [],
        ),
    ],
)  # fmt: skip
def test_what_real_tools_wrote(file, failed, others):
    evidence = read(FILES / file)
    assert failures(evidence) == failed
    assert sorted(it for test, it in outcomes(evidence).items() if test not in failed) == others
    assert not evidence.warnings + evidence.problems


def test_subtests_and_doctests_keep_their_ids_without_pytests_summary():
    log = (FILES / "pytest.log").read_text()
    assert failures(read(log.partition("=== short test summary")[0])) == failures(read(log))


@pytest.mark.parametrize("files", [["xml"], ["json"], ["log"], ["xml", "log"]])
def test_a_rerun_of_gotestsum_that_passes_is_a_flake(files, ingest, sql):
    ingest(*(FILES / f"gotestsum.{kind}" for kind in files))
    assert sql("SELECT name, outcome FROM test_results WHERE outcome LIKE 'f%' ORDER BY ALL") == [
        ("TestRate", "failed"),
        ("TestRate/small_one", "failed"),
        ("TestSecondTime", "flaky"),
        ("TestSecondTime/sub", "flaky"),
    ]


def test_a_failure_under_count_stands():
    steps = [("run", "TestA"), ("fail", "TestA"), ("run", "TestA"), ("pass", "TestA"), ("fail", "")]
    events = (json.dumps({"Action": act, "Package": "p", "Test": test}) for act, test in steps)
    assert outcomes(read("\n".join(events))) == {"p::TestA": "failed"}
    steady = '<testcase classname="p" name="TestB"/>' * 2
    report = (FILES / "gotestsum.xml").read_text().replace("</testsuite>", f"{steady}</testsuite>")
    assert not any(record.retried for record in records(read(report)))


@pytest.mark.parametrize(("others", "outcome"), [("", "failed"), ("TestB", "flaky")])
def test_go_repeats_in_junit_are_reruns_only_if_tests_ran_unequally_often(
    others, outcome, ingest, sql, tmp_path
):
    case = '<testcase classname="p" name="{}">{}</testcase>'
    cases = [case.format("TestA", "<failure/>"), case.format("TestA", "")]
    cases += (case.format(name, "") for name in others.split())
    stated = '<properties><property name="go.version" value="go1.26"/></properties>'
    (tmp_path / "xml").write_text(f"<testsuite>{stated}{''.join(cases)}</testsuite>")
    ingest(tmp_path / "xml")
    assert sql(RESULTS)[0] == ("p::TestA", outcome)


def test_before_go_1_24_a_builds_errors_are_text_among_the_events():
    passed = [{"Action": act, "Package": "m/b", "Test": "TestB"} for act in ("run", "pass")]
    lines = ["# m/a", "a/a.go:3:9: undefined: x", "FAIL\tm/a [build failed]"]
    events = [*passed, *passed, {"Action": "pass", "Package": "m/b"}]
    evidence = read("\n".join([*lines, *map(json.dumps, events)]))
    assert failures(evidence) == {"m/a": ("CompilationError", "a.go", 3)}


def test_tap_in_a_jobs_log_counts_once_beside_a_report(ingest, sql, tmp_path):
    lines = ["npm test", *(FILES / "mocha.tap").read_text().splitlines()]
    (tmp_path / "log").write_text("".join(f"2026-03-02T10:00:00.1Z {line}\n" for line in lines))
    case = '<testcase classname="cart" name="adds 1"><failure/></testcase>'
    (tmp_path / "xml").write_text(f"<testsuite>{case}</testsuite>")
    ingest(tmp_path / "log", tmp_path / "xml")
    assert sql(RESULTS) == [("cart::adds 1", "failed"), ("takes nothing", "failed")]


@pytest.mark.parametrize("shards", [1, 2])
def test_equal_titles_in_different_files_are_different_tests(shards, repo, ingest, sql, tmp_path):
    repo.commit("Start", {"login/form.test.js": "", "signup/form.test.js": ""})
    case = '<testcase classname="form shows" name="form shows" file="/ci/{}/form.test.js">{}'
    cases = [case.format("login", "</testcase>"), case.format("signup", "<failure/></testcase>")]
    for shard in range(shards):
        (tmp_path / "xml").write_text(f"<testsuite>{''.join(cases[shard::shards])}</testsuite>")
        ingest(tmp_path / "xml", repo=repo, run_id="7")
    assert sql(RESULTS) == [
        ("login/form.test.js::form shows", "passed"),
        ("signup/form.test.js::form shows", "failed"),
    ]
    assert sql("SELECT test_name FROM errors") == [("signup/form.test.js::form shows",)]


def test_one_test_at_two_machines_paths_is_one_test(ingest, sql, tmp_path):
    for number, root in enumerate(("/home/ci/", "D:\\a\\", "")):
        case = f'<testcase classname="form" name="shows" file="{root}form.test.js"/>'
        (tmp_path / str(number)).write_text(f"<testsuite>{case}</testsuite>")
    ingest(*(tmp_path / name for name in "012"))
    assert sql(RESULTS) == [("form::shows", "passed")]


def test_the_forms_of_tap():
    evidence = read(
        "1..4\nok\nok 2 - a \\# SKIP\nnot ok 3 - sums # time=2ms {\n    1..1\n    not ok 1 - b\n"
        "    #   at t/sums.t line 7.\n}\nnot ok 4 - c\n  ---\n  message: |\n    too far\n"
    )
    assert outcomes(evidence) == {
        "test 1": "passed",
        "a # SKIP": "passed",
        "sums::b": "failed",
        "c": "failed",
    }
    assert failures(evidence)["sums::b"] == (None, "sums.t", 7)
    assert (records(evidence)[-1].message, evidence.warnings) == ("too far", [])


def trx(results, summary=""):
    summary = f"<ResultSummary>{summary}</ResultSummary>"
    return f"<TestRun><Results>{results}</Results>{summary}</TestRun>"


def ctrf(*tests, **more):
    return json.dumps({"results": {"tests": tests, **more}})


def test_the_rows_of_a_data_driven_test_stand_for_it():
    row = '<UnitTestResult testName="A.Adds({})" outcome="{}" duration="01:00:01.5"/>'
    rows = f"<InnerResults>{row.format(1, 'Passed')}{row.format(2.5, 'Timeout')}</InnerResults>"
    evidence = read(
        trx(f'<UnitTestResult testName="A.Adds" outcome="Failed">{rows}</UnitTestResult>')
    )
    assert outcomes(evidence) == {"A::Adds(1)": "passed", "A::Adds(2.5)": "errored"}
    assert records(evidence)[0].duration_s == 3601.5


def test_retries_ids_and_the_commit_in_ctrf():
    retried = {"name": "t/a.py::test_a", "status": "passed", "retries": 2, "duration": "n/a"}
    broken = {"name": "b", "suite": ["x", "y"], "status": "other", "rawStatus": "timedOut"}
    evidence = read(ctrf(retried, broken, environment={"commit": "abc1234"}))
    assert outcomes(evidence) == {"t/a.py::test_a": "flaky", "x > y::b": "errored"}
    assert (records(evidence)[0].attempts, evidence.rows[-1].commit_sha) == (3, "abc1234")


@pytest.mark.parametrize(
    "report",
    [
        "1..2\nok 1\n",
        "TAP version 14\nok 1\n",
        "1..1\nok 1\nBail out! no database\n",
        '{"Action":"run","Package":"p","Test":"TestA"}\n',
        trx("", '<Counters failed="1"/>'),
        trx("", '<RunInfos><RunInfo outcome="Error"><Text>crashed</Text></RunInfo></RunInfos>'),
        ctrf({"name": "a", "status": "passed"}, summary={"failed": 1}),
    ],
)
def test_a_run_that_did_not_finish_is_not_taken_to_have_passed(report):
    assert "did not pass" in read(report).warnings[-1]


@pytest.mark.parametrize(
    "report", [trx('<UnitTestResult outcome="Odd"/>'), ctrf({"name": "a", "status": "odd"})]
)
def test_an_unknown_outcome_is_refused(report):
    with pytest.raises(InputError, match=r"unknown outcome 'Odd'|tests\.0\.status"):
        read(report)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ('<test-run id="0"><test-suite/></test-run>', "NUnit XML"),
        ("<assemblies><assembly/></assemblies>", "xUnit.net XML"),
        ('<testng-results failed="1"/>', "TestNG's"),
        ('<coverage clover="3.2.0"><project/></coverage>', "Clover XML"),
        ("<CoverageSession><Modules/></CoverageSession>", "OpenCover XML"),
        ('{"uuid": "1", "historyId": "2", "status": "failed"}', "an Allure result"),
        ('[{"keyword": "Feature", "elements": []}]', "Cucumber's JSON"),
        ('{"numFailedTests": 1, "testResults": [{"message": "no"}]}', "Jest's"),
        ('{"stats": {"passes": 1, "failures": 0}, "tests": []}', "Mocha's"),
        ('{"created": 1700000000.5, "exitcode": 1, "summary": {}}', "pytest's JSON"),
    ],
)
def test_a_known_format_is_named(content, name, tmp_path):
    (tmp_path / "in").write_text(content)
    source = Source("in", tmp_path / "in")
    assert not format_of(source)
    assert unread.refusal(source).startswith(name)


@pytest.mark.slow("node")
def test_a_failure_in_tap_is_rerun_by_its_titles(home, repo, tmp_path):
    test = """
        const { describe, it } = require("node:test");
        describe("cart", () => it("adds", () => require("../cart")()));
    """
    repo.commit("Start", {"package.json": "{}", "test/a.js": test, "cart.js": "module.exports = 1"})
    (tmp_path / "tap").write_text(
        "1..1\nnot ok 1 cart adds\n"
        "  TypeError: require(...) is not a function\n      at test/a.js:2:58\n"
    )
    evidence = [tmp_path / "tap"]
    [case] = investigate(
        home, repo.path, command="node --test", until="reproduce", evidence=evidence
    ).cases
    assert (case.verdict, case.targets[0].test) == ("reproduced", "test/a.js::cart::adds")


@pytest.mark.parametrize(
    ("text", "failed"),
    [
        ("TAP version 13\nnot ok 1 - ends with {\nok 2 - b\n1..2\n", "ends with {"),
        ("1..1\n    1..2\n    not ok 1 - later # TODO\nnot ok 1 - outer\n", "outer"),
        ("dots--- FAIL: TestA (0.00s)\n--- FAIL: TestB (0.00s)\nFAIL\tm\t0.006s\n", "m::TestA"),
    ],
)
def test_no_failure_is_lost_to_what_stands_beside_it(tmp_path, text, failed):
    (file := tmp_path / "output.txt").write_text(text)
    assert outcomes(read(file))[failed] == "failed"


def test_a_tool_that_broke_off_says_so():
    passed = '<Results><UnitTestResult testName="A.b" outcome="Passed"/></Results>'
    aborted = read(f'<TestRun>{passed}<ResultSummary outcome="Aborted"/></TestRun>')
    assert aborted.warnings == ["the run did not pass: it ended as Aborted"]
    run = {"tool": {"driver": {"name": "x"}}, "invocations": [{"executionSuccessful": False}]}
    failed = read(json.dumps({"version": "2.1.0", "runs": [run | {"results": []}]}))
    assert failed.warnings == ["x says that it failed, so it may have missed alerts"]
