"""Signals from where the error was raised: its stack trace and its spans."""

import polars as pl

from faultlens.localize.ranking.inputs import RankingInputs
from faultlens.localize.ranking.signals.base import NEARBY, SYMBOL, by_symbol, with_reason
from faultlens.localize.ranking.spectra import LINE


def stack(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Lines on the stack of the error, the innermost most of all."""
    rows: list[tuple[str, int | None, int]] = []
    for failure in inputs.case.failures:
        places = (
            (f.path, f.line)
            for f in inputs.frames(failure)
            if inputs.is_product_line(f.path, f.line)
        )
        # The innermost frames of a trace that was cut off are unknown.
        first = int(any(raised.incomplete for raised in failure.stack.exceptions))
        rows += ((*place, depth) for depth, place in enumerate(dict.fromkeys(places), first))
    if not rows:
        return None
    depth = pl.col("depth")
    frames = (
        pl.DataFrame(rows, schema=LINE | {"depth": pl.Int64}, orient="row")
        .group_by(*LINE)
        .agg(depth.min(), closeness=(1 / (1 + depth)).sum() / len(inputs.case.failures))
    )
    closeness = pl.col("closeness")
    return lines.join(frames, on=list(LINE), how="left").with_columns(
        value=pl.max_horizontal(closeness, NEARBY * closeness.max().over(SYMBOL)),
        reason=pl.when(depth == 0)
        .then(pl.lit("the innermost line of the project on the stack"))
        .when(depth.is_not_null())
        .then(pl.format("on the stack, {} above the innermost line of the project", depth))
        .when(depth.min().over(SYMBOL).is_not_null())
        .then(pl.format("its function is on the stack")),
    )


def span(inputs: RankingInputs, lines: pl.DataFrame) -> pl.DataFrame | None:
    """Code that started the span in which the error began, or a span above that."""
    places = inputs.span_places
    if not places:
        return None
    closeness: dict[tuple[str, str], float] = {}
    for distance, (path, line) in enumerate(places):
        if symbol := inputs.outline(path).at(line):
            closeness.setdefault((path, symbol.name), 1 / (1 + distance))
    measured = by_symbol(lines, lambda path, symbol: closeness.get((path, symbol), 0))
    return with_reason(
        measured, "started the innermost span of the project on the way to the error"
    )
