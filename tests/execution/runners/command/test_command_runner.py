import sys

import pytest

from faultlens.core.errors import CannotRunError
from support.executors import executor_on, outcomes, run_suite
from support.projects import configure, investigate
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
