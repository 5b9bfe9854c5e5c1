"""One project, and so one build folder, for all of these."""

import pytest

from faultlens.cases.reproduction import Target
from faultlens.core.home import Home
from faultlens.core.stacks.parse import read_failure
from faultlens.core.stacks.signature import TIMEOUT, Signature
from faultlens.execution.runners.ctest.command import CTestCommand
from faultlens.execution.runners.protocol import RunSpec
from faultlens.reproduce.targets import as_seen_here
from support.executors import executor_on
from support.projects import configure
from support.repos import Repo
from support.tools import need
from support.versions import changed

LISTS = """\
cmake_minimum_required(VERSION 3.20)
project(shop C CXX)
enable_testing()
add_library(shop src/shop.c)
add_executable(test_poke tests/test_poke.c)
add_executable(unit tests/unit.cc)
target_link_libraries(test_poke shop)
target_link_libraries(unit shop gtest gtest_main pthread)
add_test(NAME poke COMMAND test_poke)
add_test(NAME unit COMMAND unit)
add_test(NAME "data (near)" COMMAND sh -c "test -f ../src/shop.c && mkdir once")
add_test(NAME off COMMAND false)
set_tests_properties(off PROPERTIES DISABLED ON)
"""
SHOP = """\
int fee(int total) {
    if (total > 50)
        return 0;
    return 5;
}
void poke(int *place) {
    *place = 1;
}
"""
UNIT = """\
#include <gtest/gtest.h>
extern "C" { int fee(int); void poke(int *); }
TEST(Fee, Edge) { EXPECT_EQ(fee(50), 0); }
TEST(Fee, Crashes) { poke(nullptr); }
TEST(Fee, Above) { EXPECT_EQ(fee(51), 0); }
"""
EDGE = "unit::Fee.Edge"


@pytest.fixture(scope="module")
def executor(tmp_path_factory):
    need("cmake"), need("g++"), need("addr2line")
    folder = tmp_path_factory.mktemp("ctest")
    repo, home = Repo(folder / "a project"), Home(folder / "home")
    poke = "void poke(int *);\nint main(void) { poke(0); }\n"
    files = {"src/shop.c": SHOP, "tests/unit.cc": UNIT, "tests/test_poke.c": poke}
    repo.commit("Start", {"CMakeLists.txt": LISTS, **files})
    configure(home, "[tests]\nhang_timeout_s = 1\n")
    with executor_on(home, repo, command=None) as executor:
        yield executor


def places(result):
    return [(frame.path, frame.line) for frame in result.stack.exceptions[0].frames]


@pytest.mark.slow
def test_each_test_has_its_outcome_its_place_and_its_lines(executor):
    suite = executor.run(executor.head, None, trace=True)

    assert {test: result.outcome for test, result in suite.results.items()} == {
        "poke": "failed",
        EDGE: "failed",
        "unit::Fee.Crashes": "failed",
        "unit::Fee.Above": "passed",
        "data (near)": "passed",
        "off": "skipped",
    }
    poke, edge = suite.results["poke"], suite.results[EDGE]
    assert "SIGSEGV" in poke.summary and poke.path == "tests/test_poke.c"
    assert places(poke) == [("src/shop.c", 7), ("tests/test_poke.c", 2)]
    assert places(suite.results["unit::Fee.Crashes"]) == [("src/shop.c", 7), ("tests/unit.cc", 4)]
    assert places(edge) == [(edge.path, edge.line)] == [("tests/unit.cc", 3)]
    assert edge.lines["src/shop.c"] == [1, 2, 4]
    assert suite.results["unit::Fee.Above"].lines["src/shop.c"] == [1, 2, 3]


@pytest.mark.slow
def test_each_version_is_built_and_no_run_sees_what_another_wrote(executor):
    fixed = changed(executor, {"src/shop.c": SHOP.replace("> 50", ">= 50")})
    tests = {EDGE: "test", "data (near)": "test"}

    runs = [executor.runner.run(v, RunSpec(tests)) for v in (fixed, executor.head, fixed)]

    assert [run.having("failed") for run in runs] == [[], [EDGE], []]
    assert all(run.results.keys() == tests.keys() for run in runs)


@pytest.mark.slow
def test_a_compiler_error_and_a_hang_are_failures(executor):
    broken = changed(executor, {"src/shop.c": SHOP.replace("return 5", "return five")})
    spinning = changed(executor, {"src/shop.c": SHOP.replace("return 5", "for (;;)")})

    [error] = executor.run(broken, None).results.values()
    [hang] = executor.runner.run(spinning, RunSpec({EDGE: "test"}, hung=[EDGE])).results.values()

    assert (error.scope, places(error)) == ("file", [("src/shop.c", 4)])
    assert hang.signature.type == TIMEOUT


@pytest.mark.slow
@pytest.mark.parametrize(
    ("message", "is_the_same"),
    [("", True), ("Failed", True), ("SEGFAULT", True), ("Timeout", False)],
)
def test_a_rerun_is_matched_to_the_little_that_ctest_reports(executor, message, is_the_same):
    reported = Signature.of(read_failure("", None, message))
    target = Target(test="poke", scope="test", reported_as="poke::poke", signature=reported)
    suite = executor.run(executor.head, {"poke": "test"})

    seen = as_seen_here(target, suite, executor, executor.runner._redactor)

    assert (seen.signature == suite.results["poke"].signature) == is_the_same


@pytest.mark.parametrize(
    ("command", "typed"),
    [
        (
            "mkdir out && cd out && cmake .. -D A=1 >/dev/null && make -j 4 && ctest -j2 -R x -L y",
            "cmake -S . -B out -DA=1 && cmake --build out && "
            "ctest --test-dir out --output-on-failure -L y -R '^a\\.b$'",
        ),
        (
            "A=1 ctest --test-dir=out",
            "cmake --build out && A=1 ctest --test-dir out --output-on-failure -R '^a\\.b$'",
        ),
        ("cmake . && make && ctest", None),
        ("./generate && ctest --test-dir out", None),
        ("ctest --test-dir out | tee log", None),
        ("ctest --preset ci", None),
        ("cmake -B out && cmake --build out && ctest --test-dir out/unit", None),
    ],
)
def test_only_a_plain_command_is_taken_apart(command, typed):
    parsed = CTestCommand.parse(command)

    assert (parsed and parsed.typed(["a.b"])) == typed
