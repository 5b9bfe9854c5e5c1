"""Recordings of real runs of Maven."""

import pytest

pytestmark = pytest.mark.slow("java", "mvn", "bin/jvm-caches-filled")

TILL = "app/src/main/java/shop/Till.java"
TOTALS, DISCOUNT = "shop.TillTest::totals[1]", "shop.PriceTest::discounts(int, int)[2]"
AWKWARD = """package shop;
import java.util.*;
import org.junit.jupiter.api.Test;
class AwkwardTest {
    static class Lazy extends AbstractList<String> {
        int asked;
        public String get(int index) { return "" + asked++; }
        public int size() { return ++asked; }
        public String toString() { return "" + asked++; }
    }
    static class Box extends Lazy {
        Box self = this;
        Box(boolean fails) {
            super();
            if (fails) throw new IllegalStateException("no box");
        }
    }
    static double take(Object box, Object view, Object map, Object c, long[] many) { return 0.5; }
    static Object[] ALL = {'c', "hunter2".getBytes(), "hunter2".toCharArray(), new byte[1]};
    static void step(int n) { if (n == 9000) new Box(true);
    }
    @Test void looks() {
        Box box = new Box(false);
        Object map = Collections.unmodifiableMap(Collections.singletonMap("a", true));
        Runnable task = () -> take(box, Collections.unmodifiableList(box), map, ALL, new long[99]);
        task.run();
        if (box.asked > 0) throw new AssertionError();
    }
    @Test void walks() {
        try {
            for (int n = 0; n < 9999; n++) {
                step(n);
            }
        } catch (IllegalStateException cause) {
            throw new RuntimeException("wrapped", cause);
        }
    }
}
"""


@pytest.fixture(scope="module")
def results(shared_shop):
    executor = shared_shop.executor("mvn test")
    broken = shared_shop.edited(executor, ("core/src/main/java/shop/Price.java", "/ 100", "/ 10"))
    awkward = {"core/src/test/java/shop/AwkwardTest.java": AWKWARD.encode()}
    suite = executor.record(executor.clone.with_contents(broken, awkward), None, [])
    assert suite.can_record and suite.error is None
    return suite.results


def test_calls_have_their_arguments_lines_and_ends(results):
    recording = results[TOTALS].recording
    calls = {call.symbol: call for call in recording.tree().walk()}
    total = calls["Till.total"]

    assert recording.is_whole
    assert (total.path, total.line, total.result) == (TILL, 4, "0")
    assert total.arguments == {"count": "2", "percent": "50"}
    assert [step.line for step in total.steps] == [5, 6, 7, 6, 7, 6, 10, 11, 12]
    assert [step.seen["sum"] for step in total.steps if "sum" in step.seen] == ["0", "-400", "-800"]
    assert (calls["Price.net"].result, calls["Price.net"].caller.line) == ("-400", 7)
    assert (
        calls["Till.due"].raised and calls["Till.due"].result == "IllegalStateException: a refund"
    )


def test_a_failure_has_its_own_frames_with_the_parameters_of_its_test(results):
    (junit4,), (junit5,) = results[TOTALS].values, results[DISCOUNT].values

    assert (junit4.symbol, junit4.line) == ("TillTest.totals", 20)
    assert junit4.variables == {"this": "TillTest(percent=50)", "this.percent": "50"}
    assert junit5.variables == {"this": "PriceTest()", "percent": "10", "expected": "180"}


def test_none_of_the_projects_code_runs_for_a_value(results):
    looks = results["shop.AwkwardTest::looks"]
    *_, taking, take = looks.recording.tree().walk()

    assert (looks.outcome, looks.values, take.result) == ("passed", [], "0.5")
    assert taking.symbol == "AwkwardTest.looks.<anonymous>"
    assert take.arguments.pop("many").endswith("0, … 59 more]")
    assert take.arguments.pop("c") == """['c', byte[] "hunter2", char[] "hunter2", [0]]"""
    box = "AwkwardTest.Box(self=(circular), asked=0, …)"
    assert take.arguments == {"box": box, "view": box, "map": '{"a": true}'}


def test_a_hot_method_is_left_out_and_still_has_values_as_the_cause_does(results):
    walks = results["shop.AwkwardTest::walks"]

    assert walks.recording.is_whole and len(walks.recording.events) < 5000
    assert [symbol for _, symbol in walks.recording.skipped] == ["AwkwardTest.step"]
    assert [(frame.symbol, frame.line) for frame in walks.values] == [
        ("AwkwardTest.Box.Box", 15), ("AwkwardTest.step", 20), ("AwkwardTest.walks", 35)
    ]  # fmt: skip
    assert (walks.values[0].variables["fails"], walks.values[1].variables["n"]) == ("true", "9000")
