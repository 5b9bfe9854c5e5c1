import shlex
import sys

import pytest

from faultlens.execution.plans.models import Plan
from support.executors import executor_on, outcomes, run_suite
from support.projects import PYTEST, configure
from support.tools import need

BOX = """
    class Box:
        def __init__(self, size):
            self.size = size

        def __repr__(self):
            return "Box(%d)" % self.size

        def grow(self, by):
            for _ in range(by):
                self.size += 1
            return self
"""
TESTS = """
    import pytest
    from box import Box

    @pytest.fixture
    def broken():
        raise OSError("no disk")

    def test_grows():
        assert Box(1).grow(2).size == 3

    def test_grows_again():
        assert Box(1).grow(1).size == 2

    def test_wrong():
        assert Box(1) == 2

    def test_fixture(broken):
        pass

    @pytest.mark.skip
    def test_skipped():
        pass

    @pytest.mark.xfail
    def test_expected():
        assert False

    class TestGroup:
        @pytest.mark.parametrize("text", ["a::b.c"])
        def test_odd(self, text):
            Box(text).grow(1)
"""
OUTCOMES = {
    "test_box.py::test_grows": "passed",
    "test_box.py::test_grows_again": "passed",
    "test_box.py::test_wrong": "failed",
    "test_box.py::test_fixture": "errored",
    "test_box.py::test_skipped": "skipped",
    "test_box.py::test_expected": "skipped",
    "test_box.py::TestGroup::test_odd[a::b.c]": "failed",
}
OURS = shlex.quote(sys.executable)


@pytest.fixture(params=["ours", "python3.7", "python3.14", "xdist", "pytest-cov"])
def command(request):
    match request.param:
        case "ours":
            return PYTEST
        case "xdist":
            return f"{PYTEST} -p xdist -n 2 -x"
        case "pytest-cov":
            return f"{PYTEST} -p pytest_cov --cov=. --cov-fail-under=100"
    return f"{need(f'{request.param}/bin/python')} -m pytest"


@pytest.mark.slow
def test_outcomes_stacks_and_lines_per_test(home, repo, command):
    repo.commit("Start", {"box.py": BOX, "test_box.py": TESTS})
    with executor_on(home, repo, command) as executor:
        suite = executor.run(executor.head, None, trace=True)
        chosen = executor.run(executor.head, {"test_box.py::TestGroup::test_odd[a::b.c]": "test"})

    assert suite.error is None
    assert {test: result.outcome for test, result in suite.results.items()} == OUTCOMES
    for test in ("test_grows", "test_grows_again"):
        assert suite.results[f"test_box.py::{test}"].lines["box.py"] == [3, 9, 10, 11]
    # `__repr__` ran only to print the failure.
    assert suite.results["test_box.py::test_wrong"].lines["box.py"] == [3]
    [result] = chosen.results.values()
    [raised] = result.stack.exceptions
    assert raised.type == "TypeError"
    assert [(f.path, f.line, f.function) for f in raised.frames] == [
        ("box.py", 10, "grow"),
        ("test_box.py", 31, "test_odd"),
    ]
    assert result.lines == {}


GUIDE = """
    >>> from box import Box
    >>> Box(1).grow(1)
    Box(2)
    >>> Box(1).grow(2)
    Box(4)
"""


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("", "Expected: Box(4) Got: Box(3)"),
        ("--doctest-continue-on-failure", "Expected: Box(4) Got: Box(3)"),
        (
            "--doctest-report=ndiff",
            "Differences (ndiff with -expected +actual): - Box(4) + Box(3)",
        ),
    ],
)
def test_a_doctest_fails_at_its_example(home, repo, option, message):
    raises = ">>> from box import Box\n>>> Box('a').grow(1)\n"
    repo.commit("Start", {"box.py": BOX, "test_guide.txt": GUIDE, "test_raises.txt": raises})
    with executor_on(home, repo, f"{PYTEST} {option}") as executor:
        results = executor.run(executor.head, None).results

    [wrong] = results["test_guide.txt::test_guide.txt"].stack.exceptions
    assert (wrong.type, wrong.message) == ("DocTestFailure", message)
    assert [(f.path, f.line, f.code) for f in wrong.frames] == [
        ("test_guide.txt", 4, "Box(1).grow(2)")
    ]
    raised = results["test_raises.txt::test_raises.txt"].signature
    assert (raised.type, raised.path, raised.function) == ("TypeError", "box.py", "grow")


