"""Real runs of TestNG, whose classes moved between its versions 6 and 7."""

import pytest

from faultlens.core.stacks.signature import TIMEOUT

pytestmark = pytest.mark.slow("java", "mvn", "bin/jvm-caches-filled")

CRATES = "src/main/java/shop/Crates.java"


@pytest.fixture(params=["6.8.21", "7.10.2"])
def executor(request, testng_shop):
    return testng_shop.executor(f"mvn test -Dtestng.version={request.param}", test_timeout_s=2)


def test_each_test_has_its_lines_and_a_hang_hides_no_other(testng_shop, executor):
    edits = (CRATES, "+ 11", "+ 10"), (CRATES, "return 0;", "while (true) {}")

    results = executor.run(testng_shop.edited(executor, *edits), None, trace=True).results

    empty, whole, begun = (results[test] for test in sorted(results))
    assert (empty.signature.type, whole.outcome, begun.outcome) == (TIMEOUT, "passed", "failed")
    assert whole.lines[CRATES] == begun.lines[CRATES] == [5, 8]
    assert not whole.visits and [v.line for v in begun.visits if v.path == CRATES] == [5, 8]


def test_each_row_is_recorded_apart(executor):
    results = executor.record(executor.head, None, []).results

    calls = [call for test in sorted(results) for call in results[test].recording.tree().walk()]
    assert [(call.arguments, call.result) for call in calls if call.path == CRATES] == [
        ({"bottles": "0"}, "0"),
        ({"bottles": "12"}, "1"),
        ({"bottles": "13"}, "2"),
    ]


@pytest.mark.parametrize("edits", [[], [(CRATES, "package", " package")]], ids=["head", "patch"])
def test_one_test_is_rerun_by_a_surefire_that_cannot_select_it(testng_shop, edits):
    executor = testng_shop.executor("mvn test -Dtestng.version=6.8.21 -Dsurefire.version=2.17")

    suite = executor.run(testng_shop.edited(executor, *edits), {"shop.CratesTest::empty": "test"})

    assert list(suite.results) == list(suite.having("passed")) == ["shop.CratesTest::empty"]
