"""Real Gradle, offline in the sandbox. `fetch.sh` fills its cache."""

import pytest

pytestmark = pytest.mark.slow("java", "gradle", "bin/jvm-caches-filled")
PRICE = "core/src/main/java/shop/Price.java"
FAILING = [
    "shop.PriceTest::[2] 10, 180",
    "shop.PriceTest$Free::costsNothing()",
    "shop.TillTest::totals[1]",
]


def test_tests_are_traced_selected_and_compiled_afresh(shop):
    shop.repo.commit("Build with Gradle", {"pom.xml": None})
    executor = shop.executor()
    assert executor.runner.command == "gradle test"
    suite = executor.run(shop.edited(executor, (PRICE, "/ 100", "/ 10")), None, trace=True)
    assert (suite.error, set(suite.having("failed"))) == (None, set(FAILING))
    assert [suite.results[test].lines[PRICE] for test in FAILING] == [[5, 8]] * 3
    assert suite.results["shop.PriceTest::labels in cents, café or not"].lines[PRICE] == [12]
    assert "--tests shop.PriceTest.discounts " in executor.runner.command_for(FAILING[:1])

    mended = executor.record(executor.head, dict.fromkeys(FAILING, "test"), [PRICE])
    assert set(mended.having("passed")) == set(FAILING)
    *_, net = mended.results[FAILING[0]].recording.tree().walk()
    assert (net.symbol, net.arguments["percent"], net.result) == ("Price.net", "10", "180")
