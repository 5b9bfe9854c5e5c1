"""Well-known formats that are not read, each with the way to get one that is."""

import re
from collections.abc import Callable

from faultlens.ingest.json_documents import has_key
from faultlens.ingest.sources import Source
from faultlens.ingest.xml_documents import root_name

_Test = Callable[[Source], object]


def _xml(roots: str, holding: str = "") -> _Test:
    return lambda it: root_name(it) in roots.split() and re.search(holding, it.head)


def _json(*keys: str) -> _Test:
    return lambda it: all(has_key(it, key) for key in keys)


def _starts(magic: bytes) -> _Test:
    return lambda it: it.magic.startswith(magic)


_TRX = "run `dotnet test --logger trx`"
_COBERTURA = 'run `dotnet test --collect "XPlat Code Coverage"`, which writes Cobertura XML'
_PYTEST = "run `pytest --junitxml=junit.xml`"
_CUCUMBER = "run Cucumber with its `junit` formatter"
_OWN_JUNIT = "have the test runner write JUnit XML"
_SARIF = "have the tool write SARIF"

# The first that fits names the file.
_FORMATS: tuple[tuple[str, _Test, str], ...] = (
    ("NUnit XML", _xml("test-run test-results"), _TRX),
    ("xUnit.net XML", _xml("assemblies assembly", "<collection|test-framework|<assemblies"), _TRX),
    ("TestNG's results file", _xml("testng-results"), "load its `junitreports/TEST-*.xml`"),
    ("Robot Framework's output", _xml("robot"), "run `robot --xunit junit.xml`"),
    ("Catch2 XML", _xml("Catch2TestRun Catch"), "run the tests with `--reporter junit`"),
    ("Boost.Test XML", _xml("TestLog TestResult"), "run the tests with `--log_format=JUNIT`"),
    ("CTest's dashboard XML", _xml("Site", "<Testing"), "run `ctest --output-junit junit.xml`"),
    ("an Allure result", _xml("test-suite", "allure"), _OWN_JUNIT),
    (
        "Clover XML",
        _xml("coverage", "<project"),
        "write Cobertura XML, as `jest --coverageReporters cobertura` and "
        "`phpunit --coverage-cobertura FILE` do",
    ),
    ("OpenCover XML", _xml("CoverageSession"), _COBERTURA),
    ("Visual Studio's coverage XML", _xml("CoverageDSPriv results", "<[Mm]odule"), _COBERTURA),
    ("Checkstyle XML", _xml("checkstyle"), _SARIF),
    ("PMD XML", _xml("pmd"), "run PMD with `--format sarif`"),
    ("SpotBugs XML", _xml("BugCollection"), "run SpotBugs with `-sarif`"),
    (
        "Jest's or Vitest's JSON report",
        _json("numFailedTests|numTotalTests|assertionResults"),
        "run `jest --reporters=jest-junit` or `vitest run --reporter=junit`",
    ),
    (
        "Playwright's JSON report",
        _json("config", "rootDir", "forbidOnly"),
        "run `playwright test --reporter=junit`",
    ),
    ("Mocha's JSON report", _json("stats", "passes", "failures"), "run `mocha --reporter xunit`"),
    ("pytest's JSON report", _json("exitcode", "summary|collectors|nodeid"), _PYTEST),
    ("pytest's report log", _json(r"\$report_type"), _PYTEST),
    ("Cucumber's JSON report", _json("elements", "keyword"), _CUCUMBER),
    ("Cucumber's messages", _json("meta", "protocolVersion"), _CUCUMBER),
    ("an Allure result", _json("uuid", "historyId|testCaseId|befores|children|stage"), _OWN_JUNIT),
    (
        "RSpec's JSON report",
        _json("examples", "full_description"),
        "run `rspec --format RspecJunitFormatter`",
    ),
    (
        "the JSON of Rust's tests",
        _json("type", "event", "test_count"),
        "run cargo-nextest with `junit.path` set in its profile",
    ),
    (
        "ESLint's JSON report",
        _json("filePath", "messages"),
        "run `eslint --format @microsoft/eslint-formatter-sarif`",
    ),
    ("a Code Quality report", _json("check_name", "fingerprint"), _SARIF),
    ("V8's coverage", _json("scriptId", "functions"), "run `c8 report --reporter=lcovonly`"),
    ("JaCoCo's execution data", _starts(b"\x01\xc0\xc0"), "run `mvn jacoco:report` for its XML"),
)


def refusal(source: Source) -> str | None:
    """What the file is and what to load in its place, if it is in one of these formats."""
    for name, recognizes, advice in _FORMATS:
        if recognizes(source):
            return f"{name}, which Faultlens does not read; {advice}"
    return None
