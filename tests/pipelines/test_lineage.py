"""The graph tells the truth: of what each asset reads, of how much it holds, and of its work."""

import subprocess

import dagster as dg
import pytest

from faultlens.cases.context import Context
from faultlens.cases.subject import subject_of_commit
from faultlens.investigation import STAGES
from faultlens.localize.ranking.weights import Weights, save_weights
from faultlens.service.tokens import Tokens
from faultlens_pipelines import jobs, sensors
from faultlens_pipelines.definitions import make_definitions
from faultlens_pipelines.instance import open_instance
from faultlens_pipelines.local import LocalJobs
from support import blanks, lineage
from support.models import ScriptedModel
from support.projects import EXPLAINED, PYTEST, configure, investigate
from support.sensing import Daemon
from support.services import BAD, GOOD, KEEP_BODIES, PACKAGE, SERVER, sentry_event
from support.serving import client, junit, routes, upload
from support.shop import FILES, break_discount
from support.telemetry import jsonl, log, logs, span, traces
from support.tools import need

EDGES = {
    spec.key.to_user_string(): {dep.asset_key.to_user_string() for dep in spec.deps}
    for spec in make_definitions().resolve_all_asset_specs()
}
STAGE_NAMES = [stage.name for stage in STAGES]
FOLLOWING = (sensors.received_evidence, sensors.failed_run, sensors.opened_case)


@pytest.fixture
def daemon(request, home, repo):
    # The service runs nothing unisolated unless it is told to.
    sandbox = "" if request.node.get_closest_marker("slow") else '[sandbox]\nkind = "none"\n'
    configure(home, EXPLAINED + KEEP_BODIES + sandbox + "[service]\nsettle_s = 0\n")
    blanks.add_warehouse(home)
    blanks.add_dagster(home)
    repo.commit("Start", FILES)
    break_discount(repo)
    repo.commit("Break it")
    with Context(home) as ctx, open_instance(home) as instance:
        ctx.registry.add("shop", str(repo.path), PYTEST)
        yield Daemon(ctx, instance)


def follow_an_upload(home, repo, daemon):
    """A red build's report, coverage and telemetry, from HTTP to a verified patch."""
    out = home.root.with_name("ci")
    options = f"-p pytest_cov --cov=. --cov-context=test --junitxml={out}/junit.xml"
    command = f"mkdir {out}; COVERAGE_FILE={out}/.coverage {PYTEST} {options}"
    subprocess.run(command, shell=True, cwd=repo.path, capture_output=True)
    files = [("files", (file.name, file.read_bytes())) for file in sorted(out.iterdir())]
    of_test = {"test.case.name": "test_prices.py::test_discount"}
    with routes(home) as address, client(address, Tokens(home).create()) as http:
        http.post("/v1/traces", json=traces(span(values=of_test))).raise_for_status()
        http.post("/v1/logs", json=logs(log("priced", of_test))).raise_for_status()
        http.post("/ingest/ci", data={"repo": "shop"}, files=files).raise_for_status()
    for sensor in (*FOLLOWING, sensors.localized_case):
        [_] = daemon.tick(sensor)
    with Context(home) as ctx:
        [case] = ctx.cases.listed()
    assert case.verdict == "patch_verified"
    return case


def undeclared(reads):
    """An asset may read what it owns. What follows the report reads the case that it is of."""
    whole_case = {"cases", "past_cases", *STAGE_NAMES}
    # The history knows which commits it has written by the table that they were loaded into.
    reads = {**reads, "git_history": reads["git_history"] - {"commits"}}
    found = {}
    for asset, read in reads.items():
        own = whole_case if asset == "cases" or "report" in EDGES[asset] else {asset}
        if extra := read - EDGES[asset] - own - {asset}:
            found[asset] = extra
    return found


def test_an_upload_has_a_true_lineage(home, repo, daemon, sql, monkeypatch):
    reads = lineage.record_reads(monkeypatch)
    case = follow_an_upload(home, repo, daemon)
    for job in (jobs.follow_outcomes, jobs.publish_results):
        daemon.definitions.resolve_job_def(job.name).execute_in_process(instance=daemon.instance)
    assert reads["suspects"] >= {"spectra", "churn_scores", "ranking_weights"}
    assert undeclared(reads) == {}

    counted = {}
    for asset in EDGES.keys() - {"ci_files", "repository", "past_cases"}:
        event = daemon.instance.get_latest_materialization_event(dg.AssetKey(asset))
        if event and (view := (shown := daemon.latest(asset)).get("dagster/table_name")):
            columns = [(c.name, c.type) for c in shown["dagster/column_schema"].columns]
            assert columns == [row[:2] for row in sql(f"DESCRIBE {view}")]
            counted[asset] = shown["dagster/row_count"]
            assert sql(f"SELECT count(*) FROM {view}") == [(counted[asset],)], asset
    filled = {asset for asset, count in counted.items() if count}
    assert filled >= {"test_results", "coverage", "spans", "logs", "errors", "commits"}
    assert filled >= {"debug_facts", "churn_scores", "spectra", "suspects", "verification"}

    report = daemon.latest("report")
    assert sorted(row.data["file"] for row in report["files"].records) == [".coverage", "junit.xml"]
    assert (report["run_id"], report["evidence"]) == (case.run_id, dg.AssetKey("evidence_batches"))
    loader = daemon.instance.get_run_by_id(report["loaded by"])
    assert loader.job_name == "ingest_evidence"
    assert daemon.latest("ci_files")["new files"] == 4
    assert daemon.tick(sensors.received_evidence) == []


