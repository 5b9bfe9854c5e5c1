import subprocess
import sys

import pytest

from faultlens.core.errors import CannotRunError
from faultlens.execution.runners.script_checks import ScriptChecks
from faultlens.repair.verify.changes import ChangedFile
from faultlens.repair.verify.oracle import Oracle
from support.executors import executor_on, outcomes, run_suite
from support.projects import PYTEST, configure, investigate
from support.tools import need
from support.versions import changed

pytestmark = pytest.mark.slow

REPORT = """
    mkdir -p out
    echo '<testsuite><testcase classname="a" name="good"/>
      <testcase classname="a" name="bad"><failure message="no"/></testcase></testsuite>' > out/r.xml
    exit 1
"""
CHECK = "sh check.sh"


def test_the_reports_that_a_run_writes_are_its_tests(home, repo):
    committed = '<testsuite><testcase name="sample"/></testsuite>'
    repo.commit("Start", {"check.sh": REPORT, ".gitignore": "out", "sample.xml": committed})

    with executor_on(home, repo, CHECK) as executor:
        assert outcomes(executor.run(executor.head, None)) == {"good": "passed", "bad": "failed"}
        assert outcomes(executor.run(executor.head, {"a::bad": "test"})) == {"bad": "failed"}
        # An earlier run's report does not answer for a version that writes none.
        silent = executor.run(changed(executor, {"check.sh": "exit 1"}), None)
        cut = executor.run(changed(executor, {"check.sh": "echo '<testsuite><test' > r.xml"}), None)

    assert not silent.results and "no report shows a failure" in silent.error
    assert not cut.results and "broken report, r.xml" in cut.error


def test_without_a_report_the_command_is_the_test_and_its_error_the_signature(home, repo):
    script = "echo 'FAIL: {}'; echo '1 of 9 failed'; echo 'make: *** [test] Error 1'; exit 2"
    repo.commit("Start", {"check.sh": script.format("total is 3")})

    with executor_on(home, repo, CHECK) as executor:
        first, same, other = (
            executor.run(changed(executor, {"check.sh": script.format(error)}), None).results[CHECK]
            for error in ("total is 3", "total is 4", "label is wrong")
        )

    assert first.signature.matches(same.signature)
    assert not first.signature.matches(other.signature)
    assert "counts as one test" in executor.runner.notes[0]


def test_a_python_script_that_runs_no_test_tool_is_known_by_its_stack(home, repo):
    repo.commit("Start", {"check.py": "def check():\n    {}['price']\n\ncheck()\n"})

    [result] = run_suite(home, repo, f"{sys.executable} check.py").results.values()

    assert (result.signature.type, result.signature.function) == ("KeyError", "check")


@pytest.mark.parametrize("command", ["no-such-program --all", "./check.sh", "make test"])
def test_a_command_that_does_not_start_is_not_a_failing_test(home, repo, command):
    repo.commit("Start", {"check.sh": "exit 0", "Makefile": "test:\n\tno-such-program\n"})

    with pytest.raises(CannotRunError, match="could not be started"):
        run_suite(home, repo, command)


def test_a_missing_library_is_told_from_a_missing_module_of_the_project(home, repo):
    repo.commit("Start", {"check.py": "import no_such_library", "src/shop.py": ""})

    with executor_on(home, repo, f"{sys.executable} check.py") as executor:
        [library] = executor.run(executor.head, None).results.values()
        [own] = executor.run(changed(executor, {"check.py": "import shop"}), None).results.values()

        assert (
            executor.runner.missing_dependency(library.stack)
            == "the module no_such_library is not installed"
        )
        assert executor.runner.missing_dependency(own.stack) is None


def test_a_hang_ends_at_the_deadline(home, repo):
    repo.commit("Start", {"check.sh": "sleep 600"})
    configure(home, "[tests]\nsuite_timeout_s = 0.5\n")

    suite = run_suite(home, repo, CHECK)

    assert not suite.results and "suite_timeout_s" in suite.error


