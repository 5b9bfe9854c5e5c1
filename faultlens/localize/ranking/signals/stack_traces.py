"""Signals from where the error was raised: its stack trace and its spans."""

from collections.abc import Iterator

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import (
    NEARBY,
    SYMBOL,
    Cases,
    by_symbol,
    joined,
    of_cases,
    table,
    with_reason,
)
from faultlens.localize.ranking.spectra import LINE


def stack(cases: Cases, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Lines on the stack of the error, the innermost most of all."""
    depth, closeness = pl.col("depth"), pl.col("closeness")
    frames = (
        table(map(_depths, cases), LINE | {"depth": pl.Int64, "failures": pl.Int64})
        .group_by("case", *LINE)
        .agg(depth.min(), closeness=(1 / (1 + depth)).sum() / pl.first("failures"))
    )
    return joined(lines, frames, *LINE).with_columns(
        value=pl.max_horizontal(closeness, NEARBY * closeness.max().over("case", *SYMBOL)),
        reason=pl.when(depth == 0)
        .then(pl.lit("the innermost line of the project on the stack"))
        .when(depth.is_not_null())
        .then(pl.format("on the stack, {} above the innermost line of the project", depth))
        .when(depth.min().over("case", *SYMBOL).is_not_null())
        .then(pl.format("its function is on the stack")),
    )


def _depths(inputs: RankingInputs) -> Iterator[tuple[str, int | None, int, int]]:
    for failure in (failures := inputs.case.failures):
        places = (
            (f.path, f.line)
            for f in inputs.frames(failure)
            if inputs.is_product_line(f.path, f.line)
        )
        # The innermost frames of a trace that was cut off are unknown.
        first = int(any(raised.incomplete for raised in failure.stack.exceptions))
        for depth, place in enumerate(dict.fromkeys(places), first):
            yield *place, depth, len(failures)


def span(cases: Cases, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Code that started the span in which the error began, or a span above that."""
    closeness: dict[tuple[int, str, str], float] = {}
    for case, inputs in enumerate(cases):
        for distance, (path, line) in enumerate(inputs.span_places):
            if symbol := inputs.outline(path).at(line):
                closeness.setdefault((case, path, symbol.name), 1 / (1 + distance))
    lines = of_cases(lines, (inputs.span_places for inputs in cases))
    return with_reason(
        by_symbol(lines, lambda *place: closeness.get(place, 0)),
        "started the innermost span of the project on the way to the error",
    )
