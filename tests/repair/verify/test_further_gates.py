"""The gates that look past the tests: the project's tools, properties, speed and risk."""

import json

import pytest

from faultlens.core.settings.gates import Gates, Policy
from faultlens.ingest.intake import Delivery, ingest
from faultlens.repair.verify.invariants import CallSample, mine

FEES = """
    def fee(cents, percent):
        return cents * percent // 100 if cents < 1000 else cents


    def tip(cents):
        return cents // 10 if cents < 1000 else -1
"""
TESTS = """
    import pytest

    from fees import fee, tip


    @pytest.mark.parametrize(("cents", "percent"), [(100, 10), (200, 5), (500, 2)])
    def test_small(cents, percent):
        assert fee(cents, percent) == 10


    def test_large():
        assert fee(2000, 1) == 20


    def test_tip():
        assert tip(2000) > 0
"""
FILES = {
    "fees.py": FEES,
    "test_fees.py": TESTS,
    "ruff.toml": "lint.select = ['F']\n",
    "old.py": "import os\n",
    "cost.py": "print(open('fees.py').read().count('max(') * 100 + 10)\n",
}
BODY = "cents * percent // 100 if cents < 1000 else cents"
MEND = ("fees.py", BODY, "cents * percent // 100")
AT_LEAST_TEN = ("fees.py", BODY, "max(cents * percent // 100, 10)")


@pytest.fixture(scope="module")
def court(open_court):
    return open_court(FILES)


@pytest.fixture
def judge(court, monkeypatch):
    """Returns the verification, and its gates by name."""

    def run(edits, files=None, test="test_large", source="model", **sections):
        settings = court.ctx.settings.model_copy(update=sections)
        monkeypatch.setattr(court.ctx, "settings", settings)
        verification = court.verify(court.diff(edits, files), test, source)
        return verification, {gate.name: gate for gate in verification.gates}

    return run


@pytest.mark.slow
def test_the_projects_linter_may_say_nothing_new(judge):
    verification, gates = judge([MEND, ("old.py", "import os", "# Kept.\nimport os")])
    assert verification.passed
    assert gates["checks"].detail == "`ruff` reports nothing that it did not before"
    unused = ("fees.py", "def fee", "import sys\n\n\ndef fee")
    verification, _ = judge([MEND, unused], {"ruff.toml": "lint.select = []\n"})
    assert verification.stopped_at.name == "checks"
    assert "F401" in verification.stopped_at.detail


@pytest.mark.slow
def test_a_named_check_that_cannot_run_leaves_the_patch_undecided(judge):
    verification, gates = judge([MEND], gates=Gates(checks=["no-such-scanner ."]))
    assert (verification.outcome, gates["checks"].status) == ("undecided", "not_run")


@pytest.mark.slow
def test_a_broken_property_is_shown_as_inferred_and_only_advises(judge):
    assert judge([MEND])[1]["properties"].status == "passed"
    verification, gates = judge([AT_LEAST_TEN])
    assert verification.passed
    assert verification.advice == [gates["properties"]]
    assert gates["properties"].detail.startswith("inferred: the result is at most `cents`")
    assert "fees.fee(cents=0" in gates["properties"].detail


@pytest.mark.slow
def test_passing_logs_give_a_property_its_support_and_its_inputs(court, judge, tmp_path):
    only_for_large = [("fees.py", "10 if cents < 1000 else -1", "10 - 5")]
    assert judge(only_for_large, test="test_tip")[1]["properties"].status == "not_run"
    logs = tmp_path / "app.log"
    records = (
        {
            "level": "info",
            "msg": "paid",
            "time": f"2026-01-01T00:00:0{n}Z",
            "cents": 10 * n,
            "tip": n,
        }
        for n in (1, 2, 3)
    )
    logs.write_text("".join(json.dumps(record) + "\n" for record in records))
    ingest(court.ctx.store, Delivery([logs], None))
    detail = judge(only_for_large, test="test_tip")[1]["properties"].detail
    assert detail.startswith("inferred: the result is not negative")
    assert any(f"tip(cents={cents})" in detail for cents in (10, 20, 30))


def test_only_what_held_in_three_calls_and_failed_in_none_is_inferred():
    def of(*pairs):
        samples = [
            CallSample(function="f", given={"xs": a}, type="list", value=b) for a, b in pairs
        ]
        return {invariant.wording for invariant in mine(samples)}

    sorts = [([2, 1], [1, 2]), ([3, 1, 2], [1, 2, 3]), ([5, 5], [5, 5])]
    assert {"the result is in order", "the result is no shorter than `xs`"} <= of(*sorts)
    assert "the result is in order" not in of(*sorts, ([1, 2], [2, 1]))
    assert not of(*sorts[:2])


@pytest.mark.slow
def test_a_slower_patch_is_rejected_by_the_users_own_measure(judge):
    gates = Gates(performance="python cost.py", performance_measure="output", performance_runs=1)
    assert judge([MEND], gates=gates)[1]["performance"].status == "passed"
    stopped = judge([AT_LEAST_TEN], gates=gates)[0].stopped_at
    assert stopped.name == "performance"
    assert "110 with the patch and 10 without" in stopped.detail


@pytest.mark.slow
def test_past_the_risk_limit_a_generated_patch_is_not_verified(judge):
    policy = Policy(sensitive=["fees.py"], max_risk=0.4)
    verification, _ = judge([MEND], policy=policy)
    assert (verification.passed, verification.is_too_risky) == (False, True)
    assert verification.risk.reasons[0].reason == "`sensitive` under [policy] names fees.py"
    own, _ = judge([MEND], policy=policy, source="user")
    assert own.passed
    assert [gate.name for gate in own.advice] == ["risk"]
