"""The shortest way from a trace's root to where an error began."""

from collections.abc import Collection, Sequence
from typing import Any

# A row of the `trace_spans` query.
SpanRow = dict[str, Any]


def path_to_error(spans: Sequence[SpanRow], raised_in: Collection[str]) -> list[SpanRow]:
    """Root first. `raised_in` has the ids of spans in which an exception was reported.

    An error began at a failed span that has no failed span below it. Of several, the one whose
    failure reached nearest to the root is taken, since the others were handled on the way. Then
    one with an exception, then the shortest path, then the earliest.
    """
    parents = _parents(spans)
    failed = {i for i, span in enumerate(spans) if span["is_error"] or span["span_id"] in raised_in}
    above_failure: set[int] = set()
    for index in failed:
        while (index := parents.get(index, -1)) >= 0 and index not in above_failure:
            above_failure.add(index)
    # In a cycle of parents every span is above another.
    origins = failed - above_failure or failed

    def rank(path: list[int]) -> tuple[int, bool, int, int]:
        reached = next(depth for depth, index in enumerate(path) if index in failed)
        handled = sum(index not in failed for index in path[reached:])
        return reached + handled, spans[path[-1]]["span_id"] not in raised_in, len(path), path[-1]

    paths = (_from_root(index, parents) for index in origins)
    return [spans[index] for index in min(paths, key=rank, default=[])]


def _parents(spans: Sequence[SpanRow]) -> dict[int, int]:
    """In Zipkin a server's span may share the id of its client's. It then hangs below that one."""
    by_id: dict[str, int] = {}
    parents = {}
    for index, span in sorted(enumerate(spans), key=lambda entry: entry[1]["kind"] == "server"):
        if span["kind"] == "server" and span["span_id"] in by_id:
            parents[index] = by_id[span["span_id"]]
        by_id[span["span_id"]] = index
    for index, span in enumerate(spans):
        if span["parent_span_id"] in by_id:
            parents.setdefault(index, by_id[span["parent_span_id"]])
    return parents


def _from_root(index: int, parents: dict[int, int]) -> list[int]:
    upward = {index: None}
    while (index := parents.get(index, index)) not in upward:
        upward[index] = None
    return list(reversed(upward))
