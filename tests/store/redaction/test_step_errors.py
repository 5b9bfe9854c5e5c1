"""An error that nobody expected may quote the evidence, and Dagster stores it."""

import pytest

from faultlens import investigation
from faultlens.cases.context import Context
from faultlens_assets import tables
from faultlens_pipelines.definitions import make_definitions
from faultlens_pipelines.instance import open_instance
from faultlens_pipelines.recording import record_jobs
from support.projects import investigate
from support.secrets import stored_text
from support.shop import FILES

pytestmark = pytest.mark.slow

SECRET = "Zq7" + "xKp4vTm2Lw9Rb"


def fail(*_):
    raise ValueError(f"cannot read postgres://app:{SECRET}@db/shop")


@pytest.fixture
def report(repo, tmp_path):
    repo.commit("Start", FILES)
    (file := tmp_path / "junit.xml").write_text(
        '<testsuite><testcase name="t"><failure message="no"/></testcase></testsuite>'
    )
    return file


def assert_is_stored_redacted(home):
    with Context(home) as ctx, open_instance(home) as instance:
        record_jobs(instance, ctx.store, make_definitions(ctx))
        assert any(run.is_failure for run in instance.get_runs())
    stored = stored_text(home)
    assert "cannot read postgres" in stored
    assert SECRET not in stored


def test_a_failed_stage_is_stored_without_its_secrets(home, repo, report, monkeypatch):
    monkeypatch.setattr(investigation, "rank_each", fail)
    with pytest.raises(RuntimeError, match=r"ValueError: cannot read postgres://app:\[REDACTED"):
        investigate(home, repo.path, evidence=[report], until="localize")
    assert SECRET not in stored_text(home)
    assert_is_stored_redacted(home)


def test_an_asset_that_fails_is_stored_without_its_secrets(home, repo, report, monkeypatch):
    monkeypatch.setattr(tables, "check_evidence", fail)
    investigate(home, repo.path, evidence=[report], until="localize")
    assert_is_stored_redacted(home)
