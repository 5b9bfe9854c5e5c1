import subprocess
import sys

import pytest

from faultlens.core.git.repository import Repository
from faultlens.ingest.resolve import Resolver
from faultlens.ingest.traces.context import trace_context
from faultlens.ingest.traces.models import TraceContext
from faultlens.ingest.traces.services import record_services
from support.reading import read
from support.telemetry import TRACE, TRACEBACK, event, jsonl, log, logs, span, traces

CLOSE, FAR, UNRELATED = ("c" * 32, "d" * 32, "e" * 32)


def checkout(trace, *, tax, count, region="eu", fails=False):
    flag = event("feature_flag", {"feature_flag.key": "tax", "feature_flag.variant": tax})
    raised = event("exception", {"exception.stacktrace": TRACEBACK})
    values = {"request.id": f"r-{trace[0]}", "region": region, "client.port": ord(trace[0])}
    return [
        span(1, "POST /checkout", None, values, trace=trace, error=fails, events=[flag]),
        span(2, "total", 1, {"count": count}, trace=trace, error=fails, events=[raised] * fails),
        span(3, "load tax" if fails else "charge", 1, trace=trace),
    ]


@pytest.fixture
def load(tmp_path, ingest):
    def run(*documents, **identity):
        (tmp_path / "otel.jsonl").write_text(jsonl(*documents))
        assert not ingest(tmp_path / "otel.jsonl", **identity).problems

    return run


@pytest.fixture
def shop(load):
    load(
        traces(
            *checkout(TRACE, tax="new", count=0, fails=True),
            *checkout(CLOSE, tax="old", count=2, region="us"),
            *checkout(FAR, tax="old", count=3),
            span(4, "audit", 1, trace=FAR),
            span(1, "GET /health", trace=UNRELATED),
        ),
        logs(
            log("by trace", traceId=TRACE),
            log("by request", {"request.id": "r-5"}, after_ms=1),
            log("same moment", after_ms=2),
            log("another trace", traceId=CLOSE),
            log("much later", after_ms=60_000),
        ),
    )


def test_path_logs_and_the_closest_passing_trace(shop, store):
    context = trace_context(store.warehouse, trace_id=TRACE.upper())
    assert [step.name for step in context.path] == ["POST /checkout", "total"]
    assert [error.type for error in context.errors] == ["ZeroDivisionError"]
    assert [(line.body, line.linked) for line in context.logs] == [
        ("by trace", True),
        ("by request", True),
        ("same moment", False),
    ]
    comparison = context.comparison
    assert (comparison.trace_id, comparison.likeness, comparison.candidates) == (CLOSE, 0.5, 2)
    assert [count.name for count in comparison.missing + comparison.extra] == ["charge", "load tax"]
    assert [(d.key, d.failing, d.passing, d.also_passes) for d in comparison.differences] == [
        ("tax", '"new"', '"old"', False),
        ("count", "0", "2", False),
        ("region", '"eu"', '"us"', True),
    ]
    assert trace_context(store.warehouse, request_id="r-5") == context
    assert TraceContext.model_validate_json(context.model_dump_json()) == context


def test_a_healthy_trace_and_an_unknown_one(shop, store):
    healthy = trace_context(store.warehouse, trace_id=CLOSE)
    assert (healthy.span_count, healthy.path, healthy.comparison) == (3, (), None)
    assert trace_context(store.warehouse, trace_id="f" * 32) is None
    assert trace_context(store.warehouse, run_id="none", test_name="none") is None


def test_a_request_without_a_trace(load, store):
    values = {"request.id": "r1", "exception.stacktrace": TRACEBACK}
    load(logs(log("failed", values), log("other", {"request.id": "r2"})))
    context = trace_context(store.warehouse, request_id="r1")
    assert (context.trace_id, len(context.errors)) == (None, 1)
    assert [line.body for line in context.logs] == ["failed"]


def test_ids_on_one_span_hold_for_the_whole_trace(load, sql):
    raised = event("exception", {"exception.stacktrace": TRACEBACK})
    load(
        traces(
            span(1, values={"test.case.name": "a.py::test_a"}),
            span(2, parent=1, values={"request.id": "r1"}),
            span(3, parent=1, events=[raised]),
        ),
        logs(log("by trace", traceId=TRACE), log("by request", {"request.id": "r1"})),
    )
    assert sql(
        "SELECT trace_id, request_id, test_name, list(DISTINCT kind ORDER BY kind), count(*) "
        "FROM debug_facts GROUP BY ALL"
    ) == [(TRACE, "r1", "a.py::test_a", ["error", "frame", "log", "span"], 8)]