@pytest.mark.slow
def test_the_run_that_a_case_traces_is_counted_too(home, daemon, sql):
    with routes(home) as address, client(address, Tokens(home).create()) as http:
        upload(http, junit(["test_discount"]), repo="shop")
    for sensor in (*FOLLOWING, sensors.localized_case, sensors.received_evidence):
        [_] = daemon.tick(sensor)
    [(lines,)] = sql("SELECT count(*) FROM covered_lines")
    assert daemon.latest("coverage")["dagster/row_count"] == lines > 0


def test_an_undeclared_read_is_noticed(home, daemon, monkeypatch):
    reads = lineage.record_reads(monkeypatch)
    monkeypatch.setattr(
        "faultlens_assets.scoring.refresh_index",
        lambda ctx, _: {"rows": len(ctx.store.warehouse.rows("run_outcomes", run_id="any"))},
    )
    daemon.definitions.resolve_job_def("refresh").execute_in_process(instance=daemon.instance)
    assert undeclared(reads) == {"search_index": {"test_results"}}


@pytest.mark.slow
def test_every_edge_into_a_case_is_read(home, repo, daemon, tmp_path, monkeypatch):
    need("node")
    reads = lineage.record_reads(monkeypatch)
    follow_an_upload(home, repo, daemon)
    with Context(home) as ctx:
        subject = subject_of_commit(ctx, "shop", repo.git("rev-parse", "HEAD"))
        LocalJobs(ctx).investigate_issue(subject, "The discount is added to the price")
    service = type(repo)(tmp_path / "service")
    service.commit("Start", {"server.js": SERVER, "price.js": GOOD, "package.json": PACKAGE})
    service.commit("Add sales", {"price.js": BAD})
    event = sentry_event(tmp_path / "event.json", data={"currency": "eur", "sale": True})
    investigate(home, service.path, command=None, evidence=[event])

    with ScriptedModel({"tool": "give_up", "reason": "I cannot tell"}) as model:
        configure(home, f'{EXPLAINED}[model]\nname = "scripted"\nurl = "{model.url}"\n')
        # A model drafts the request that an error lacks, and is asked where no revert is found.
        service.commit("Take notes", {"NOTES": "Soon"})
        evidence = [sentry_event(event, message="No guess brings this")]
        investigate(home, service.path, command=None, evidence=evidence)
        save_weights(home, {"order": Weights(signals={"spectrum": 1, "churn": 1, "recency": 1})})
        repo.git("checkout", "--orphan", "alone")
        repo.commit("All at once")
        investigate(home, repo.path)
    # Either of these asks a source of patches, as the cheaper ones have fared.
    reads["verification"] |= reads["patch"]
    reads["patch"] |= reads["verification"] & {"search_index", "divergence"}
    assert undeclared(reads) == {}
    unread = {asset: EDGES[asset] - reads[asset] for asset in ("cases", *STAGE_NAMES)}
    assert {asset: edges for asset, edges in unread.items() if edges} == {}


def test_edges_between_stages_follow_their_order():
    def upstream(asset):
        return EDGES[asset].union(*map(upstream, EDGES[asset]))

    for position, name in enumerate(STAGE_NAMES):
        assert not upstream(name) & set(STAGE_NAMES[position:])
    assert upstream("report") >= {*STAGE_NAMES[:-1], "debug_facts", "ci_files"}


def test_unreadable_files_fail_a_check_whichever_run_came_last(home, daemon):
    cut_off = jsonl(traces(span()), traces(span(2)))[:-20]
    with routes(home) as address, client(address, Tokens(home).create()) as http:
        upload(http, cut_off, repo="shop", run_id="cut")
        upload(http, '<testsuite><testcase name="a"/></testsuite>', repo="shop", run_id="whole")
    [run] = daemon.tick(sensors.received_evidence)
    [failed] = (check for check in run.get_asset_check_evaluations() if not check.passed)
    assert failed.check_name == "files_read_whole"
    assert [row.data["run_id"] for row in failed.metadata["failed for"].records] == ["cut"]


@pytest.mark.slow
def test_whatever_the_ui_offers_does_its_work_and_loses_nothing(home, repo, daemon, sql):
    first = follow_an_upload(home, repo, daemon)
    # As in the UI, each run has a context of its own, and no configuration.
    definitions = make_definitions()

    def launch(job, only=None):
        job = definitions.resolve_job_def(job)
        partition = first.id if job.partitions_def else None
        job.execute_in_process(None, daemon.instance, partition, asset_selection=only)
        with Context(home) as ctx:
            case = ctx.cases.load(first.id)
        assert (case.verdict, case.closed) == ("patch_verified", True), only
        assert (case.culprit, case.verified.patch) == (first.culprit, first.verified.patch)
        assert case.ranking.suspects[0].reasons[0] == first.ranking.suspects[0].reasons[0]

    def sandbox_runs():
        return (home.root / "audit.jsonl").read_text().count('"sandbox_run"')

    for name in STAGE_NAMES:
        results, runs = sql(f"FROM case_results WHERE asset = '{name}'"), sandbox_runs()
        launch("investigate_case", [dg.AssetKey(name)])
        if name in ("reproduction", "culprit", "patch", "verification"):
            assert sandbox_runs() > runs, name
            assert len(sql(f"FROM case_results WHERE asset = '{name}'")) > len(results)
    assert "it needs a request" in daemon.latest("minimal_request")["skipped"]
    for job in jobs.JOBS:
        if not definitions.resolve_job_def(job.name).partitions_def:
            launch(job.name)
