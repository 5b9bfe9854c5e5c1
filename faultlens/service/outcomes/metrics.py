"""The outcome views in Prometheus's text format.

They are read from the store at each scrape, since the work is done in other processes. Pruning
lowers them, so all are gauges: a counter that fell would be taken for a restart.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from prometheus_client.core import GaugeHistogramMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import generate_latest
from prometheus_client.registry import Collector

from faultlens.store.store import Store

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_Rows = list[dict[str, Any]]
_BOUNDS_S = (10, 30, 60, 120, 300, 900, 1800, 3600, 14_400, 86_400, 604_800)
_DURATIONS = {
    "reproduction": "From the opening of a case until it was reproduced.",
    "patch": "From the opening of a case until a patch was verified.",
    "green": "From the failing run until a later commit passed its tests.",
}


def exposition(store: Store, repos: Collection[str] | None = None) -> bytes:
    """Of these repositories only, or of all for None."""
    scope = None if repos is None else sorted(repos)
    cases = store.warehouse.rows("case_outcomes", repos=scope)
    return generate_latest(_Outcomes(cases, store.warehouse.rows("patch_outcomes", repos=scope)))


class _Outcomes(Collector):
    def __init__(self, cases: _Rows, patches: _Rows) -> None:
        self._cases, self._patches = cases, patches

    def collect(self) -> Iterator[Metric]:
        yield _counts("cases", "Cases in the store.", self._cases, ("repo", "stage", "verdict"))
        yield _counts("patches", "Verified patches.", self._patches, ("repo", "source", "outcome"))
        for goal, meaning in _DURATIONS.items():
            yield _durations(goal, meaning, self._cases)


def _counts(name: str, meaning: str, rows: _Rows, labels: Sequence[str]) -> Metric:
    family = GaugeMetricFamily(f"faultlens_{name}", meaning, labels=labels)
    counts = Counter(tuple(row[label] for label in labels) for row in rows)
    for values, number in sorted(counts.items()):
        family.add_metric(values, number)
    return family


def _durations(goal: str, meaning: str, cases: _Rows) -> Metric:
    by_repo = defaultdict(list)
    for case in cases:
        if (seconds := case[f"seconds_to_{goal}"]) is not None:
            by_repo[case["repo"]].append(seconds)
    name = f"faultlens_time_to_{goal}_seconds"
    family = GaugeHistogramMetricFamily(name, meaning, labels=["repo"])
    for repo, seen in sorted(by_repo.items()):
        buckets = [(f"{most:.1f}", sum(s <= most for s in seen)) for most in _BOUNDS_S]
        family.add_metric([repo], [*buckets, ("+Inf", len(seen))], sum(seen))
    return family
