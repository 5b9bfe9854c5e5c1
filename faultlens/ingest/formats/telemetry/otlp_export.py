"""The body of an OTLP/HTTP request, whose signal and encoding its route and headers state."""

from dataclasses import dataclass
from typing import Any

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as traces

from faultlens.core.errors import InputError
from faultlens.ingest.evidence import Evidence
from faultlens.ingest.formats.telemetry.otlp import read_request
from faultlens.ingest.formats.telemetry.otlp_messages import as_json_has_it
from faultlens.ingest.formats.telemetry.otlp_values import camel_case
from faultlens.ingest.formats.telemetry.signals import Signals
from faultlens.ingest.json_documents import load_document
from faultlens.ingest.sources import Source


@dataclass(frozen=True)
class SignalKind:
    name: str
    # The keys that lead from a request to its records.
    path: tuple[str, str, str]
    request: Any
    response: Any
    # The field of a partial success that counts what was rejected.
    rejected: str


KINDS = (
    SignalKind(
        "traces",
        ("resourceSpans", "scopeSpans", "spans"),
        traces.ExportTraceServiceRequest,
        traces.ExportTraceServiceResponse,
        "rejected_spans",
    ),
    SignalKind(
        "logs",
        ("resourceLogs", "scopeLogs", "logRecords"),
        logs.ExportLogsServiceRequest,
        logs.ExportLogsServiceResponse,
        "rejected_log_records",
    ),
    SignalKind(
        "metrics",
        ("resourceMetrics", "scopeMetrics", "metrics"),
        metrics.ExportMetricsServiceRequest,
        metrics.ExportMetricsServiceResponse,
        "rejected_data_points",
    ),
)


@dataclass(frozen=True)
class ResourceExport:
    """What one resource sent."""

    evidence: Evidence
    # Whether they could be read or not.
    records: int


def read_export(source: Source, kind: SignalKind, *, is_json: bool) -> list[ResourceExport]:
    request = _from_json(source, kind) if is_json else _from_protobuf(source, kind)
    resources = request.get(kind.path[0]) or []
    if not isinstance(resources, list):
        raise InputError(source.name, f"{kind.path[0]} is not a list")
    parts = []
    for number, resource in enumerate(resources, 1):
        signals = Signals(source)
        signals.attempt("resource", number, _read_resource, resource, kind, signals)
        parts.append(ResourceExport(signals.evidence, _count(resource, kind)))
    return parts


def _read_resource(resource: dict[str, Any], kind: SignalKind, signals: Signals) -> None:
    # The specification has a receiver pass over the fields that it does not know.
    scopes = [
        {key: scope[key] for key in ("scope", kind.path[2]) if key in scope}
        if isinstance(scope, dict)
        else scope
        for scope in resource.get(kind.path[1]) or ()
    ]
    known = {"resource": resource.get("resource"), kind.path[1]: scopes}
    read_request(known if scopes else resource, signals)


def _from_json(source: Source, kind: SignalKind) -> dict[str, Any]:
    request = load_document(source)
    if not isinstance(request, dict):
        raise InputError(source.name, "not OTLP: expected an object")
    if any("_" in key for key in request):
        request = camel_case(request)
    for other in KINDS:
        if other is not kind and request.get(other.path[0]):
            raise InputError(source.name, f"it holds {other.name}, which go to /v1/{other.name}")
    return dict(request)


def _from_protobuf(source: Source, kind: SignalKind) -> dict[str, Any]:
    try:
        return as_json_has_it(kind.request.FromString(source.bytes()))
    except DecodeError:
        raise InputError(source.name, f"not OTLP {kind.name} as protobuf") from None


def _count(resource: Any, kind: SignalKind) -> int:
    lists = [_entries(scope, kind.path[2]) for scope in _entries(resource, kind.path[1])]
    if kind.name == "metrics":
        metrics = (metric for found in lists for metric in found if isinstance(metric, dict))
        lists = [_entries(data, "dataPoints") for metric in metrics for data in metric.values()]
    return sum(map(len, lists))


def _entries(holder: Any, key: str) -> list[Any]:
    entries = holder.get(key) if isinstance(holder, dict) else None
    return entries if isinstance(entries, list) else []
