"""Replaying the tests' calls, and inputs near them, with and without a patch."""

import json

import pytest

from faultlens.cases.bisection import Bisection
from faultlens.cases.repair import Culprit
from faultlens.execution.sandboxes.bubblewrap import Bubblewrap
from faultlens.ingest.intake import Delivery, ingest
from faultlens.repair.verify.behaviour.support import support_of
from faultlens.repair.verify.behaviour.trials import SampledCall, Trial, spell_call, spell_effect
from faultlens.repair.verify.context import GateContext
from faultlens.repair.verify.errors import AdvisedError, InapplicableError, RejectedError
from faultlens.repair.verify.gates.behaviour import behaviour

pytestmark = pytest.mark.slow

GOOD = """
    import os, random, time

    def fee(cents):
        if cents >= 5000:
            return 0
        return cents // 10

    class Cart:
        def __init__(self):
            self.cents, self.touched = 0, time.time()

        def add(self, item, *, times=1):
            self.touched = time.time()
            self.cents += item.cents * times

    def ticket(size):
        return [random.random() for _ in range(size)]

    def sweep(name):
        os.remove(name)
        return name

    def rest(total, part):
        return minus(total, part)

    def minus(a, b):
        return a - b

    def greet(password):
        yield password.upper()

    def fetch(client, prefix, key):
        return client.get(prefix + key) + len(key)

    JOURNAL = []

    def post(amount):
        JOURNAL.append(amount)

    def withdraw(balance, amount):
        post(-amount)
        return balance - amount

    def read_password():
        return " 9qLx7Tz2vKm4Rw8p"[::-1].strip()
"""
NOW = (
    GOOD.replace("if cents >= 5000:", "is_free = cents > 5000\n        if is_free:")
    .replace("item.cents * times", "item.cents + times - 1")
    .replace("range(size)", "range(size - 1)")
    .replace("return name", "return name[1:]")
    .replace("minus(total, part)", "minus(total, part) + 1")
    .replace("upper", "lower")
    .replace("post(-amount)", "post(+amount)")
    .replace("balance - amount", "balance + amount")
    .replace(".strip()", ".lstrip()")
    .replace("get(prefix + key)", "get(prefix - key)")
)
TESTS = """
    import pathlib, types
    from shop import *

    def test_small(): assert fee(100) == 10
    def test_free(): assert fee(5000) == 0
    def test_rest(): assert rest(5, 3) == 2
    def test_ticket(): assert len(ticket(2)) == 2
    def test_greet(): assert list(greet("correct-Horse9")) == ["CORRECT-HORSE9"]

    class Client:
        def get(self, name): return 1

    def test_fetch(): assert fetch(Client(), "shop/", "cart") == 5

    def test_withdraw(): assert withdraw(100, 30) == 70
    def test_login(): assert len(read_password()) == 16

    def test_cart():
        cart = Cart()
        cart.add(types.SimpleNamespace(cents=5), times=2)
        assert cart.cents == 10

    def test_sweep():
        for name in ("ab", "a"):
            pathlib.Path(name).touch()
        assert sweep("ab") == "ab" and pathlib.Path("a").exists()
"""


@pytest.fixture(scope="module")
def court(open_court):
    earlier = {"shop.py": GOOD, "test_shop.py": TESTS}
    return open_court({"shop.py": NOW}, earlier=earlier)


@pytest.fixture
def patched(court):
    def context(test, old, new, *, source="model", has_history=True):
        case = next(case for case in court.cases if any(test in name for name in case.tests))
        case = case.model_copy(update={"failures": [f for f in case.failures if test in f.test]})
        good, bad = (court.repo.git("rev-parse", name).strip() for name in ("HEAD^", "HEAD"))
        words = dict.fromkeys(("subject", "body", "author", "date"), "")
        culprit = Culprit(commit=bad, confirmed=True, parent=good, runs=1, **words)
        bisection = Bisection(culprit=culprit, reason="", good=good, bad=bad)
        case = case.model_copy(update={"bisection": bisection if has_history else None})
        return GateContext(court.ctx, case, court.diff([("shop.py", old, new)]).encode(), source)

    return context


def test_what_neither_commit_did_stops_a_models_patch_and_advises_a_person(patched):
    with pytest.raises(RejectedError, match="neither commit") as raised:
        behaviour(patched("test_free", "> 5000", "> 4000"))
    assert "`fee(cents=4" in str(raised.value)
    assert "returns `0` with the patch, but returns `4" in str(raised.value)
    with pytest.raises(AdvisedError):
        behaviour(patched("test_free", "> 5000", "> 4000", source="user"))


