"""A few days of a small project: its commits, its pytest runs and its traces, in one store."""

import json
import os
import subprocess
import sys
from datetime import UTC, datetime

from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import SpanKind, StatusCode

from faultlens.core.home import Home
from faultlens.core.settings import Redaction
from faultlens.ingest import intake
from faultlens.ingest.git_history.log import ingest_history
from faultlens.store.registry import Registry
from faultlens.store.store import Store
from support.repos import Repo

_CART = """
    def mean_price(prices):
        if not prices:
            return 0
        return sum(prices) / len(prices)
"""
_TESTS = """
    import os

    from cart import mean_price

    def test_mean():
        assert mean_price([1, 3]) == 2

    def test_empty():
        assert mean_price([]) == 0

    def test_clock():
        assert os.environ["CLOCK"] == "on time"
"""
_MS = 10**6


class Shop:
    def __init__(self, folder):
        self.store = Store(Home(folder / "home"), Redaction())
        self.repo = repo = Repo(folder / "shop")
        self._folder = folder
        repo.commit("Add the cart", {"cart.py": _CART, "test_cart.py": _TESTS})
        self._repository = Registry(self.store.home).at(repo.path)
        repo.edit("cart.py", "sum(prices) / len(prices)", "round(sum(prices) / len(prices), 2)")
        repo.edit("test_cart.py", "[1, 3]", "[1, 3.001]")
        self.reverted = repo.commit("Round prices")
        repo.git("revert", "--no-edit", "HEAD")
        self.green = repo.git("rev-parse", "HEAD")
        for number, clock in enumerate(("late", "on time", "late", "on time")):
            self._test(f"green-{number}", clock)
        self._serve("1.0", hour=0, failures=0)

        repo.edit("cart.py", "if not prices", "if prices is None")
        self.broken = repo.commit("Tell no cart from an empty one")
        self._test("red", "on time")
        self._serve("1.1", hour=1, failures=2)
        ingest_history(self.store, self._repository, self.broken, depth=100)

    def _test(self, run_id, clock):
        output = self._output(run_id)
        options = [f"--junitxml={output}/junit.xml", "--cov=.", "--cov-context=test"]
        subprocess.run(
            [sys.executable, "-B", "-m", "pytest", "-ppytest_cov", "-pno:cacheprovider", *options],
            cwd=self.repo.path,
            env={
                "PATH": os.environ["PATH"],
                "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
                "COVERAGE_FILE": str(output / "coverage.db"),
                "COVERAGE_CORE": "ctrace",
                "CLOCK": clock,
            },
            capture_output=True,
        )
        self._ingest(output)

    def _serve(self, version, hour, failures):
        """Ten requests that take 10 to 100 ms. A failure is on two spans and in the log."""
        output, exporter = self._output(version), InMemorySpanExporter()
        provider = TracerProvider(
            resource=Resource({"service.name": "checkout", "service.version": version})
        )
        provider.add_span_processor(SimpleSpanProcessor(exporter))
        tracer, log = provider.get_tracer("shop"), []
        source, cart = self.repo.path / "cart.py", {}
        exec(compile(source.read_text(), str(source), "exec"), cart)
        for number in range(10):
            start = (1_760_000_000 + hour * 3600 + number) * 1000 * _MS
            request = tracer.start_as_current_span(
                "GET /price", kind=SpanKind.SERVER, start_time=start, end_on_exit=False
            )
            with request as span:
                try:
                    with tracer.start_as_current_span("mean_price"):
                        cart["mean_price"]([] if number < failures else [1])
                except ZeroDivisionError as error:
                    span.record_exception(error)
                    span.set_status(StatusCode.ERROR)
                    log.append(_log_line(span))
            span.end(start + (number + 1) * 10 * _MS)
        spans = encode_spans(exporter.get_finished_spans())
        (output / "traces.pb").write_bytes(spans.SerializeToString())
        if log:
            (output / "log.jsonl").write_text("".join(log))
        self._ingest(output)

    def _output(self, run_id):
        (self._folder / run_id).mkdir()
        return self._folder / run_id

    def _ingest(self, output):
        files = sorted(output.iterdir())
        delivery = intake.Delivery(files, self._repository, "HEAD", output.name)
        problems = intake.ingest(self.store, delivery).problems
        assert not problems, problems


def _log_line(span):
    record = {
        "timestamp": datetime.fromtimestamp(span.start_time / 1e9, UTC).isoformat(),
        "level": "ERROR",
        "message": "could not price the cart",
        "service": "checkout",
        "trace_id": f"{span.get_span_context().trace_id:032x}",
        "exception": span.events[0].attributes["exception.stacktrace"],
    }
    return json.dumps(record) + "\n"
