"""The data points of an OTLP metric."""

from typing import Any

from faultlens.ingest.formats.telemetry.otlp_values import attributes_of, double, enum
from faultlens.ingest.formats.telemetry.signals import Resource, Signals
from faultlens.ingest.formats.telemetry.values import int64, text, to_json, whole

_TYPES = {
    "gauge": "gauge",
    "sum": "sum",
    "histogram": "histogram",
    "exponentialHistogram": "exponential_histogram",
    "summary": "summary",
    # Before OTLP 0.9.
    "intGauge": "gauge",
    "doubleGauge": "gauge",
    "intSum": "sum",
    "doubleSum": "sum",
    "intHistogram": "histogram",
    "doubleHistogram": "histogram",
    "doubleSummary": "summary",
}


def read_metric(metric: dict[str, Any], signals: Signals, resource: Resource) -> None:
    keys = [key for key in _TYPES if metric.get(key) is not None]
    if not keys and metric.keys() - {"name", "description", "unit", "metadata"}:
        raise ValueError("it is of no known type")
    for key in keys:
        signals.each("point", metric[key].get("dataPoints"), _point, signals, resource, metric, key)


def _point(
    point: dict[str, Any], signals: Signals, resource: Resource, metric: dict[str, Any], key: str
) -> None:
    exact = point.get("asInt", point.get("value") if key.startswith("int") else None)
    numbers = (exact, point.get("asDouble"), point.get("value"), point.get("sum"))
    value = next((float(number) for number in numbers if number is not None), None)
    is_distribution = _TYPES[key] not in ("gauge", "sum")
    detail = _detail(point, metric[key])
    signals.point(
        resource,
        attributes_of(point, "labels") | attributes_of(point),
        time_ns=whole(point.get("timeUnixNano") or 0),
        name=text(metric.get("name")) or "",
        type=_TYPES[key],
        unit=text(metric.get("unit")),
        # A summary's sum is left out when it is zero. A histogram's, when it is unknown.
        value=value or 0.0 if _TYPES[key] == "summary" else value,
        int_value=None if exact is None else int64(whole(exact)),
        count=int64(whole(point.get("count") or 0)) if is_distribution else None,
        detail=to_json(detail) if detail else None,
    )


def _detail(point: dict[str, Any], data: dict[str, Any]) -> dict[str, Any]:
    """Defaults are left out, since one encoder writes them and another does not."""
    temporality = data.get("aggregationTemporality")
    detail: dict[str, Any] = {
        "temporality": enum(temporality, "aggregation_temporality_", (None, "delta", "cumulative")),
        "monotonic": bool(data.get("isMonotonic")),
        "start_ns": int64(point.get("startTimeUnixNano")),
        "bounds": [double(bound) for bound in point.get("explicitBounds") or ()],
        "counts": _counts(point),
        "scale": whole(point.get("scale") or 0),
        "zero_count": whole(point.get("zeroCount") or 0),
        "quantiles": [
            [double(entry.get("quantile", 0)), double(entry.get("value", 0))]
            for entry in point.get("quantileValues") or ()
        ],
    }
    for side in ("positive", "negative"):
        if counts := _counts(point.get(side) or {}):
            detail[side] = {"offset": whole(point[side].get("offset") or 0), "counts": counts}
    extremes = {name: double(point[name]) for name in ("min", "max") if point.get(name) is not None}
    return {name: value for name, value in detail.items() if value} | extremes


def _counts(buckets: dict[str, Any]) -> list[int]:
    return [whole(count) for count in buckets.get("bucketCounts") or ()]
