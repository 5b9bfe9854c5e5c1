"""Sends the timing of Faultlens's own stages to an OpenTelemetry collector, if one is named."""

import logging
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

# Marks our own spans, so that our own intake can tell them from a user's.
OWN_ATTRIBUTE = "faultlens.self"
# A collector that is down must not hold up a job for the SDK's ten seconds.
_TIMEOUT_S = 2


@dataclass(frozen=True)
class Timed:
    name: str
    start_s: float
    end_s: float
    has_failed: bool


def endpoint() -> str | None:
    """Only an address that the operator gave. The SDK would fall back to one of its own."""
    is_disabled = _variable("SDK_DISABLED").lower() == "true"
    if is_disabled or "otlp" not in (_variable("TRACES_EXPORTER") or "otlp").lower():
        return None
    base = _variable("EXPORTER_OTLP_ENDPOINT")
    address = _variable("EXPORTER_OTLP_TRACES_ENDPOINT") or (
        base and f"{base.rstrip('/')}/v1/traces"
    )
    protocol = _variable("EXPORTER_OTLP_TRACES_PROTOCOL") or _variable("EXPORTER_OTLP_PROTOCOL")
    if address and protocol.lower() == "grpc":
        logging.getLogger(__name__).warning(
            "Faultlens sends its traces over OTLP/HTTP only, and the protocol is set to grpc"
        )
        return None
    return address or None


def export(
    address: str, name: str, run_id: str, case_id: str | None, stages: Sequence[Timed]
) -> None:
    """One trace. It holds names of ours, ids and times: no error's text, path or test name."""
    # Imported late: most installations never trace.
    from opentelemetry.context import Context
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor
    from opentelemetry.trace import StatusCode, set_span_in_context

    now = time.time()
    start_s = min((stage.start_s for stage in stages), default=now)
    job = Timed(name, start_s, now, any(stage.has_failed for stage in stages))
    ids = {"faultlens.job": name, "faultlens.run.id": run_id}
    ids |= {"faultlens.case.id": case_id} if case_id else {}
    # In a CI job `OTEL_SERVICE_NAME` is that of the project under test, so it is overruled.
    own = {"service.name": "faultlens", "service.version": version("faultlens")}
    provider = TracerProvider(
        resource=Resource.create({**own, OWN_ATTRIBUTE: True}), shutdown_on_exit=False
    )
    is_limited = _variable("EXPORTER_OTLP_TRACES_TIMEOUT") or _variable("EXPORTER_OTLP_TIMEOUT")
    exporter = OTLPSpanExporter(address, timeout=None if is_limited else _TIMEOUT_S)
    provider.add_span_processor(BatchSpanProcessor(exporter))
    tracer, parent = provider.get_tracer("faultlens"), Context()
    for timed in (job, *stages):
        start_ns = int(timed.start_s * 1e9)
        span = tracer.start_span(timed.name, parent, attributes=ids, start_time=start_ns)
        if timed.has_failed:
            span.set_status(StatusCode.ERROR)
        if timed is job:
            parent = set_span_in_context(span, parent)
        span.end(int(timed.end_s * 1e9))
    provider.shutdown()


def _variable(name: str) -> str:
    return os.environ.get(f"OTEL_{name}", "").strip()
