"""The terminal output of real pytest, alone and beside its JUnit report."""

import subprocess
import sys

import pytest

from support.reading import read, records

FILES = {
    "cart.py": "def total(prices):\n    return 1 / len(prices)\n",
    "tests/test_broken.py": "import missing_module\n",
    "tests/test_other.py": "def test_same():\n    raise KeyError('other')\n",
    "tests/test_cart.py": """\
import pytest
from cart import total

@pytest.fixture
def database():
    raise OSError("no database")

class TestTotal:
    @pytest.mark.parametrize("label", ["a - b.c"])
    def test_empty(self, label):
        print("=== a banner of its own ===")
        total([])

def test_same():
    assert total([1]) == 2

def test_stored(database):
    pass

def test_passes():
    pass
""",
}
EXPECTED = {
    "tests/test_broken.py": ("errored", "ModuleNotFoundError"),
    "tests/test_cart.py::TestTotal::test_empty[a - b.c]": ("failed", "ZeroDivisionError"),
    "tests/test_cart.py::test_same": ("failed", "AssertionError"),
    "tests/test_cart.py::test_stored": ("errored", "OSError"),
    "tests/test_other.py::test_same": ("failed", "KeyError"),
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "tests").mkdir()
    for name, content in FILES.items():
        (folder / name).write_text(content)
    return folder


def run(project, *options):
    command = [sys.executable, "-m", "pytest", "--continue-on-collection-errors", *options]
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=project, env=env, capture_output=True, text=True).stdout


def as_job_log(output):
    lines = ["##[group]Run pytest", *output.splitlines(), "##[error]Process completed."]
    return "".join(f"2024-01-01T12:00:00.0000000Z {line}\n" for line in lines)


@pytest.mark.parametrize(
    ("options", "carry"),
    [
        (["--color=yes"], as_job_log),
        (["-q", "--tb=short"], str),
        (["-v", "-rN", "--tb=native"], as_job_log),
    ],
)
def test_failures_carry_their_test(project, options, carry):
    evidence = read(carry(run(project, *options)))
    types = {error.test_name: error.stack.exceptions[0].type for error in evidence.errors}
    assert {r.test_name: (r.outcome, types[r.test_name]) for r in records(evidence)} == EXPECTED
    assert len(evidence.errors) == len(records(evidence)) == len(EXPECTED)
    [division] = (error for error in evidence.errors if "test_empty" in error.test_name)
    assert division.stack.exceptions[0].frames[0].path.endswith("cart.py")


def test_the_summary_alone():
    evidence = read("FAILED tests/test_a.py::test_b - KeyError: 'sku'\nFAILED tests/test_a.py::c\n")
    assert [record.message for record in records(evidence)] == ["KeyError: 'sku'", None]


def test_a_very_long_line_does_not_hide_the_failures():
    evidence = read("FAILED a.py::b\nERROR " + "a.b::" * 50_000 + "[\nFAILED a.py::c\n")
    assert {"a.py::b", "a.py::c"} <= {record.test_name for record in records(evidence)}


def test_a_report_of_the_same_run_is_not_doubled(project, ingest, sql):
    (project / "job.log").write_text(as_job_log(run(project, "--junitxml=junit.xml")))
    assert not ingest(project / "job.log", project / "junit.xml").problems
    rows = sql("SELECT test_name, outcome, attempts FROM test_results WHERE outcome <> 'passed'")
    assert sorted(rows) == [(name, outcome, 1) for name, (outcome, _) in EXPECTED.items()]
    assert sql("SELECT count(DISTINCT signature) FROM errors") == [(len(EXPECTED),)]
