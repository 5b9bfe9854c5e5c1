"""The order in which a failing test ran the product's lines."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import polars as pl

from faultlens.localize.ranking.failing_tests import TestSource
from faultlens.store import bitmaps
from faultlens.store.warehouse import Warehouse


@dataclass(frozen=True)
class ExecutionTrace:
    test: str
    # Per line: the columns of a stored visit, and
    #   bearing: that of the most telling of the test's statements that reached it;
    #   cleared: how many of the test's earlier checks reached it, and held.
    lines: pl.DataFrame


def execution_traces_of(
    warehouse: Warehouse,
    run_id: str,
    tests: Mapping[str, TestSource | None],
    is_product: Callable[[str], bool],
) -> list[ExecutionTrace]:
    visits = warehouse.frame("run_visits", run_id=run_id)
    product = list(filter(is_product, visits["path"].unique()))
    return [
        ExecutionTrace(
            test, _with_statements(own, own.filter(pl.col("path").is_in(product)), tests[test])
        )
        for test in tests
        for own in [visits.filter(test_name=test)]
        if own["path"].is_in(product).any()
    ]


def _with_statements(
    visits: pl.DataFrame, lines: pl.DataFrame, source: TestSource | None
) -> pl.DataFrame:
    if not source or not source.steps:
        return lines.with_columns(bearing=pl.lit(None, pl.Float64), cleared=0)
    step_at = {line: step for step in source.steps for line in step.lines}
    rows = []
    for bitmap in lines["statements"].unique():
        steps = {step_at[line] for line in bitmaps.unpack(bitmap).tolist() if line in step_at}
        bearing = max((step.bearing for step in steps), default=0.0)
        rows.append((bitmap, bearing, sum(step.bearing == 0 for step in steps)))
    schema = {"statements": pl.Binary, "bearing": pl.Float64, "cleared": pl.Int64}
    lines = lines.join(pl.DataFrame(rows, schema=schema, orient="row"), on="statements")
    # In a loop, the failing statement itself has held in its earlier rounds.
    own = visits.filter(path=source.path, line=source.steps[-1].lines[0])
    if own.is_empty() or own["hits"][0] <= len(source.steps[-1].lines):
        return lines
    before = pl.col("first_step") < own["last_step"][0]
    return lines.with_columns(pl.col("cleared") + before.cast(pl.Int64))