def test_an_objects_state_is_compared_but_for_what_the_clock_sets(patched):
    right = patched("test_cart", "item.cents + times - 1", "item.cents * times")
    assert "it behaves as" in behaviour(right)
    assert right.differences
    assert all("leaves `self.cents = " in line for line in right.differences)
    with pytest.raises(RejectedError, match=r"times=1\)` leaves `self.cents = 10` with the patch"):
        behaviour(patched("test_cart", "item.cents + times - 1", "item.cents * 2"))


def test_a_fix_of_only_the_tested_input_is_advised_against(patched):
    with pytest.raises(AdvisedError, match="does not bring back the old behaviour"):
        behaviour(patched("test_rest", "minus(total, part) + 1", "total % part"))


def test_a_helper_that_changes_with_its_caller_raises_no_doubt(patched):
    old = "return minus(total, part) + 1\n\ndef minus(a, b):\n    return a - b"
    new = "return minus(part, total)\n\ndef minus(a, b):\n    return b - a"
    assert "it behaves as" in behaviour(patched("test_rest", old, new))


def test_random_results_are_not_compared(patched):
    context = patched("test_ticket", "size - 1", "size")
    assert "more vary from run to run" in behaviour(context)
    assert not context.differences


def test_a_made_up_call_removes_no_file(patched):
    """Or else the test would fail with the patch, and nothing would be compared."""
    assert "it changes 0" in behaviour(patched("test_sweep", "name[1:]", "name"))


def test_no_variation_of_a_secret_is_shown(patched):
    context = patched("test_greet", "lower", "upper")
    shown = " ".join([behaviour(context), *context.differences])
    assert "may hold a secret" in shown
    assert "orse" not in shown.lower()


def test_the_start_of_a_word_that_was_cut_is_not_shown():
    value = f"['Bearer {'k3Y' * 60}…']"
    held = {"names": {"#0": "lines"}, "arguments": {"#0": value}, "given": {}}
    call = SampledCall(test="test_send", function="a.py::send", is_inner=False, **held)
    trial = Trial(key="1", effects={"return": value})
    assert spell_call(call, trial) == "`send(lines=['Bearer …'])`"
    assert spell_effect(call, trial, "return") == "returns `['Bearer …']`"


def test_with_no_history_a_crash_on_a_logged_value_is_advised_against(court, patched, tmp_path):
    record = {"level": "info", "msg": "paid", "time": "2026-01-01T00:00:00Z", "cents": 4321}
    (tmp_path / "app.log").write_text(json.dumps(record) + "\n")
    ingest(court.ctx.store, Delivery([tmp_path / "app.log"], None))
    crashing = "cents >= 5000 + 0 // (cents - 4321)"
    with pytest.raises(AdvisedError, match=r"fee\(cents=4321\)` raises `ZeroDivisionError`"):
        behaviour(patched("test_free", "cents > 5000", crashing, has_history=False))


def test_without_a_sandbox_no_input_is_made_up(patched, monkeypatch):
    monkeypatch.setattr(Bubblewrap, "isolates", False)
    with pytest.raises(InapplicableError, match="only in a sandbox"):
        behaviour(patched("test_free", "> 5000", ">= 5000"))


def test_only_the_edit_that_behaves_as_the_good_commit_has_support(patched):
    edits = [patched("test_free", "> 5000", new) for new in ("== 5000", ">= 5000")]
    [(index, support)] = [found for found in support_of(edits).items() if found[1].holds]
    assert index == 1
    assert "They rule out 1 other edit" in support.wording
    alone = support_of(edits[:1])[0]
    assert not alone.holds
    assert "with the patch" in alone.wording


def test_an_edit_that_gives_a_test_double_something_else_has_no_support(patched):
    wrong, right = (patched("test_fetch", "prefix - key", new) for new in ("key", "prefix + key"))
    found = support_of([wrong])[0]
    assert not found.holds and "get(name='shop/cart')" in found.wording
    assert support_of([right])[0].holds


def test_an_edit_that_leaves_something_else_through_a_helper_has_no_support(patched):
    found = support_of([patched("test_withdraw", "balance + amount", "balance - amount")])[0]
    assert not found.holds and "JOURNAL = [-30]" in found.wording


def test_a_result_is_not_shown_where_the_functions_name_says_that_it_is_secret(patched):
    context = patched("test_login", "lstrip", "strip")
    shown = " ".join([behaviour(context), *context.differences])
    assert "may hold a secret" in shown and "p8wR4m" not in shown


def test_edits_that_no_input_tells_apart_have_no_support(patched):
    edits = [patched("test_free", "> 5000", new) for new in (">= 5000", "> 4999")]
    assert {found.wording for found in support_of(edits).values()} == {
        "no input tells it from 1 other edit"
    }


def test_an_edit_that_makes_up_for_the_fault_elsewhere_has_no_support(patched):
    assert not support_of([patched("test_free", "cents // 10", "cents % 5000 // 10")])