def test_a_regression_is_traced_by_exit_status_alone(home, repo):
    check = '. ./tax.sh\n[ "$RATE" = 20 ] || { echo "error: the rate is $RATE"; exit 1; }\n'
    repo.commit("Start", {"tests/check.sh": check, "tax.sh": "RATE=20\n"})
    culprit = repo.commit("Change the rate", {"tax.sh": "RATE=2\n"})
    repo.commit("Add notes", {"NOTES": "none\n"})

    [case] = investigate(home, repo.path, command="sh tests/check.sh").cases

    assert (case.verdict, case.culprit.commit) == ("patch_verified", culprit)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("exit 0", ["passed", "passed"]),
        ("echo 'FAIL edge: no'; exit 1", ["passed", "failed"]),
        ("echo 'FAIL small: got 8'; echo Done; exit 1", ["failed", "passed"]),
        # It ended early, or in a way that it never has.
        ("echo 'FAIL small: got 8'; exit 1", ["failed", "failed"]),
        ("echo 'FAIL set-up: no'; echo Done; exit 1", ["failed", "failed"]),
    ],
)
def test_a_scripts_check_has_passed_only_if_the_script_got_past_it(script, expected):
    checks = ScriptChecks(CHECK, None, 1, "FAIL small: got 7\nFAIL edge: no\nDone\n")
    run = subprocess.run(["sh", "-c", script], capture_output=True, text=True)

    seen = {r.test: r.outcome for r in checks.results(run.returncode, run.stdout, script)}

    assert [seen[f"{CHECK}[{name}]"] for name in ("small", "edge")] == expected


@pytest.mark.parametrize(
    ("source", "outcome"),
    [("exit $status", "passed"), ("set -e; exit $status", "failed"), ("a || exit; exit", "failed")],
)
def test_a_silent_end_counts_only_for_a_script_with_one_way_out(source, outcome):
    checks = ScriptChecks(CHECK, None, 1, "Testing\nFAIL small: got 7\nFAIL edge: no\n")

    _, edge = checks.results(1, "Testing\nFAIL small: got 7\n", source)

    assert edge.outcome == outcome


def test_a_crash_has_its_signal_and_backtrace(home, repo):
    need("cc"), need("addr2line")
    source = "void poke(int *place) {\n  *place = 1;\n}\nint main(void) { poke(0); }\n"
    repo.commit("Start", {"poke.c": source, "Makefile": "test:\n\tcc poke.c\n\t./a.out\n"})

    [result] = run_suite(home, repo, None).results.values()

    assert "SIGSEGV" in result.summary
    assert [(f.function, f.line) for f in result.stack.exceptions[0].frames] == [
        ("poke", 2),
        ("main", 4),
    ]


def test_a_checker_before_the_tests_is_placed_bisected_and_may_not_be_silenced(home, repo):
    linter = "! grep -Hn 'import os$' *.py | sed 's/:import.*/:1: F401 os is unused/' | grep ."
    repo.commit("Start", {"ruff": linter, "shop.py": "X = 1\n", "test_a.py": "def test_a(): pass"})
    culprit = repo.commit("Import", {"shop.py": "X = 1\nimport os\n"})
    repo.commit("Add notes", {"NOTES": "none\n"})
    command = f"sh ruff shop.py && {PYTEST}"

    [case] = investigate(home, repo.path, command=command).cases

    first = case.ranking.suspects[0]
    assert (case.culprit.commit, first.path, first.line) == (culprit, "shop.py", 2)
    assert case.verdict == "patch_verified"
    with executor_on(home, repo, command) as executor:
        results = executor.run(executor.head, None).results.values()
        oracle = Oracle(executor.clone.tree(executor.head.tree), results, command, ".")
        assert list(oracle.objections("shop.py", b"X = 1\nimport os  # noqa\n"))
        assert list(oracle.doubts(ChangedFile("ruff.toml", None, b"lint.ignore = ['F401']")))
        assert list(oracle.doubts(ChangedFile(".gitignore", None, b"shop.py")))