CHILDREN = """
    import multiprocessing, os, subprocess, sys
    from box import Box

    def test_started():
        code = "import box, os; box.Box(1).grow(1); os._exit(0)"
        subprocess.run([sys.executable, "-c", code], check=True)

    def test_with_its_own_variables():
        code = "import box; repr(box.Box(1))"
        subprocess.run([sys.executable, "-c", code], env={"PYTHONPATH": "."}, check=True)

    def test_forked():
        child = multiprocessing.get_context("fork").Process(target=Box, args=[1])
        child.start()
        child.join()

    def test_alone():
        pass
"""


def test_lines_in_a_subprocess_count_for_its_test(home, repo):
    repo.commit("Start", {"box.py": BOX, "test_box.py": CHILDREN})

    suite = run_suite(home, repo, trace=True)

    assert set(outcomes(suite).values()) == {"passed"}
    assert {result.name: result.lines.get("box.py") for result in suite.results.values()} == {
        "test_started": [3, 9, 10, 11],
        "test_with_its_own_variables": [3, 6],
        "test_forked": [3],
        "test_alone": None,
    }


UNITTEST = """
    import unittest
    from box import Box

    class Boxes(unittest.TestCase):
        def test_grows(self):
            self.assertEqual(Box(1).grow(2).size, 3)

        def test_wrong(self):
            self.assertEqual(Box(1), 2)

        def test_parts(self):
            for n in (0, 1):
                with self.subTest(n=n):
                    self.assertTrue(n)

        @unittest.skip("later")
        def test_skipped(self):
            pass

    class Unready(unittest.TestCase):
        @classmethod
        def setUpClass(cls):
            raise OSError("no disk")

        def test_never(self):
            pass
"""


@pytest.mark.slow
def test_a_unittest_suite_needs_no_pytest(home, repo):
    repo.commit(
        "Start",
        {"box.py": BOX, "test_box.py": UNITTEST, "test_lost.py": "from box import Crate\n"},
    )
    with executor_on(home, repo, f"{OURS} -m unittest --failfast") as executor:
        suite = executor.run(executor.head, None, trace=True)
        chosen = executor.run(executor.head, {"test_box.Boxes.test_wrong": "test"})
    assert {test: (r.outcome, r.scope) for test, r in suite.results.items()} == {
        "test_box.Boxes.test_grows": ("passed", "test"),
        "test_box.Boxes.test_parts": ("failed", "test"),
        "test_box.Boxes.test_skipped": ("skipped", "test"),
        "test_box.Boxes.test_wrong": ("failed", "test"),
        "test_box.Unready": ("errored", "file"),
        "test_lost": ("errored", "file"),
    }
    assert suite.results["test_box.Boxes.test_wrong"].lines["box.py"] == [3]
    assert suite.results["test_lost"].signature.path == "test_lost.py"
    assert list(chosen.results) == ["test_box.Boxes.test_wrong"]


def test_subtests_under_pytest_fail_their_test(home, repo):
    repo.commit("Start", {"box.py": BOX, "test_box.py": UNITTEST})
    assert outcomes(run_suite(home, repo))["test_parts"] == "failed"


@pytest.mark.slow
def test_a_hang_and_a_crash_hide_no_other_test(home, repo):
    configure(home, "[tests]\ntest_timeout_s = 2.0\n")
    tests = """
        import ctypes, os

        def test_hangs():
            while True:
                try:
                    pass
                except Exception:
                    pass

        def test_crashes():
            ctypes.string_at(0)

        def test_leaves():
            os._exit(0)

        def test_last():
            pass
    """
    repo.commit("Start", {"test_rough.py": tests})
    suite = run_suite(home, repo)
    errors = {t: r.signature and r.signature.type for t, r in suite.results.items()}
    assert list(errors.values()) == ["TestTimeout", "ProcessDied", "ProcessDied", None]
    assert suite.results["test_rough.py::test_crashes"].signature.function == "test_crashes"
    assert suite.passes(["test_rough.py::test_last"])


STUCK = """
    import signal, time

    def test_stuck():
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        time.sleep(600)

    def test_last():
        pass
"""


