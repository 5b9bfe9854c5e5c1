"""A made-up project, and the evidence of its tests and its service. It is seeded."""

import random
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from xml.sax.saxutils import escape

import coverage
import numpy as np
import orjson
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue

FUNCTION_LINES = 10
FUNCTIONS_PER_FILE = 50
TESTS_PER_FILE = 50
# What an SDK exports at a time.
_SPANS_PER_LINE = 512
_SPANS_PER_TRACE = 10
_TRACEBACK = """def {test}():
>       assert step_0({number}) == 4

{file}:{line}:
_ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _ _

    def step_0(amount):
>       amount = amount // 0
E       ZeroDivisionError: integer division or modulo by zero

shop/part_0.py:2: ZeroDivisionError"""


@dataclass(frozen=True)
class Suite:
    tests: int
    files: int
    failing: int
    # Each test runs a fifth of the functions in this many files.
    files_per_test: int

    @property
    def lines(self) -> int:
        return self.files * FUNCTIONS_PER_FILE * FUNCTION_LINES

    @property
    def pairs(self) -> int:
        return self.tests * self.files_per_test * FUNCTIONS_PER_FILE // 5 * FUNCTION_LINES

    def fails(self, test: int) -> bool:
        return test % (self.tests // self.failing) == 0

    def node_id(self, test: int) -> str:
        return f"tests/test_part_{test // TESTS_PER_FILE}.py::test_case_{test}"

    def ran(self, seed: int = 0) -> Iterator[tuple[int, int, np.ndarray]]:
        """A test, a file, and whether it ran each line there, from line 0."""
        chance = np.random.default_rng(seed)
        fifth = np.arange(FUNCTIONS_PER_FILE) < FUNCTIONS_PER_FILE // 5
        for test in range(self.tests):
            files = chance.choice(self.files - 1, self.files_per_test, replace=False) + 1
            functions = chance.permuted(np.tile(fifth, (len(files), 1)), axis=1)
            if self.fails(test):
                files[0], functions[0] = 0, fifth
            lines = np.pad(functions.repeat(FUNCTION_LINES, axis=1), ((0, 0), (1, 0)))
            yield from ((test, int(file), ran) for file, ran in zip(files, lines, strict=True))

    def write_repository(self, folder: Path) -> None:
        for name in ("shop", "tests"):
            (folder / name).mkdir(parents=True)
        body = "".join(f"    amount = amount // {n}\n" for n in range(FUNCTION_LINES - 2))
        for file in range(self.files):
            numbers = range(file * FUNCTIONS_PER_FILE, (file + 1) * FUNCTIONS_PER_FILE)
            functions = (f"def step_{n}(amount):\n{body}    return amount\n" for n in numbers)
            (folder / f"shop/part_{file}.py").write_text("".join(functions))
        for first in range(0, self.tests, TESTS_PER_FILE):
            numbers = range(first, first + TESTS_PER_FILE)
            tests = (f"def test_case_{n}():\n    assert step_0({n}) == 4\n" for n in numbers)
            (folder / self.node_id(first).partition("::")[0]).write_text("".join(tests))
        commit_all(folder)

    def write_junit(self, file: Path) -> None:
        with file.open("w") as report:
            report.write(f'<testsuites><testsuite name="pytest" failures="{self.failing}">')
            for number in range(self.tests):
                path, _, test = self.node_id(number).partition("::")
                classname = path.removesuffix(".py").replace("/", ".")
                report.write(f'<testcase classname="{classname}" name="{test}" time="0.0{number}">')
                if self.fails(number):
                    line = number % TESTS_PER_FILE * 2 + 2
                    text = _TRACEBACK.format(test=test, number=number, file=path, line=line)
                    report.write(f'<failure message="ZeroDivisionError">{escape(text)}</failure>')
                report.write("</testcase>")
            report.write("</testsuite></testsuites>")

    def write_coverage(self, file: Path, *, branch: bool = False) -> None:
        """coverage.py makes the schema. Filling it through that library would take minutes."""
        data = coverage.CoverageData(file)
        data.add_arcs({}) if branch else data.add_lines({})
        data.close()
        with closing(sqlite3.connect(file)) as database, database:
            database.execute("DELETE FROM context")
            files = ((n, f"/build/shop/part_{n}.py") for n in range(self.files))
            database.executemany("INSERT INTO file VALUES (?, ?)", files)
            tests = ((n, f"{self.node_id(n)}|run") for n in range(self.tests))
            database.executemany("INSERT INTO context VALUES (?, ?)", tests)
            for test, source, ran in self.ran():
                if branch:
                    arcs = ((source, test, n - 1, n) for n in np.flatnonzero(ran).tolist())
                    database.executemany("INSERT INTO arc VALUES (?, ?, ?, ?)", arcs)
                else:
                    bits = np.packbits(ran, bitorder="little").tobytes()
                    database.execute("INSERT INTO line_bits VALUES (?, ?, ?)", (source, test, bits))


def commit_all(folder: Path) -> None:
    who = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.org")
    for command in (("init", "--quiet"), ("add", "--all"), ("commit", "--quiet", "-m", "Work")):
        subprocess.run(["git", "-C", folder, *who, *command], check=True)


def write_spans(file: Path, spans: int) -> None:
    """As OTLP, by the file's name: protobuf, JSON, or JSON Lines as a collector writes them."""
    service = {"service.name": "checkout", "service.version": "2.4.1"}
    if file.suffix != ".pb":
        left = map(_json_span, _spans(spans))
        with file.open("wb") as output:
            while batch := list(islice(left, spans if file.suffix == ".json" else _SPANS_PER_LINE)):
                scopes = [{"spans": batch}]
                part = {"resource": {"attributes": _json_pairs(service)}, "scopeSpans": scopes}
                output.write(orjson.dumps({"resourceSpans": [part]}) + b"\n")
        return
    request = ExportTraceServiceRequest()
    resource = request.resource_spans.add(resource={"attributes": _pairs(service)})
    scope = resource.scope_spans.add()
    for span in _spans(spans):
        events = [{"name": "exception", "attributes": _pairs(said)} for said in span["events"]]
        scope.spans.add(**span | {"attributes": _pairs(span["attributes"]), "events": events})
    file.write_bytes(request.SerializeToString())


def _spans(count: int) -> Iterator[dict]:
    """Ten to a trace, with eight attributes each. One in a hundred has an exception."""
    chance = random.Random(0)
    trace = parent = b""
    for number in range(count):
        if number % _SPANS_PER_TRACE == 0:
            trace, parent = chance.randbytes(16), b""
        has_failed, order = number % 100 == 99, chance.randrange(10**6)
        raised = {
            "exception.type": "KeyError",
            "exception.message": str(order),
            "exception.stacktrace": "Traceback (most recent call last):\n"
            '  File "/app/shop/part_0.py", line 2, in step_0\n'
            f"    return orders[number]\nKeyError: {order}\n",
        }
        yield {
            "trace_id": trace,
            "span_id": (own := chance.randbytes(8)),
            "parent_span_id": parent,
            "name": "GET /orders/{number}",
            "kind": 2,
            "start_time_unix_nano": (start := 1_750_000_000 * 10**9 + number * 10**6),
            "end_time_unix_nano": start + chance.randrange(10**8),
            "status": {"code": 2 * has_failed},
            "events": [raised] * has_failed,
            "attributes": {
                "http.request.method": "GET",
                "http.route": "/orders/{number}",
                "http.response.status_code": 500 if has_failed else 200,
                "url.path": f"/orders/{order}",
                "url.scheme": "https",
                "server.address": "shop.example.org",
                "server.port": 443,
                "user_agent.original": "Mozilla/5.0 (X11; Linux x86_64)",
            },
        }
        parent = own


def _pairs(attributes: dict) -> list[KeyValue]:
    return [
        KeyValue(key=key, value=AnyValue(**{"int_value" if type(v) is int else "string_value": v}))
        for key, v in attributes.items()
    ]


def _json_pairs(attributes: dict) -> list[dict]:
    return [
        {"key": key, "value": {"intValue" if type(value) is int else "stringValue": str(value)}}
        for key, value in attributes.items()
    ]


def _json_span(span: dict) -> dict:
    return {key: span[key] for key in ("name", "kind", "status")} | {
        "traceId": span["trace_id"].hex(),
        "spanId": span["span_id"].hex(),
        "parentSpanId": span["parent_span_id"].hex(),
        "startTimeUnixNano": str(span["start_time_unix_nano"]),
        "endTimeUnixNano": str(span["end_time_unix_nano"]),
        "attributes": _json_pairs(span["attributes"]),
        "events": [{"name": "exception", "attributes": _json_pairs(e)} for e in span["events"]],
    }
