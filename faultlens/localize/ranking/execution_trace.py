"""The order in which a failing test ran the product's lines."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import polars as pl

from faultlens.localize.ranking.failing_tests import TestSource
from faultlens.store import bitmaps


@dataclass(frozen=True)
class ExecutionTrace:
    """The product lines that one failing test ran, with when and from where."""

    test: str
    # Per line: the columns of `run_visits`, and `bearing`, the highest among the test's
    # statements that reached it.
    lines: pl.DataFrame


def execution_traces_of(
    visits: pl.DataFrame, tests: Mapping[str, TestSource | None], is_product: Callable[[str], bool]
) -> list[ExecutionTrace]:
    visits = visits.filter(pl.col("test_name").is_in(list(tests)))
    if visits.is_empty():
        return []
    visits = visits.filter(pl.col("path").is_in(list(filter(is_product, visits["path"].unique()))))
    return [
        ExecutionTrace(test, _with_bearing(lines, source))
        for test, source in tests.items()
        if not (lines := visits.filter(test_name=test)).is_empty()
    ]


def _with_bearing(lines: pl.DataFrame, source: TestSource | None) -> pl.DataFrame:
    if not source or not source.steps:
        return lines.with_columns(bearing=pl.lit(None, pl.Float64))
    bearing_at = {line: step.bearing for step in source.steps for line in step.lines}
    rows = [
        (bitmap, max((bearing_at.get(n, 0.0) for n in bitmaps.unpack(bitmap).tolist()), default=0))
        for bitmap in lines["statements"].unique()
    ]
    schema = {"statements": pl.Binary, "bearing": pl.Float64}
    return lines.join(pl.DataFrame(rows, schema=schema, orient="row"), on="statements")
