"""What follows a verified patch: its outcome, its traces, and in the end its pruning."""

import time

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from faultlens.cases.context import Context
from faultlens.core.settings.retention import Retention
from faultlens.service.outcomes.following import follow_outcomes
from faultlens.service.outcomes.metrics import exposition
from faultlens.service.retention.pruning import prune
from faultlens.store import job_log
from faultlens_assets.run_history import prune_run_history
from faultlens_pipelines.definitions import make_definitions
from faultlens_pipelines.instance import open_instance
from faultlens_pipelines.recording import record_jobs
from support.forges import Server
from support.projects import investigate
from support.shop import FILES, break_discount

pytestmark = pytest.mark.slow


def verified(home, repo):
    repo.commit("Start", FILES)
    break_discount(repo)
    repo.commit("Break it")
    [case] = investigate(home, repo.path).cases
    assert case.verdict == "patch_verified"
    return case


def test_a_patch_is_followed_until_it_is_merged_edited_or_reverted(home, store, repo, sql, cli):
    case = verified(home, repo)

    def outcome():
        with Context(home) as ctx:
            assert follow_outcomes(ctx).warnings == []
        return sql("SELECT outcome FROM patch_outcomes")[0][0]

    assert outcome() == "open"
    repo.git("apply", stdin=case.verified.patch.diff.encode())
    repo.commit("Take the patch")
    assert outcome() == "merged"
    metrics = text_string_to_metric_families(exposition(store).decode())
    samples = {s.name: s for family in metrics for s in family.samples}
    assert samples["faultlens_patches"].labels["outcome"] == "merged"
    assert samples["faultlens_time_to_reproduction_seconds_gcount"].value == 1
    [label] = cli("eval", "merged", "--repo", repo.path, "--json").json["bugs"]
    assert label["faulty"] == ["prices.py::discount"]
    repo.git("revert", "--no-edit", "HEAD")
    assert outcome() == "reverted"

    repo.git("reset", "-q", "--hard", case.subject.commit)
    repo.edit("prices.py", "cents + saving", "max(0, cents - saving)")
    repo.commit("Fix it another way")
    assert investigate(home, repo.path).cases == []
    assert outcome() == "edited"
    assert sql("SELECT seconds_to_green > 0 FROM case_outcomes") == [(True,)]


def test_stages_are_traced_and_a_prune_leaves_nothing_of_them(home, store, repo, sql, monkeypatch):
    with Server(lambda _: (200, {}, b"")) as collector:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url)
        monkeypatch.setenv("no_proxy", "*")
        case = verified(home, repo)
    exports = [ExportTraceServiceRequest.FromString(r.body) for r in collector.requests]
    names = {span.name for e in exports for span in e.resource_spans[0].scope_spans[0].spans}
    assert names >= {"localize_case", "repair_case", "suspects", "culprit", "verification"}
    with open_instance(home) as instance:
        record_jobs(instance, store, make_definitions())
    # One job is left as the command line leaves it.
    with job_log.opened(home, job_log.LoggedJob(job="repair_case", partition=case.id)):
        pass

    def prune_after(days, is_dry=False):
        now_s = time.time() + days * 86_400
        pruning = prune(store, Retention(days=30), is_dry=is_dry, now_s=now_s)
        with open_instance(home) as instance:
            prune_run_history(instance, store, pruning)
            return set(pruning.removed) - {"scratch folders"}, len(instance.get_runs())

    assert prune_after(29) == (set(), 4)
    kinds, runs = prune_after(31, is_dry=True)
    assert kinds >= {"cases", "runs", "report files", "Dagster runs", "Dagster partitions"}
    assert (runs, len(sql("FROM cases"))) == (4, 1)
    assert prune_after(31)[1] == 0
    assert sql("FROM cases") == sql("FROM test_records") == sql("FROM covered_lines") == []
    files = [p for p in home.root.rglob("*") if p.is_file() and p.name != "audit.jsonl"]
    assert [p.name for p in files if case.id.encode() in p.read_bytes() + bytes(p)] == []
