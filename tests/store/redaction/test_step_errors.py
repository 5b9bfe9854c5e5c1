"""An error that nobody expected may quote the evidence, and Dagster stores it."""

import pytest

from faultlens import investigation
from faultlens_assets import tables
from support.projects import investigate
from support.secrets import stored_text
from support.shop import FILES

pytestmark = pytest.mark.slow

SECRET = "Zq7" + "xKp4vTm2Lw9Rb"


@pytest.mark.parametrize("work", [(investigation, "rank"), (tables, "check_evidence")])
def test_a_failed_step_is_stored_without_its_secrets(home, repo, tmp_path, monkeypatch, work):
    def fail(*_):
        raise ValueError(f"cannot read postgres://app:{SECRET}@db/shop")

    monkeypatch.setattr(*work, fail)
    repo.commit("Start", FILES)
    report = tmp_path / "junit.xml"
    report.write_text(
        '<testsuite><testcase name="t"><failure message="no"/></testcase></testsuite>'
    )
    with pytest.raises(RuntimeError, match=r"ValueError: cannot read postgres://app:\[REDACTED"):
        investigate(home, repo.path, evidence=[report], until="localize")
    stored = stored_text(home)
    assert "cannot read postgres" in stored
    assert SECRET not in stored