@pytest.mark.slow
def test_a_hang_that_the_collector_cannot_interrupt_hides_no_other_test(home, repo):
    configure(home, "[tests]\ntest_timeout_s = 1.0\n")
    repo.commit("Start", {"test_rough.py": STUCK})
    suite = run_suite(home, repo)
    assert suite.results["test_rough.py::test_stuck"].signature.type == "TestTimeout"
    assert suite.passes(["test_rough.py::test_last"]) and suite.error is None


@pytest.mark.slow
def test_the_limit_of_the_whole_run_is_no_failure_of_the_test_that_it_ends(home, repo):
    configure(home, "[tests]\nsuite_timeout_s = 3.0\n")
    repo.commit("Start", {"test_rough.py": STUCK})
    suite = run_suite(home, repo)
    assert not suite.results and "suite_timeout_s" in suite.error


@pytest.mark.parametrize("broken", ["test_a.py", "conftest.py"])
def test_a_file_that_does_not_load_is_an_error_of_that_file(home, repo, broken):
    files = {"test_a.py": "def test_a(): pass\n", "test_b.py": "def test_b(): pass\n"}
    repo.commit("Start", {**files, "lib.py": "x = 1\ndef f(:\n", broken: "import lib\n"})
    result = run_suite(home, repo).results[broken]
    assert (result.outcome, result.scope) == ("errored", "file")
    [innermost, *_] = result.stack.exceptions[0].frames
    assert (result.signature.type, innermost.path, innermost.line) == ("SyntaxError", "lib.py", 2)


@pytest.mark.slow
def test_a_run_that_a_test_starts_is_left_alone(home, repo):
    tests = """
        import subprocess, sys

        def test_outer(tmp_path):
            (tmp_path / "test_inner.py").write_text("def test_inner(): assert False")
            env = {**__import__("os").environ, "PYTHONPATH": ""}
            done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, env=env)
            assert done.returncode == 1
    """
    repo.commit("Start", {"test_outer.py": tests})
    assert outcomes(run_suite(home, repo)) == {"test_outer": "passed"}


def test_a_secret_in_a_test_id_is_redacted_and_can_still_be_selected(home, repo):
    token = "ghp_" + "a1B2" * 9
    tests = f"""
        import pytest

        @pytest.mark.parametrize("token", ["{token}"])
        def test_login(token):
            assert not token
    """
    repo.commit("Start", {"test_login.py": tests})
    with executor_on(home, repo) as executor:
        [name] = executor.run(executor.head, None).results
        assert token not in name
        assert executor.run(executor.head, {name: "test"}).results[name].failed


@pytest.mark.slow
def test_a_command_may_set_its_own_pythonpath(home, repo):
    repo.commit(
        "Start", {"lib/box.py": BOX, "tests/test_box.py": "import box\ndef test_a(): pass\n"}
    )
    assert outcomes(run_suite(home, repo, f"PYTHONPATH=lib {PYTEST}")) == {"test_a": "passed"}


@pytest.mark.slow
def test_a_plan_may_set_the_pythonpath(home, repo):
    repo.commit("Start", {"lib/box.py": BOX, "test_box.py": "import box\ndef test_a(): pass\n"})
    plan = Plan(faultlens_plan=1, variables={"PYTHONPATH": "lib"})
    with executor_on(home, repo, PYTEST, plan=plan) as executor:
        assert outcomes(executor.run(executor.head, None)) == {"test_a": "passed"}


@pytest.mark.slow
def test_only_the_first_failures_from_one_line_get_a_long_traceback(home, repo):
    many = """
        import pytest
        from box import Box

        @pytest.mark.parametrize("size", "abcde")
        def test_same(size):
            Box(size).grow(1)

        def test_other():
            Box(1).grow(None)
    """
    repo.commit("Start", {"box.py": BOX, "test_box.py": many})
    results = list(run_suite(home, repo).results.values())
    is_plain = [result.details.startswith("Traceback") for result in results]
    assert is_plain == [False, False, False, True, True, False]
    assert len({(result.signature, result.summary) for result in results[:5]}) == 1


@pytest.mark.slow
def test_tests_get_the_usual_garbage_collector(home, repo):
    test = "import gc\ndef test(): assert gc.isenabled() and gc.get_threshold()[0] <= 2000\n"
    repo.commit("Start", {"test_gc.py": test})
    assert outcomes(run_suite(home, repo)) == {"test": "passed"}