def test_in_a_trace_of_several_tests_each_has_its_own_spans(load, sql, store):
    load(
        traces(
            span(1, "session"),
            span(2, "a", 1, {"pytest.nodeid": "t.py::a"}),
            span(3, "total", 2, {"count": 1}),
            span(4, "b", 1, {"pytest.nodeid": "t.py::b"}),
            span(5, "total", 4, {"count": 0}, error=True),
        ),
        run_id="run",
    )
    assert sql("SELECT test_name FROM debug_facts ORDER BY span_id") == [
        (name,) for name in (None, "t.py::a", "t.py::a", "t.py::b", "t.py::b")
    ]
    context = trace_context(store.warehouse, run_id="run", test_name="t.py::b")
    assert [step.name for step in context.path] == ["session", "b", "total"]
    assert (context.comparison.test_name, context.comparison.missing) == ("t.py::a", ())
    assert [difference.key for difference in context.comparison.differences] == ["count"]


def test_a_service_maps_to_its_repository(load, store, sql, repo):
    commit = repo.commit("Start", {"a.py": ""})
    raised = event("exception", {"exception.type": "KeyError"})
    url = "git@example.invalid:acme/project.git"
    load(traces(span(1, events=[raised]), resource={"service.name": "billing"}), repo=repo)
    load(traces(span(2), resource={"service.name": "web", "vcs.repository.url.full": url}))
    query = (
        "SELECT DISTINCT service, repo, commit_sha FROM debug_facts WHERE service > '' ORDER BY 1"
    )
    unmapped = [("billing", str(repo.path), commit), ("web", str(repo.path), None)]
    mapped = [("billing", "payments", None), unmapped[1]]
    assert sql(query) == unmapped
    for services in ({"billing": "payments"}, {}, {"billing": "payments"}):
        record_services(store, services)
        assert sql(query) == (mapped if services else unmapped)


def test_code_paths_resolve_to_the_commit(store, repo):
    tree = Repository(repo.path, "shop").tree(repo.commit("Start", {"shop/cart.py": ""}))
    paths = ["/srv/app/shop/cart.py", "/usr/lib/other.py"]
    evidence = read(jsonl(traces(*(span(1, values={"code.file.path": path}) for path in paths))))
    rows = Resolver(tree, store.redactor).rows(evidence, "slot")
    assert [row.path for row in rows] == ["shop/cart.py", "/usr/lib/other.py"]


@pytest.mark.slow
def test_the_command(shop, cli):
    assert cli("trace", "r-5", "--json").json["trace_id"] == TRACE
    shown = cli("trace", TRACE).stdout
    assert "└ shop: total  5.0 ms  error ZeroDivisionError" in shown
    assert 'tax = "new" here, "old" there' in shown
    assert "no trace or request" in cli("trace", "nothing", status=2).stderr


TRACED_TESTS = """\
from pathlib import Path

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

exporter, provider = InMemorySpanExporter(), TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(exporter))
tracer = provider.get_tracer("shop")

@pytest.fixture(autouse=True)
def traced(request):
    with tracer.start_as_current_span(request.node.name) as span:
        span.set_attribute("test.case.name", request.node.nodeid)
        yield
    Path("traces.pb").write_bytes(encode_spans(exporter.get_finished_spans()).SerializeToString())

class TestMean:
    @pytest.mark.parametrize("count", [0, 1])
    def test_mean(self, count):
        with tracer.start_as_current_span("mean", attributes={"count": count}):
            1 / count
"""


def test_the_real_sdk_joins_a_real_pytest_report(tmp_path, ingest, store, sql):
    (tmp_path / "test_mean.py").write_text(TRACED_TESTS)
    command = [sys.executable, "-m", "pytest", "--junitxml=junit.xml"]
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    assert subprocess.run(command, cwd=tmp_path, env=env, capture_output=True).returncode == 1
    run_id = ingest(tmp_path / "junit.xml", tmp_path / "traces.pb").run_id

    [(failing,)] = sql("SELECT test_name FROM test_results WHERE outcome = 'failed'")
    context = trace_context(store.warehouse, run_id=run_id, test_name=failing)
    assert [step.name for step in context.path] == ["test_mean[0]", "mean"]
    assert [error.type for error in context.errors] == ["ZeroDivisionError"]
    [difference] = context.comparison.differences
    assert (difference.key, difference.failing, difference.passing) == ("count", "0", "1")
    assert sql(
        "SELECT list(DISTINCT kind ORDER BY kind), min(test_name), max(test_name) "
        f"FROM debug_facts WHERE trace_id = '{context.trace_id}'"
    ) == [(["error", "frame", "span", "test"], failing, failing)]
