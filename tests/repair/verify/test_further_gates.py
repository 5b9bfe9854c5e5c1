"""The gates that look past the tests: the project's tools, speed and risk."""

import pytest

from faultlens.core.settings.gates import Gates, Policy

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
