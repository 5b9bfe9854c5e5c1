"""Does the service hold a steady stream of small exports, with flat memory and few files?

Run as `python benchmarks/stream.py [SECONDS]`. It sends 100 exports a second, each of one request
with a query and about 1.5 KB, from up to 64 connections. With `day` it counts the files that four
a second leave in a day, which it stores with earlier times and without the service.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import httpx
import psutil
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from timing import FAULTLENS, heading, row

from faultlens.cases.context import Context
from faultlens.core.home import Home
from faultlens.ingest.formats.telemetry.otlp_export import KINDS
from faultlens.ingest.sources import Source
from faultlens.service.compaction import compact
from faultlens.service.intake.telemetry import Export, store_exports
from faultlens.service.tokens import Tokens
from faultlens_pipelines.cli.demo import build
from service import free_port, wait_for

_A_SECOND, _CONNECTIONS, _ROW_EVERY_S = 100, 64, 30


def export() -> bytes:
    request, now, trace = ExportTraceServiceRequest(), time.time_ns(), os.urandom(16)
    resource = request.resource_spans.add()
    resource.resource.attributes.add(key="service.name").value.string_value = "shop"
    spans, parent = resource.scope_spans.add().spans, b""
    for name, kind in (("GET /cart", 2), ("SELECT", 3)):
        span = spans.add(trace_id=trace, span_id=os.urandom(8), parent_span_id=parent, name=name)
        span.kind, span.start_time_unix_nano, span.end_time_unix_nano = kind, now, now + 10**6
        for number in range(16):
            span.attributes.add(key=f"app.attribute.{number}").value.string_value = name * 2
        parent = span.span_id
    return bytes(request.SerializeToString())


def entries(folder: Path) -> int:
    return sum(len(below) + len(files) for _, below, files in os.walk(folder))


def a_day(folder: Path) -> None:
    build("shop", folder / "shop")
    with Context(home := Home(folder / "home")) as ctx:
        ctx.registry.add("shop", str(folder / "shop"), None)
        grant, write = Tokens(home).check(Tokens(home).create()), ctx.store.write
        for minute in range(0, 24 * 60, 5):
            now_ns = time.time_ns() + (minute - 24 * 60) * 60 * 10**9
            ctx.store.write = lambda it, rows, at=now_ns: write(replace(it, written_ns=at), rows)
            for _ in range(2):
                # Joined, protobuf messages are one. The service gathers exports too.
                (file := folder / "body").write_bytes(b"".join(export() for _ in range(4 * 150)))
                store_exports(ctx, [Export(Source("the body", file), KINDS[0], False, grant)])
            compact(ctx.store, now_ns)
        _, [[stored]] = ctx.store.warehouse.ask("SELECT count(*) // 2 FROM spans")
    print(f"{stored:,} exports are stored. The store has {entries(home.root):,} files and folders.")


def stream(http: httpx.Client, service: psutil.Process, home: Path, seconds: int) -> int:
    """Returns how many were acknowledged."""

    def send(due: float) -> float | None:
        answer = http.post("/v1/traces", content=export())
        return time.monotonic() - due if answer.is_success else None

    began, sent, shown = time.monotonic(), [], 0
    heading("After", "Refused", "Median wait", "Longest", "Memory", "With Dagster", "Files")
    with ThreadPoolExecutor(_CONNECTIONS) as pool:
        for number in range(1, seconds * _A_SECOND + 1):
            time.sleep(max((due := began + number / _A_SECOND) - time.monotonic(), 0))
            sent.append(pool.submit(send, due))
            if number % (_ROW_EVERY_S * _A_SECOND) == 0:
                outcomes, shown = [future.result() for future in sent[shown:]], number
                waits = [wait for wait in outcomes if wait is not None]
                family = (service, *service.children(recursive=True))
                memory = [each.memory_info().rss >> 20 for each in family if each.is_running()]
                row(
                    f"{number // _A_SECOND} s",
                    len(outcomes) - len(waits),
                    *(f"{wait:.2f} s" for wait in (statistics.median(waits), max(waits))),
                    *(f"{megabytes} MB" for megabytes in (memory[0], sum(memory))),
                    entries(home / "batches"),
                )
    return sum(future.result() is not None for future in sent)


def main(seconds: int, folder: Path) -> None:
    variables, port = os.environ | {"FAULTLENS_HOME": str(home := folder / "home")}, free_port()

    def faultlens(*arguments: str | Path) -> str:
        return subprocess.check_output([FAULTLENS, *arguments], env=variables, text=True).strip()

    build("shop", folder / "shop")
    faultlens("repo", "add", "shop", folder / "shop")
    headers = {"Authorization": f"Bearer {faultlens('token', 'create')}"}
    headers["Content-Type"] = "application/x-protobuf"
    address = f"http://127.0.0.1:{port}"
    http = httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=60)
    serve = [FAULTLENS, "serve", "--port", port, "--ui-port", free_port()]
    with subprocess.Popen(serve, env=variables, stderr=subprocess.DEVNULL) as service:
        try:
            wait_for(lambda: http.get("/healthz").is_success)
            acknowledged = stream(http, psutil.Process(service.pid), home, seconds)
        finally:
            service.terminate()
    stored = faultlens("sql", "--json", "SELECT count(*) // 2 AS exports FROM spans")
    print(f"\n{acknowledged:,} exports were acknowledged. Stored: {' '.join(stored.split())}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:] == ["day"]:
            a_day(Path(scratch))
        else:
            main(int(sys.argv[1]) if sys.argv[1:] else 300, Path(scratch))
